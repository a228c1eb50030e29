package probe

import (
	"crypto/sha1"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/bedrock"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/resolver"
)

const (
	owned      = "arn:aws:bedrock:eu-west-1:123456789012:"
	foundation = "arn:aws:bedrock:eu-west-1::foundation-model/"
	appProfile = owned + "application-inference-profile/abc"
)

// TestAWS runs with no network but loopback, and with made-up keys.
func TestAWS(t *testing.T) {
	if !rig.Isolate(t) {
		return
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	// The profile's environment must win over all of this.
	t.Setenv("AWS_ACCESS_KEY_ID", "PROCESS")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hush")
	t.Setenv("AWS_BEARER_TOKEN_BEDROCK", "process-hush")

	t.Run("lookups", testLookups)
	t.Run("lookups match the SDK's", testLookupsMatchSDK)
	t.Run("refusals", testRefusals)
	t.Run("credentials", testCredentials)
	t.Run("endpoints", testEndpoints)
	t.Run("oversize", testOversize)
}

// awsTarget sends every AWS service to server. more adds or blanks variables.
func awsTarget(server *mock, model string, more env) Target {
	to := target("bedrock", model, "")
	stock := env{
		"HOME": os.Getenv("HOME"), "AWS_ENDPOINT_URL": server.URL, "AWS_REGION": "us-west-2", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": "PROFILE", "AWS_SECRET_ACCESS_KEY": "hush",
	}
	to.Getenv = func(name string) string {
		if value, ok := more[name]; ok {
			return value
		}
		return stock[name]
	}
	return to
}

// controlPlaneMock knows one resource of each kind, and hands out credentials.
func controlPlaneMock(w http.ResponseWriter, r *http.Request) {
	const assumed = `<Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>hush</SecretAccessKey><SessionToken>hush</SessionToken><Expiration>2099-01-01T00:00:00Z</Expiration></Credentials>`
	if action := r.PostFormValue("Action"); action != "" {
		fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%[2]s</%[1]sResult></%[1]sResponse>", action, fmt.Sprintf(assumed, action))
		return
	}
	first, _, _ := strings.Cut(r.URL.Path[1:], "/")
	fmt.Fprint(w, map[string]string{
		"inference-profiles":           `{"models":[{"modelArn":"` + foundation + `anthropic.claude-x-v1:0"},{"modelArn":"` + foundation + `anthropic.claude-x-v1:0"}]}`,
		"provisioned-model-throughput": `{"foundationModelArn":"` + foundation + `amazon.nova-pro-v1:0","modelArn":"` + foundation + `amazon.nova-pro-v1:0:24k"}`,
		"model-customization":          `{"modelArn":"` + owned + `custom-model/imported/xyz"}`,
		"custom-models":                `{"baseModelArn":"` + foundation + `meta.llama3-v1:0"}`,
		"prompt-routers": `{"models":[{"modelArn":"` + owned + `inference-profile/eu.amazon.nova-pro-v1:0"},{"modelArn":"` + appProfile + `"}],
			"fallbackModel":{"modelArn":"` + owned + `inference-profile/eu.amazon.nova-micro-v1:0"}}`,
		"federation": `{"roleCredentials":{"accessKeyId":"SSO","secretAccessKey":"hush","sessionToken":"hush","expiration":4070908800000}}`,
		"container":  `{"AccessKeyId":"CONTAINER","SecretAccessKey":"hush"}`,
	}[first])
}

func lastAuthorization(server *mock) string {
	seen := server.seen()
	return seen[len(seen)-1].Header.Get("Authorization")
}

func testLookups(t *testing.T) {
	server := serve(t, controlPlaneMock)
	for resource, want := range map[string][]string{
		"application-inference-profile/abc": {"anthropic.claude-x-v1:0"},
		"provisioned-model/abc":             {"amazon.nova-pro-v1:0", "amazon.nova-pro-v1:0:24k"},
		"custom-model-deployment/abc":       {"meta.llama3-v1:0"},
		"default-prompt-router/nova:1":      {"anthropic.claude-x-v1:0", "eu.amazon.nova-micro-v1:0", "eu.amazon.nova-pro-v1:0"},
	} {
		finding, err := Run(t.Context(), awsTarget(server, "bedrock/"+owned+resource, nil))
		if !slices.Equal(finding.BaseModels, want) {
			t.Errorf("%s: got %v, %v, want %v", resource, finding.BaseModels, err, want)
		}
		rig.Contains(t, lastAuthorization(server), "Credential=PROFILE/", "/eu-west-1/bedrock/")
	}

	circular := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"models":[{"modelArn":"`+appProfile+`"}]}`)
	})
	_, err := Run(t.Context(), awsTarget(circular, appProfile, nil))
	wantError(t, err, "ctxd pin")
	_, err = Run(t.Context(), awsTarget(server, "us.anthropic.claude-x", nil))
	wantError(t, err, "--oversize")
}

func testLookupsMatchSDK(t *testing.T) {
	ctx, server := t.Context(), serve(t, controlPlaneMock)
	client := sdk.New(sdk.Options{}, func(o *sdk.Options) {
		o.Region, o.BaseEndpoint, o.Credentials = "eu-west-1", &server.URL, credentials.NewStaticCredentialsProvider("SDK", "hush", "")
		o.BearerAuthTokenProvider, o.AuthSchemePreference = nil, nil
	})
	// Each returns one of the ARNs that the SDK read from the reply.
	for resource, call := range map[string]func(arn *string) *string{
		"application-inference-profile/abc": func(arn *string) *string {
			out, err := client.GetInferenceProfile(ctx, &sdk.GetInferenceProfileInput{InferenceProfileIdentifier: arn})
			rig.Must(t, err)
			return out.Models[0].ModelArn
		},
		"provisioned-model/abc": func(arn *string) *string {
			out, err := client.GetProvisionedModelThroughput(ctx, &sdk.GetProvisionedModelThroughputInput{ProvisionedModelId: arn})
			rig.Must(t, err)
			return out.FoundationModelArn
		},
		"custom-model/imported/abc": func(arn *string) *string {
			out, err := client.GetCustomModel(ctx, &sdk.GetCustomModelInput{ModelIdentifier: arn})
			rig.Must(t, err)
			return out.BaseModelArn
		},
		"custom-model-deployment/abc": func(arn *string) *string {
			out, err := client.GetCustomModelDeployment(ctx, &sdk.GetCustomModelDeploymentInput{CustomModelDeploymentIdentifier: arn})
			rig.Must(t, err)
			return out.ModelArn
		},
		"prompt-router/abc:1": func(arn *string) *string {
			out, err := client.GetPromptRouter(ctx, &sdk.GetPromptRouterInput{PromptRouterArn: arn})
			rig.Must(t, err)
			return out.FallbackModel.ModelArn
		},
	} {
		first := len(server.seen())
		if call(aws.String(owned+resource)) == nil {
			t.Errorf("%s: the SDK does not read the mock's reply as we do", resource)
		}
		_, err := Run(ctx, awsTarget(server, owned+resource, nil))
		rig.Must(t, err)
		if theirs, ours := server.seen()[first], server.seen()[first+1]; ours.Method+ours.RequestURI != theirs.Method+theirs.RequestURI {
			t.Errorf("we ask %s %s, the SDK %s %s", ours.Method, ours.RequestURI, theirs.Method, theirs.RequestURI)
		}
	}
}

func awsError(status int, errorType, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("X-Amzn-Errortype", errorType)
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"message":%q}`, message)
	}
}

func testRefusals(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"bedrock:GetInferenceProfile": awsError(403, "AccessDeniedException:http://internal", "User hush is not authorized"),
		"may have expired":            awsError(403, "ExpiredTokenException", "hush"),
		"in eu-west-1":                awsError(404, "ResourceNotFoundException", "hush"),
		"429":                         awsError(429, "ThrottlingException", "hush"),
	} {
		_, err := Run(t.Context(), awsTarget(serve(t, handler), appProfile, nil))
		wantError(t, err, want)
	}
}

func testCredentials(t *testing.T) {
	home := os.Getenv("HOME")
	write := func(name, content string) {
		path := filepath.Join(home, name)
		rig.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		rig.Must(t, os.WriteFile(path, []byte(content), 0o600))
	}
	ran := filepath.Join(home, "helper-ran")
	write("helper", `touch `+ran+`; echo '{"Version":1,"AccessKeyId":"HELPER","SecretAccessKey":"hush"}'`)
	write("token", "hush")
	write(".aws/credentials", "[keys]\naws_access_key_id = FILE\naws_secret_access_key = hush\n")
	write(fmt.Sprintf(".aws/sso/cache/%x.json", sha1.Sum([]byte("work"))),
		`{"accessToken":"hush","expiresAt":"`+time.Now().Add(time.Hour).UTC().Format(time.RFC3339)+`"}`)
	const role = "role_arn = arn:aws:iam::123456789012:role/r\n"
	write(".aws/config", "[profile role]\nsource_profile = keys\n"+role+
		"[profile web]\nweb_identity_token_file = ~/token\n"+role+
		"[profile helper]\ncredential_process = sh "+home+"/helper\n"+
		"[profile broken]\ncredential_process = echo hush\n"+
		"[profile role-of-helper]\nsource_profile = helper\n"+role+
		"[profile role-of-instance]\ncredential_source = Ec2InstanceMetadata\n"+role+
		"[profile login]\nlogin_session = arn:aws:iam::123456789012:user/u\n"+
		"[profile sso]\nsso_session = work\nsso_account_id = 123456789012\nsso_role_name = r\n"+
		"[sso-session work]\nsso_region = eu-west-1\nsso_start_url = https://sso.example\n")

	server := serve(t, controlPlaneMock)
	for _, c := range []struct {
		profile            string
		explicit, metadata bool
		container          string
		signer, failure    string
	}{
		{profile: "keys", signer: "FILE"},
		{profile: "role", signer: "AssumeRole"},
		{profile: "web", signer: "AssumeRoleWithWebIdentity"},
		{profile: "typo", failure: `"typo" is not in`},
		{profile: "helper", failure: "ctxd probe"},
		{profile: "role-of-helper", failure: "credential helper"},
		{profile: "sso", failure: "SSO"},
		{profile: "login", failure: "only when asked"},
		{profile: "role-of-instance", explicit: true, failure: "aws.instance_metadata: true"},
		{explicit: true, container: server.URL + "/container", failure: "aws.instance_metadata: true"},
		{metadata: true, container: server.URL + "/container", signer: "CONTAINER"},
		{metadata: true, failure: "AWS_EC2_METADATA_DISABLED"},
		{profile: "sso", explicit: true, signer: "SSO"},
		{profile: "login", explicit: true, failure: "aws login --profile login"},
		{profile: "broken", explicit: true, failure: "credential_process"},
		{profile: "helper", explicit: true, signer: "HELPER"}, // Last: nothing before it may run the helper.
	} {
		if _, err := os.Stat(ran); err == nil {
			t.Fatal("the helper ran unasked")
		}
		variables := env{"AWS_ACCESS_KEY_ID": "", "AWS_PROFILE": c.profile, "AWS_CONTAINER_CREDENTIALS_FULL_URI": c.container}
		to, before := awsTarget(server, appProfile, variables), len(server.seen())
		to.Explicit, to.InstanceMetadata = c.explicit, c.metadata
		_, err := Run(t.Context(), to)
		if c.failure == "" {
			rig.Must(t, err)
			rig.Contains(t, lastAuthorization(server), "Credential="+c.signer+"/")
			continue
		}
		wantError(t, err, c.failure)
		if len(server.seen()) > before {
			t.Errorf("%+v: a request was sent", c)
		}
	}

	_, err := Run(t.Context(), awsTarget(server, appProfile, env{"AWS_BEARER_TOKEN_BEDROCK": "key"}))
	if got := lastAuthorization(server); err != nil || got != "Bearer key" {
		t.Errorf("with an API key: sent %q, %v", got, err)
	}
}

// testEndpoints works addresses out, and dials none.
func testEndpoints(t *testing.T) {
	for region, want := range map[string]string{
		"eu-west-1":     "https://bedrock.eu-west-1.amazonaws.com",
		"us-gov-west-1": "https://bedrock.us-gov-west-1.amazonaws.com",
		"cn-north-1":    "https://bedrock.cn-north-1.amazonaws.com.cn",
	} {
		a := &account{target: Target{Getenv: env{}.get}, region: region}
		if got, err := a.endpoint(t.Context(), controlPlane); got != want {
			t.Errorf("got %q, %v, want %s", got, err, want)
		}
		a.target.Offline = true
		_, err := a.endpoint(t.Context(), controlPlane)
		wantError(t, err, "offline")
	}
	_, err := openAccount(t.Context(), Target{Getenv: env{}.get}, "x.example/")
	wantError(t, err, "no valid region")
}

func testOversize(t *testing.T) {
	const model = "us.anthropic.claude-x"
	accept := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
	}
	for _, c := range []struct {
		model, path, signing string
		handler              http.HandlerFunc
		limit, accepted      int
		failure              string
	}{
		{model: model, path: "/model/" + model + "/converse", signing: "/us-east-1/bedrock/", limit: 1_000_000,
			handler: awsError(400, "ValidationException", "The model returned the following errors: prompt is too long: 1300012 tokens > 1000000 maximum")},
		{model: appProfile, signing: "/eu-west-1/bedrock/", accepted: 2012, handler: accept(`{"usage":{"inputTokens":12,"cacheWriteInputTokens":2000}}`)},
		{model: model, failure: "cited no limit", handler: awsError(400, "ValidationException", "Input is too long for requested model.")},
		{model: model, failure: "cited no limit", handler: awsError(500, "InternalServerException", "hush")},
		{model: model, failure: "429", handler: awsError(429, "ThrottlingException", "Too many tokens per day: hush 5000000")},
		{model: model, failure: "bedrock:InvokeModel", handler: awsError(403, "AccessDeniedException", "hush")},
		{model: "bedrock_mantle/openai.gpt-x", path: "/openai/v1/responses", signing: "/us-east-1/bedrock-mantle/", limit: 1_050_000,
			handler: awsError(400, "", "prompt tokens (1300007) exceed model maximum (1050000) for openai.gpt-x")},
		{model: "bedrock_mantle/anthropic.claude-x", path: "/anthropic/v1/messages", accepted: 2009, handler: accept(`{"usage":{"input_tokens":2009}}`)},
	} {
		server := serve(t, c.handler)
		finding, err := Oversize(t.Context(), awsTarget(server, c.model, nil), 2000)
		seen := server.seen()
		if len(seen) != 1 || seen[0].ContentLength < 8000 || !strings.HasPrefix(seen[0].URL.Path, c.path) {
			t.Fatalf("%s: want one whole request to %s, got %v, %v", c.model, c.path, seen, err)
		}
		rig.Contains(t, lastAuthorization(server), "Credential=PROFILE/", c.signing)
		switch e := finding.Evidence; {
		case c.failure != "":
			wantError(t, err, c.failure)
		case err != nil || finding.Accepted != c.accepted || (e == nil) != (c.limit == 0) || e != nil && (e.Tokens != c.limit || e.Kind != resolver.Rejected):
			t.Errorf("%s: got %+v, %+v, %v", c.model, finding, e, err)
		}
	}

	// A URL from a query gets no credentials; the same one from the config does.
	gateway := serve(t, accept(`{"usage":{"inputTokens":5}}`))
	to := awsTarget(serve(t, http.NotFound), model, nil)
	to.Route.BaseURL = gateway.URL
	_, err := Oversize(t.Context(), to, 5)
	wantError(t, err, "not in your config")
	to.URL = gateway.URL
	if _, err := Oversize(t.Context(), to, 5); err != nil || len(gateway.seen()) != 1 {
		t.Errorf("the configured gateway got %d requests: %v", len(gateway.seen()), err)
	}
}
