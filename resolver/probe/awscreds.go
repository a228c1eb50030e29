package probe

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/logincreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/ssocreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/signin"
	"github.com/aws/aws-sdk-go-v2/service/sso"
	"github.com/aws/aws-sdk-go-v2/service/ssooidc"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/ctxd-project/ctxd/resolver"
)

// A source is where credentials come from. One that may not be used is never
// built: its provider only says why.
type source struct {
	provider aws.CredentialsProvider
	failure  *Error // what to say if it fails; the SDK's errors can quote a helper's output
}

func (s source) Retrieve(ctx context.Context) (aws.Credentials, error) {
	if s.provider == nil {
		return aws.Credentials{}, s.failure
	}
	keys, err := s.provider.Retrieve(ctx)
	if ours, ok := errors.AsType[*Error](err); ok {
		return aws.Credentials{}, ours
	} else if err != nil || !keys.HasKeys() {
		return aws.Credentials{}, s.failure
	}
	return keys, nil
}

// credentials follows the SDK's own order, over the profile's environment.
func (a *account) credentials(ctx context.Context) (aws.Credentials, error) {
	if a.keys != nil {
		return *a.keys, nil
	}
	t := a.target
	from := a.environment()
	if tokenFile := t.env("AWS_WEB_IDENTITY_TOKEN_FILE"); from.provider == nil && tokenFile != "" {
		from = a.webIdentity(tokenFile, t.env("AWS_ROLE_ARN"), t.env("AWS_ROLE_SESSION_NAME"))
	} else if from.provider == nil {
		from = a.shared(&a.profile)
	}
	keys, err := from.Retrieve(ctx)
	if err == nil {
		a.keys = &keys
	}
	return keys, err
}

func (a *account) environment() source {
	t := a.target
	id, secret := t.env("AWS_ACCESS_KEY_ID"), t.env("AWS_SECRET_ACCESS_KEY")
	if id == "" || secret == "" {
		return source{failure: failure("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY are not both set")}
	}
	return source{provider: credentials.NewStaticCredentialsProvider(id, secret, t.env("AWS_SESSION_TOKEN"))}
}

func (a *account) shared(p *config.SharedConfig) source {
	var from source
	switch {
	case p.Source != nil:
		from = a.shared(p.Source)
	case p.Credentials.HasKeys():
		from = source{provider: credentials.StaticCredentialsProvider{Value: p.Credentials}}
	case p.CredentialSource == "Environment":
		from = a.environment()
	case p.WebIdentityTokenFile != "":
		return a.webIdentity(p.WebIdentityTokenFile, p.RoleARN, p.RoleSessionName)
	case p.SSOAccountID != "":
		from = a.whenAsked("SSO", p, a.singleSignOn)
	case p.LoginSession != "":
		from = a.whenAsked("a console sign-in", p, a.login)
	case p.CredentialProcess != "":
		from = a.whenAsked("a credential helper", p, a.helper)
	default:
		from = a.metadata(p)
	}
	if p.RoleARN == "" || from.provider == nil {
		return from
	}
	if p.MFASerial != "" {
		return source{failure: a.target.pinInstead("the AWS profile %q needs an MFA code, which a daemon cannot ask for", p.Profile)}
	}
	role := stscreds.NewAssumeRoleProvider(a.sts(from), p.RoleARN, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = cmp.Or(p.RoleSessionName, "ctxd")
		if p.ExternalID != "" {
			o.ExternalID = &p.ExternalID
		}
	})
	return source{role, failure("the role of the AWS profile %q could not be assumed (sts:AssumeRole)", p.Profile)}
}

func (a *account) sts(from aws.CredentialsProvider) *sts.Client {
	return sts.New(sts.Options{Region: a.region, Credentials: from, HTTPClient: a.client, BaseEndpoint: a.override("STS"), Retryer: aws.NopRetryer{}})
}

func (a *account) webIdentity(tokenFile, role, session string) source {
	provider := stscreds.NewWebIdentityRoleProvider(a.sts(nil), role, stscreds.IdentityTokenFile(a.target.expand(tokenFile)),
		func(o *stscreds.WebIdentityRoleOptions) { o.RoleSessionName = cmp.Or(session, "ctxd") })
	return source{provider, failure("the web identity token was not accepted (sts:AssumeRoleWithWebIdentity)")}
}

// whenAsked guards the sources that can run programs, prompt or refresh a login.
func (a *account) whenAsked(what string, p *config.SharedConfig, build func(*config.SharedConfig) source) source {
	if a.target.Explicit {
		return build(p)
	}
	err := failure("the AWS profile %q uses %s, which ctxd runs only when asked", p.Profile, what)
	err.Fix = a.target.command("probe")
	return source{failure: err}
}

func (a *account) singleSignOn(p *config.SharedConfig) source {
	expired := failure("the SSO session of the AWS profile %q gave no credentials; it may have expired", p.Profile)
	expired.Fix = resolver.Command("aws", "sso", "login", "--profile", p.Profile)
	region, startURL := p.SSORegion, p.SSOStartURL
	var refresh ssocreds.Options
	if session := p.SSOSession; session != nil {
		cache, err := ssocreds.StandardCachedTokenFilepath(session.Name)
		if err != nil {
			return source{failure: expired}
		}
		region, startURL = session.SSORegion, session.SSOStartURL
		oidc := ssooidc.New(ssooidc.Options{Region: region, HTTPClient: a.client, BaseEndpoint: a.override("SSO_OIDC"), Retryer: aws.NopRetryer{}})
		refresh.SSOTokenProvider = ssocreds.NewSSOTokenProvider(oidc, cache)
	}
	client := sso.New(sso.Options{Region: region, HTTPClient: a.client, BaseEndpoint: a.override("SSO"), Retryer: aws.NopRetryer{}})
	return source{ssocreds.New(client, p.SSOAccountID, p.SSORoleName, startURL, func(o *ssocreds.Options) {
		o.SSOTokenProvider = refresh.SSOTokenProvider
	}), expired}
}

func (a *account) login(p *config.SharedConfig) source {
	expired := failure("the console sign-in of the AWS profile %q gave no credentials; it may have expired", p.Profile)
	expired.Fix = resolver.Command("aws", "login", "--profile", p.Profile)
	cache, err := logincreds.StandardCachedTokenFilepath(p.LoginSession, a.target.env("AWS_LOGIN_CACHE_DIRECTORY"))
	if err != nil {
		return source{failure: expired}
	}
	client := signin.New(signin.Options{Region: cmp.Or(p.Region, a.region), HTTPClient: a.client, BaseEndpoint: a.override("SIGNIN"), Retryer: aws.NopRetryer{}})
	return source{logincreds.New(client, cache, func(o *logincreds.Options) { o.RestrictPermissions = true }), expired}
}

// helper runs credential_process away from the daemon's input and log.
func (a *account) helper(p *config.SharedConfig) source {
	command := processcreds.NewCommandBuilderFunc(func(ctx context.Context) (*exec.Cmd, error) {
		cmd := exec.CommandContext(ctx, "sh", "-c", p.CredentialProcess)
		cmd.Env = os.Environ()
		for _, name := range []string{"HOME", "PATH", "AWS_PROFILE", "AWS_REGION", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"} {
			if value := a.target.env(name); value != "" {
				cmd.Env = append(cmd.Env, name+"="+value)
			}
		}
		// On a time-out the shell's children must end too.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		cmd.WaitDelay = time.Second
		return cmd, nil
	})
	return source{processcreds.NewProviderCommand(command), failure("the credential_process of the AWS profile %q gave no credentials", p.Profile)}
}

// metadata asks the container's endpoint if there is one, else the instance's.
func (a *account) metadata(p *config.SharedConfig) source {
	t := a.target
	if !t.InstanceMetadata {
		return source{failure: failure("no AWS credentials were found; to use this machine's or container's role, set `aws.instance_metadata: true` in ctxd's config")}
	}
	direct := newClient(Target{Offline: t.Offline, Getenv: func(string) string { return "" }}, requestTimeout, maxReplyBytes) // no proxy
	endpoint := t.env("AWS_CONTAINER_CREDENTIALS_FULL_URI")
	if path := t.env("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"); path != "" {
		endpoint = "http://" + ecsAgent + "/" + strings.TrimPrefix(path, "/")
	}
	switch {
	case endpoint != "" && p.CredentialSource != "Ec2InstanceMetadata":
		if !isContainerAgent(endpoint) {
			return source{failure: failure("AWS_CONTAINER_CREDENTIALS_FULL_URI must use https, or name loopback or the ECS or EKS agent")}
		}
		token := t.env("AWS_CONTAINER_AUTHORIZATION_TOKEN")
		if fromFile, err := os.ReadFile(t.env("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")); err == nil {
			token = strings.TrimSpace(string(fromFile))
		}
		return source{endpointcreds.New(endpoint, func(o *endpointcreds.Options) {
			o.HTTPClient, o.Retryer, o.AuthorizationToken = direct, aws.NopRetryer{}, token
		}), failure("the container's metadata gave no AWS credentials")}
	case strings.EqualFold(t.env("AWS_EC2_METADATA_DISABLED"), "true"):
		return source{failure: failure("no AWS credentials were found, and AWS_EC2_METADATA_DISABLED rules out instance metadata")}
	}
	client := imds.New(imds.Options{
		HTTPClient: direct, Retryer: aws.NopRetryer{}, EndpointMode: p.EC2IMDSEndpointMode,
		Endpoint: cmp.Or(t.env("AWS_EC2_METADATA_SERVICE_ENDPOINT"), p.EC2IMDSEndpoint),
	})
	return source{ec2rolecreds.New(func(o *ec2rolecreds.Options) { o.Client = client }), failure("instance metadata gave no AWS credentials")}
}

const ecsAgent = "169.254.170.2"

// isContainerAgent keeps the container's token from crossing a network in clear.
func isContainerAgent(endpoint string) bool {
	u, err := parseURL("", endpoint)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || resolver.IsLoopback(u.Hostname()) ||
		slices.Contains([]string{ecsAgent, "169.254.170.23", "fd00:ec2::23"}, ip.String())
}
