package probe

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"

	"github.com/ctxd-project/ctxd/resolver"
)

// Services, by the names under which their endpoints are configured.
const (
	controlPlane = "BEDROCK"
	runtimePlane = "BEDROCK_RUNTIME"
)

// An account is a profile's way into one AWS region.
//
// config.LoadDefaultConfig is not used. It reads the process's environment
// where we need the profile's, and can reach instance metadata on its own.
type account struct {
	target  Target
	region  string
	profile config.SharedConfig
	client  *http.Client
	bearer  string           // a Bedrock API key, which beats any credentials
	keys    *aws.Credentials // once retrieved
}

func openAccount(ctx context.Context, t Target, region string) (*account, error) {
	if region == "" || strings.Trim(region, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return nil, failure("the model's ARN names no valid region")
	}
	name := t.env("AWS_PROFILE", "AWS_DEFAULT_PROFILE")
	profile, err := config.LoadSharedConfigProfile(ctx, cmp.Or(name, "default"), func(o *config.LoadSharedConfigOptions) {
		o.ConfigFiles = []string{t.expand(cmp.Or(t.env("AWS_CONFIG_FILE"), "~/.aws/config"))}
		o.CredentialsFiles = []string{t.expand(cmp.Or(t.env("AWS_SHARED_CREDENTIALS_FILE"), "~/.aws/credentials"))}
	})
	_, missing := errors.AsType[config.SharedConfigProfileNotExistError](err)
	switch {
	case missing && name != "":
		return nil, failure("the AWS profile %q is not in the shared config or credentials file", name)
	case err != nil && !missing: // The SDK's message can quote a line of the credentials file.
		return nil, &Error{Message: "the shared AWS config or credentials file is not valid", Fix: "aws configure list"}
	}
	return &account{
		target:  t,
		region:  region,
		profile: profile,
		client:  newClient(t, requestTimeout, maxReplyBytes),
		bearer:  t.env("AWS_BEARER_TOKEN_BEDROCK"),
	}, nil
}

// expand resolves a leading ~, as the AWS tools do and a .env file does not.
func (t Target) expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join("/", t.env("HOME"), rest)
	}
	return path
}

func endpointFromEnv(t Target, service string) string {
	if strings.EqualFold(t.env("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"), "true") {
		return ""
	}
	return t.env("AWS_ENDPOINT_URL_"+service, "AWS_ENDPOINT_URL")
}

// override returns the endpoint that the user configured for a service, or nil.
func (a *account) override(service string) *string {
	ignore := a.target.env("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS")
	if strings.EqualFold(ignore, "true") || ignore == "" && aws.ToBool(a.profile.IgnoreConfiguredEndpoints) {
		return nil
	}
	inServices := a.profile.Services.ServiceValues[strings.ToLower(service)]["endpoint_url"]
	if endpoint := cmp.Or(endpointFromEnv(a.target, service), inServices, a.profile.BaseEndpoint); endpoint != "" {
		return &endpoint
	}
	return nil
}

// endpoint returns the base URL of one of Bedrock's planes, if it may be reached.
// That is settled before credentials are sought, so offline no helper runs.
func (a *account) endpoint(ctx context.Context, plane string) (string, error) {
	if override := a.override(plane); override != nil {
		return a.reachable(*override)
	}
	fips := strings.EqualFold(a.target.env("AWS_USE_FIPS_ENDPOINT"), "true") ||
		a.profile.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled
	stock, err := bedrockruntime.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx,
		bedrockruntime.EndpointParameters{Region: &a.region, UseFIPS: &fips})
	if err != nil {
		return "", failure("Bedrock has no endpoint in %s", a.region)
	}
	if plane == controlPlane { // The two differ only in this, in every partition.
		stock.URI.Host = strings.Replace(stock.URI.Host, "bedrock-runtime", "bedrock", 1)
	}
	return a.reachable(stock.URI.String())
}

func (a *account) reachable(endpoint string) (string, error) {
	u, err := parseURL("the configured AWS endpoint", endpoint)
	switch {
	case err != nil:
		return "", err
	case a.target.Offline && !resolver.IsLoopback(u.Hostname()):
		return "", offline(u.Host)
	case a.bearer != "" && u.Scheme != "https" && !resolver.IsLoopback(u.Hostname()):
		return "", failure("a Bedrock API key is not sent to %s over plain http", u.Host)
	}
	return strings.TrimRight(endpoint, "/"), nil
}

// call sends one signed request, once: a GET, or a POST if it has a body.
func (a *account) call(ctx context.Context, signingName, url string, body []byte) (reply, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return reply{}, describe("AWS", err)
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if strings.HasSuffix(url, "/v1/messages") {
		req.Header.Set("Anthropic-Version", anthropicVersion)
	}
	if a.bearer != "" {
		signBearer(req.Header, a.bearer)
		return send(a.client, req)
	}
	keys, err := a.credentials(ctx)
	if err != nil {
		return reply{}, err
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(body))
	if err := v4.NewSigner().SignHTTP(ctx, keys, req, digest, signingName, a.region, time.Now()); err != nil {
		return reply{}, describe("AWS", err)
	}
	return send(a.client, req)
}

// refused words an error reply. AWS's own message names the caller's identity.
func (a *account) refused(permission string, status int, errorType string) *Error {
	code, _, _ := strings.Cut(errorType, ":")
	badIdentity := strings.Contains(code, "Token") || strings.Contains(code, "Signature") || strings.Contains(code, "UnrecognizedClient")
	switch {
	case badIdentity || status == http.StatusUnauthorized:
		return &Error{Message: "AWS does not accept the profile's credentials; they may have expired", Fix: "aws sts get-caller-identity"}
	case status == http.StatusForbidden:
		return a.target.pinInstead("the profile's AWS identity lacks the permission %s", permission)
	case status == http.StatusNotFound:
		return failure("AWS knows no such model or ARN in %s for this account", a.region)
	}
	return refusal("AWS", status)
}
