package rejection_test

import (
	"encoding/json"
	"fmt"
	"html"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ctxd-project/ctxd/resolver/rejection"
)

// summary is a diagnosis as the tables below spell it: kind, limit and scope, then what was sent.
func summary(d rejection.Diagnosis) string {
	words := []string{string(d.Kind)}
	if limit := int64(d.LimitTokens) + d.LimitBytes; limit > 0 {
		words = append(words, strconv.FormatInt(limit, 10))
	}
	if d.Scope != "" {
		words = append(words, string(d.Scope))
	}
	if d.InputTokens > 0 {
		words = append(words, "sent="+strconv.Itoa(d.InputTokens))
	}
	return strings.Join(words, " ")
}

type example struct {
	status     int
	body, want string
}

func checkExamples(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		if got := summary(rejection.Read(e.status, e.body)); got != e.want {
			t.Errorf("%d %.300s\n got %s\nwant %s", e.status, e.body, got, e.want)
		}
	}
}

var citedLimits = []example{
	{400, "prompt is too long: 233153 tokens > 200000 maximum", "context_overflow 200000 window sent=233153"},
	{400, "This model's maximum context length is 131,072 tokens.", "context_overflow 131072 window"},
	{400, "prompt tokens (300000) exceed model maximum (278528) for openai.gpt-5.5", "context_overflow 278528 window sent=300000"},
	{400, "Too many input tokens. Max input tokens: 8192, request input token count: 9000", "context_overflow 8192 input sent=9000"},
	{400, "Input tokens exceed the configured limit of 922000 tokens. Your messages resulted in 930001 tokens.", "context_overflow 922000 input sent=930001"},
	{400, "The input token count (1100000) exceeds the maximum number of tokens allowed (1048575).", "context_overflow 1048575 input sent=1100000"},
	{400, "the number of input tokens 9000 cannot exceed the total tokens limit 8192 for this model", "context_overflow 8192 window sent=9000"},
	{422, "`inputs` must have less than 4096 tokens. Given: 5000", "context_overflow 4096 window sent=5000"},
	{400, "too many tokens: total number of tokens in the prompt cannot exceed 4081 - received 8295.", "context_overflow 4081 window sent=8295"},
	{413, "Request body too large for gpt-4.1 model. Max size: 8000 tokens.", "context_overflow 8000 window"},
	{429, "upstream: the request exceeds the 65536-token context window", "context_overflow 65536 window"},
	{400, "llama3-70b-8192 has a context window of 32768 tokens, and the prompt is too long", "context_overflow 32768 window"},
	{400, "输入长度超过模型最大上下文长度32768", "context_overflow 32768 window"},
	{400, "入力トークン数が上限 8192 を超えています", "context_overflow 8192 input"},
	{400, "request (300 tokens) exceeds the available context size (256 tokens)", "context_overflow 256 window sent=300"},
	{400, "input length and `max_tokens` exceed context limit: 100000 + 128000 > 200000", "output_cap 200000 window sent=100000"},
	{400, "input length and `max_tokens` exceed context limit: 210000 + 8192 > 200000", "context_overflow 200000 window sent=210000"},
	{400, "max_tokens: 32768 > context_window: 200000 - input_tokens: 190000 = available_tokens: 10000", "output_cap 200000 window sent=190000"},
	{400, "maximum context length is 8192 tokens. However, you requested 8300 tokens (5000 in the messages, 3200 in the functions, and 100 in the completion).",
		"context_overflow 8192 window sent=8200"},
	{400, "Prompt tokens exceed context window size: number of prompt tokens: 5000; context window size: 4096.", "context_overflow 4096 window sent=5000"},
	{400, "This model can only handle 32768 tokens. Your prompt has 40000 tokens.", "context_overflow 32768 window sent=40000"},
	{400, "You passed 28673 input tokens and requested 4096 output tokens. However, the model's context length is only 32768 tokens, " +
		"resulting in a maximum input length of 28672 tokens.", "output_cap 32768 window sent=28673"},
	{413, "HTTP content length exceeded 10485760 bytes.", "payload_too_large 10485760 request"},
	{400, "too many total text bytes: 17000000 > 16000000", "payload_too_large 16000000 request"},
	{413, `{"message":"request entity too large","expected":204800,"length":204800,"limit":102400,"type":"entity.too.large"}`, "payload_too_large 102400 request"},
	{400, "messages.2.content.0.image.source.base64: image exceeds 10 MB maximum: 11000000 bytes > 10485760 bytes", "payload_too_large 10485760 part"},
	{413, "Request body exceeds 4194304 bytes. Remove an image that is over the limit.", "payload_too_large 4194304 request"},
}

func TestCitedLimits(t *testing.T) { checkExamples(t, citedLimits) }

func TestNumbersThatAreNoLimit(t *testing.T) {
	checkExamples(t, []example{
		{400, "Input is too long for requested model.", "context_overflow"},
		{500, `{"message":"The server encountered an internal error (request 128000)"}`, "other"},
		{400, "invalid params, total tokens exceed the model limit (2013)", "context_overflow"},
		{400, "the prompt exceeds the context window by 40960 tokens", "context_overflow"},
		{400, "Conversation too long. Start a new one.", "context_overflow"},
		{400, "Codex ran out of room in the model's context window.", "context_overflow"},
		{400, `{"detail":[{"loc":["body","max_tokens"],"msg":"ensure this value is less than or equal to 4096"}]}`, "output_cap"},
		{400, "Extra usage is required for long context requests over 200000 tokens.", "other"},
		{400, "Your prompt is 12000 tokens over the limit", "context_overflow"},
		{400, "Input too large: 300000 tokens", "context_overflow sent=300000"},
		{400, "Token limit exceeded: 150000 tokens", "context_overflow"},
		{400, "context length exceeded for llama3-70b-8192", "context_overflow"},
		{400, "prompt exceeds the 128k context window", "context_overflow"},
		{400, "maximum context length is 524 288 tokens", "context_overflow"},
		{400, "maximum context length is 8192 tokens; fallback: maximum context length is 32768 tokens", "context_overflow"},
		{400, "File content (46752 tokens) exceeds maximum allowed tokens (10000).", "context_overflow sent=46752"},
		{400, "max_tokens must be at least 1, got -1520.", "context_overflow"},
		{400, "too many tokens: max tokens must be less than or equal to 4096, the maximum output for this model - received 8192.", "output_cap"},
		{400, "Range of max_tokens should be [1, 65536]", "output_cap"},
		{400, "exceeds model's maximum output tokens (65536)", "output_cap"},
		{400, "max_completion_tokens is limited to 16384", "output_cap"},
		{400, "Invalid 'max_output_tokens': integer above maximum value. Expected a value <= 128000, but got 200000 instead.", "output_cap"},
		{400, "thinking budget 50000 exceeds the maximum of 32768 tokens", "output_cap"},
		{400, "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.", "other"},
		{400, "`max_tokens` must be greater than `thinking.budget_tokens`.", "other"},
		{400, "Enqueued token limit reached for gpt-4o. Limit: 90,000 enqueued tokens.", "rate_limit"},
		{403, "You have exceeded your monthly limit of 1000000 tokens", "rate_limit"},
		{403, "You have exceeded the 500000 token limit of your trial", "other"},
		{400, "Token usage of 1200000 exceeds the limit of 1000000", "rate_limit"},
		{400, "Request tokens exceed the 16000 tokens of the free plan", "context_overflow"},
		{500, `upstream said {"code":402,"message":"Tokens exceed the limit: 105201 > 25800"}`, "other"},
		{429, "Too many tokens: limit 40000", "rate_limit"},
		{429, `{"error":{"message":"You exceeded your current quota.","code":"insufficient_quota"}}`, "other"},
		{401, "token exceeds maximum length 4096", "other"},
		{504, `Post "http://upstream/v1/chat": context deadline exceeded (limit 30000)`, "other"},
		{500, "CUDA out of memory: context size 32768 exceeds what fits", "other"},
		{400, "A maximum of 100 PDF pages may be provided.", "other"},
		{413, "The request exceeds the limit of 32 MB", "payload_too_large request"},
		{400, "String should have at most 1048576 characters", "payload_too_large part"},
		{400, "model[MiniMax-M2] does not support max tokens > 196608 (2013)", "output_cap"},
		{400, "You have exceeded the limit of 100000 tokens in the last 60 seconds", "rate_limit"},
		{400, "Token limit of 500000 tokens exceeded for this 5-hour window", "rate_limit"},
		{400, "Token limit 2000000 exceeded for today", "rate_limit"},
		{400, "System prompt too long: exceeds the limit of 2000 tokens", "context_overflow"},
		{400, "Tool result of 31000 tokens exceeds maximum allowed tokens (25000)", "context_overflow sent=31000"},
		{400, "logit_bias token 200019 exceeds the vocabulary size limit of 128256", "other"},
		{400, "Invalid 'input[3].id': string too long. Expected a string with maximum length 64", "other"},
		{400, "input length exceeds the limit of 4194304", "context_overflow"},
		{400, "maximum context length exceeded 413", "context_overflow"},
		{413, "", "payload_too_large request"},
		{0, "", "other"},
	})
}

func TestEchoedPromptIsNotRead(t *testing.T) {
	const prompt = "Why does it say that the maximum context length is 4096 tokens?"
	checkExamples(t, []example{
		{422, `{"detail":[{"type":"missing","msg":"Field required","input":{"messages":[{"role":"user","content":"` + prompt + `"}]}}]}`, "other"},
		{400, `{"error":{"message":"[{'type': 'missing', 'msg': 'Field required', 'input': '` + prompt + `'}]"}}`, "other"},
		{400, `1 validation error: Input should be a valid list [type=list_type, input_value='` + prompt + `', input_type=str]`, "other"},
		{400, `{"error":{"code":"tool_use_failed","failed_generation":"` + prompt + `"}}`, "other"},
		{400, `{"messages":[{"role":"user","content":"` + strings.Repeat(prompt, 5000) + `"}],"error":"maximum context length is 32768 tokens"}`,
			"context_overflow 32768 window"},
	})
}

func TestOutputCapCompressesOnlyWhenCrowded(t *testing.T) {
	for input, want := range map[int]string{190_000: rejection.ActionCompress, 90_000: rejection.ActionReduceOutput} {
		d := rejection.Read(400, fmt.Sprintf("input length and max_tokens exceed context limit: %d + 128000 > 200000", input))
		if d.Kind != rejection.OutputCap || d.Action != want || d.Compress != (want == rejection.ActionCompress) {
			t.Errorf("with %d tokens of input: %+v, want an output cap and %s", input, d, want)
		}
	}
}

// wrappers pack a message as gateways, SDKs and web servers do.
var wrappers = []func(string) string{
	func(s string) string { return `{"error":{"code":400,"message":` + jsonString(s) + `,"id":"req_8192"}}` },
	func(s string) string {
		return `Error code: 400 - {'error': {'message': '` + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(s) + `', 'param': None}}`
	},
	func(s string) string { return "event: error\ndata: {\"error\":" + strconv.QuoteToASCII(s) + "}\n\n" },
	func(s string) string { return "litellm.BadRequestError: OpenAIException - " + s },
	jsonString,
}

func jsonString(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted)
}

func TestWrappingChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := rapid.SampledFrom(citedLimits).Draw(t, "example")
		body := e.body
		for _, wrap := range rapid.SliceOfN(rapid.SampledFrom(wrappers), 0, 4).Draw(t, "wrappers") {
			body = wrap(body)
		}
		if rapid.Bool().Draw(t, "as a web page") {
			body = "<html><style>p{max-width:4096px}</style><body><p>" + html.EscapeString(body) + "</p></body></html>"
		}
		if got := summary(rejection.Read(e.status, body)); got != e.want {
			t.Fatalf("%s\n got %s\nwant %s", body, got, e.want)
		}
	})
}

func TestMessageAtEitherEndOfLongText(t *testing.T) {
	trace := strings.Repeat("  File \"server.py\", line 4096, in handle\n", 5000)
	const message = "ValueError: maximum context length is 32768 tokens\n"
	checkExamples(t, []example{
		{500, trace + message, "context_overflow 32768 window"},
		{500, message + trace, "context_overflow 32768 window"},
	})
}

func TestTruncationNeverShortensALimit(t *testing.T) {
	const message = " maximum context length is 1048576 tokens. "
	for padding := 4060; padding < 4072; padding++ {
		body := strings.Repeat("x", padding) + message + strings.Repeat("y", 9000)
		if got := rejection.Read(400, body).LimitTokens; got != 0 && got != 1048576 {
			t.Errorf("after %d bytes: limit %d", padding, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, e := range citedLimits {
		f.Add(e.status, wrappers[1](wrappers[0](e.body)))
	}
	f.Fuzz(func(t *testing.T, status int, body string) {
		d := rejection.Read(status, body)
		aboutTokens := d.Kind == rejection.Overflow || d.Kind == rejection.OutputCap
		if d.LimitTokens != 0 && !aboutTokens || d.LimitBytes != 0 && d.Kind != rejection.TooLarge {
			t.Errorf("a limit that does not fit the kind: %+v", d)
		}
		if d.LimitTokens < 0 || d.LimitBytes < 0 || d.InputTokens < 0 || d.Action == "" {
			t.Errorf("malformed diagnosis: %+v", d)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for name, body := range map[string]string{
		"typical":       wrappers[0](citedLimits[4].body),
		"64MiB_numbers": strings.Repeat("limit 4096 ", 64<<20/11),
		"64MiB_phrases": strings.Repeat("input tokens image over max 4096 ", 64<<20/33),
		"64MiB_escapes": strings.Repeat(`\`, 64<<20),
		"64MiB_nesting": strings.Repeat(`{"a":['`, 64<<20/7),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				rejection.Read(400, body)
			}
		})
	}
}
