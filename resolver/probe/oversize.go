package probe

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/auth/bearer"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/ctxd-project/ctxd/resolver"
	"github.com/ctxd-project/ctxd/resolver/bedrock"
	"github.com/ctxd-project/ctxd/resolver/rejection"
)

const (
	// Filler is one token to every tokenizer in use. An oversized prompt repeats it.
	Filler = " the"
	// MaxOversize keeps that prompt under Bedrock's 25 MB limit on a request.
	MaxOversize = 5_000_000

	oversizeTimeout = 3 * time.Minute
	oversizeOutput  = 16 // the least that every API allows
)

// An outcome is how Bedrock took an oversized prompt.
type outcome struct {
	status    int
	errorType string
	message   string // AWS's text: read, never shown
	counted   int    // the prompt's size, if it was accepted
}

// Oversize sends Bedrock a prompt of about this many tokens, exactly once, and
// reads the window from the rejection. A prompt that is accepted is billed, so
// the user must have agreed. Errors are of type [*Error].
func Oversize(ctx context.Context, t Target, tokens int) (Finding, error) {
	if !t.Route.IsBedrock() {
		return Finding{}, &Error{Message: "an oversized prompt is only for Bedrock, which has no other way to tell", Fix: t.command("probe")}
	}
	if tokens < 1 || tokens > MaxOversize {
		return Finding{}, failure("an oversized prompt holds from 1 to %s tokens", resolver.Commas(MaxOversize))
	}
	ctx, cancel := context.WithTimeout(ctx, oversizeTimeout)
	defer cancel()

	id := bedrock.Parse(t.Route.Model)
	base, key, err := t.address()
	if err != nil {
		return Finding{}, err
	}
	account, err := openAccount(ctx, t, cmp.Or(id.Region, regionIn(base), t.env("AWS_REGION", "AWS_DEFAULT_REGION"), "us-east-1"))
	if err != nil {
		return Finding{}, err
	}
	account.bearer = cmp.Or(key, account.bearer)
	account.client.Timeout = oversizeTimeout
	endpoint, err := account.inferenceEndpoint(ctx, base)
	if err != nil {
		return Finding{}, err
	}

	invoke, permission := account.converse, "bedrock:InvokeModel"
	if strings.Contains(base.Host, "bedrock-mantle") {
		invoke, permission = account.mantle, "bedrock-mantle:CreateInference"
	}
	model := strings.TrimSuffix(strings.TrimPrefix(t.Route.Model, id.Wrapper), "[1m]")
	o, err := invoke(ctx, endpoint, model, strings.Repeat(Filler, tokens))
	if err != nil {
		return Finding{}, err
	}
	return account.conclude(o, permission)
}

// regionIn reads the region from a host such as bedrock-runtime.REGION.amazonaws.com.
func regionIn(base *url.URL) string {
	_, rest, _ := strings.Cut("."+base.Hostname(), ".bedrock-")
	if labels := strings.Split(rest, "."); len(labels) > 2 {
		return labels[1]
	}
	return ""
}

// inferenceEndpoint lets AWS credentials go only to AWS, or to a URL that the
// user configured for the route.
func (a *account) inferenceEndpoint(ctx context.Context, base *url.URL) (string, error) {
	t := a.target
	mantle := strings.Contains(base.Host, "bedrock-mantle")
	switch {
	case t.URL != "" && origin(t.URL) == origin(t.Route.BaseURL) && !isStockBedrock(base, a.region):
	case !isStockBedrock(base, regionIn(base)):
		return "", failure("AWS credentials are not sent to %s, which is not in your config", base.Host)
	case !mantle:
		return a.endpoint(ctx, runtimePlane)
	case a.override("BEDROCK_MANTLE") != nil:
		return a.reachable(strings.TrimRight(*a.override("BEDROCK_MANTLE"), "/") + base.Path)
	}
	if !mantle { // Converse is at the root, even where the route uses the OpenAI-style API.
		base.Path = strings.TrimSuffix(base.Path, "/openai/v1")
	}
	return a.reachable(base.Scheme + "://" + base.Host + base.EscapedPath())
}

func isStockBedrock(base *url.URL, region string) bool {
	for _, model := range []string{"", "bedrock_mantle/"} {
		if origin(bedrock.Parse(model).BaseURL(region)) == origin(base.String()) {
			return true
		}
	}
	return false
}

func (a *account) converse(ctx context.Context, endpoint, model, prompt string) (outcome, error) {
	client := bedrockruntime.New(bedrockruntime.Options{}, func(o *bedrockruntime.Options) {
		o.Region, o.BaseEndpoint, o.HTTPClient, o.Retryer = a.region, &endpoint, a.client, aws.NopRetryer{}
		o.Credentials = aws.CredentialsProviderFunc(a.credentials)
		// Set either way, since the SDK has just read the process's own token.
		o.BearerAuthTokenProvider, o.AuthSchemePreference = nil, nil
		if a.bearer != "" {
			o.Credentials, o.BearerAuthTokenProvider = nil, bearer.StaticTokenProvider{Token: bearer.Token{Value: a.bearer}}
		}
	})
	out, err := client.Converse(ctx, &bedrockruntime.ConverseInput{
		ModelId:         &model,
		InferenceConfig: &types.InferenceConfiguration{MaxTokens: aws.Int32(oversizeOutput)},
		Messages: []types.Message{{
			Role:    types.ConversationRoleUser,
			Content: []types.ContentBlock{&types.ContentBlockMemberText{Value: prompt}},
		}},
	})
	if err == nil {
		usage := cmp.Or(out.Usage, &types.TokenUsage{})
		counted := aws.ToInt32(usage.InputTokens) + aws.ToInt32(usage.CacheReadInputTokens) + aws.ToInt32(usage.CacheWriteInputTokens)
		return outcome{status: http.StatusOK, counted: int(counted)}, nil
	}
	response, answered := errors.AsType[*smithyhttp.ResponseError](err)
	if refusal, ok := errors.AsType[smithy.APIError](err); ok && answered {
		return outcome{status: response.HTTPStatusCode(), errorType: refusal.ErrorCode(), message: refusal.ErrorMessage()}, nil
	}
	return outcome{}, describe("Bedrock", err)
}

// mantle speaks whichever API the endpoint serves. The SDK has no client for it.
func (a *account) mantle(ctx context.Context, endpoint, model, prompt string) (outcome, error) {
	messages := []map[string]string{{"role": "user", "content": prompt}}
	path, request := "/chat/completions", map[string]any{"messages": messages, "max_tokens": oversizeOutput}
	switch {
	case strings.HasSuffix(endpoint, "/openai/v1"):
		path, request = "/responses", map[string]any{"input": messages, "max_output_tokens": oversizeOutput, "store": false}
	case strings.HasSuffix(endpoint, "/anthropic"):
		path = "/v1/messages"
	}
	request["model"] = model
	body, _ := json.Marshal(request)
	r, err := a.call(ctx, "bedrock-mantle", endpoint+path, body)
	counted := cmp.Or(tokens(r.doc.Get("usage.input_tokens")), tokens(r.doc.Get("usage.prompt_tokens")))
	return outcome{status: r.status, errorType: r.header.Get("X-Amzn-Errortype"), message: r.doc.Raw, counted: counted}, err
}

func (a *account) conclude(o outcome, permission string) (Finding, error) {
	if o.status == http.StatusOK {
		if o.counted <= 0 {
			return Finding{}, failure("Bedrock accepted the prompt without saying how large it was")
		}
		return Finding{Accepted: o.counted}, nil
	}
	switch d := rejection.Read(o.status, o.message); {
	case d.LimitTokens > 0:
		evidence := &resolver.Evidence{Kind: resolver.Rejected, Tokens: d.LimitTokens, At: time.Now()}
		if d.Scope == rejection.Input {
			evidence.Tokens, evidence.InputTokens = 0, d.LimitTokens
		}
		return Finding{Evidence: evidence}, nil
	case d.Kind == rejection.Overflow || d.Kind == rejection.TooLarge || o.status == http.StatusInternalServerError:
		return Finding{}, a.target.pinInstead("Bedrock refused the prompt and cited no limit; some models cite one only when --tokens is nearer to it")
	}
	return Finding{}, a.refused(permission, o.status, o.errorType)
}
