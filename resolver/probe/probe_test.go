package probe

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ctxd-project/ctxd/resolver"
)

// pages maps "METHOD URI" to a JSON body. Everything else is a 404.
type pages map[string]string

// A mock is a provider on loopback that remembers what it was asked.
type mock struct {
	*httptest.Server
	mu       sync.Mutex
	requests []*http.Request
}

func serve(t testing.TB, handler http.HandlerFunc) *mock {
	m := &mock{}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.mu.Lock()
		m.requests = append(m.requests, r)
		m.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(m.Close)
	return m
}

func (p pages) serve(w http.ResponseWriter, r *http.Request) {
	if body, ok := p[r.Method+" "+r.RequestURI]; ok {
		_, _ = io.WriteString(w, body)
		return
	}
	http.NotFound(w, r)
}

func (m *mock) seen() []*http.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

type env map[string]string

func (e env) get(name string) string { return e[name] }

// target is offline, so no test can leave this machine by mistake.
func target(provider, model, url string) Target {
	route := resolver.Route{Provider: provider, Model: model, BaseURL: url}.Canonical("")
	return Target{Route: route, URL: url, Getenv: env{}.get, Offline: true}
}

// wantError checks that err is ours, says all of parts and repeats no secret.
func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	ours, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatalf("got %v, want an *Error", err)
	}
	text := ours.Message + " | " + ours.Fix
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in: %s", part, text)
		}
	}
	if strings.Contains(text, "hush") {
		t.Errorf("a secret shows in: %s", text)
	}
}

const (
	ollamaList   = `{"object":"list","data":[{"id":"tiny:latest","owned_by":"library"}]}`
	ollamaInfo   = `"model_info":{"general.architecture":"llama","llama.context_length":8192}`
	routerProps  = `{"role":"router","default_generation_settings":{"n_ctx":0}}`
	studioModels = `{"models":[{"key":"g/gemma","max_context_length":262144,"loaded_instances":[{"id":"g/gemma","config":{"context_length":4096}},{"id":"g/gemma:2","config":{"context_length":2048}}]},
		{"key":"cold","max_context_length":262144,"loaded_instances":[]}]}`
	routerList = `{"data":[{"id":"q/coder","context_length":1048576,"top_provider":{"context_length":32000}},
		{"id":"q/coder:free","context_length":1048576,"top_provider":{"context_length":262000}}]}`
)

var windowCases = []struct {
	name, provider, model, path string
	pages                       pages
	tokens, input               int
	listed                      bool
	failure                     string
}{
	{name: "Anthropic", provider: "anthropic", model: "claude-x[1m]", path: "/", tokens: 1_000_000,
		pages: pages{"GET /v1/models/claude-x": `{"type":"model","id":"claude-x-2027","max_input_tokens":1000000,"max_tokens":128000}`}},
	{name: "Anthropic with only an output cap", provider: "anthropic", model: "claude-x", path: "/", failure: "reports no window",
		pages: pages{"GET /v1/models/claude-x": `{"type":"model","id":"claude-x","max_input_tokens":null,"max_tokens":128000}`}},
	{name: "Anthropic's paged list", provider: "anthropic", model: "b", tokens: 200_000, pages: pages{
		"GET /v1/models":            `{"data":[{"type":"model","id":"a","max_input_tokens":900}],"has_more":true,"last_id":"a"}`,
		"GET /v1/models?after_id=a": `{"data":[{"type":"model","id":"b","max_input_tokens":200000}],"has_more":false,"last_id":"b"}`}},
	{name: "Gemini", provider: "gemini", model: "models/g", path: "/v1beta/openai", tokens: 1_048_576, input: 1_048_576,
		pages: pages{"GET /v1beta/models/g": `{"name":"models/g","inputTokenLimit":1048576,"outputTokenLimit":65536}`}},
	{name: "Gemini's paged list", model: "g", path: "/v1beta", tokens: 32_768, input: 32_768, pages: pages{
		"GET /v1beta/models":             `{"models":[],"nextPageToken":"p"}`,
		"GET /v1beta/models?pageToken=p": `{"models":[{"name":"models/g","inputTokenLimit":32768}]}`}},
	{name: "OpenRouter's upstreams", provider: "openrouter", model: "q/coder", path: "/api/v1", tokens: 400_000, input: 272_000,
		pages: pages{"GET /api/v1/models/q/coder/endpoints": `{"data":{"endpoints":[{"context_length":32000},{"context_length":400000,"max_prompt_tokens":272000}]}}`}},
	{name: "OpenRouter, paid", provider: "openrouter", model: "q/coder:nitro", tokens: 1_048_576, pages: pages{"GET /v1/models": routerList}},
	{name: "OpenRouter, free", provider: "openrouter", model: "q/coder:free", tokens: 262_000, pages: pages{"GET /v1/models": routerList}},
	{name: "Groq", provider: "groq", model: "m", path: "/openai/v1", tokens: 131_072,
		pages: pages{"GET /openai/v1/models": `{"data":[{"id":"m-big","context_window":900},{"id":"m","context_window":131072,"max_completion_tokens":32768}]}`}},
	{name: "Mistral, by alias", provider: "mistral", model: "large-latest", tokens: 262_144,
		pages: pages{"GET /v1/models": `{"data":[{"id":"large-2512","aliases":["large-latest"],"max_context_length":262144}]}`}},
	{name: "Together's bare array", provider: "together", model: "Meta/L", tokens: 131_072,
		pages: pages{"GET /v1/models": `[{"id":"meta/l","context_length":131072}]`}},
	{name: "xAI", provider: "xai", model: "grok", tokens: 1_000_000,
		pages: pages{"GET /v1/models": `{"data":[{"id":"grok","context_length":1000000,"long_context_threshold":200000}]}`}},
	{name: "DeepSeek", provider: "deepseek", model: "d", path: "/", tokens: 1_048_576,
		pages: pages{"GET /models": `{"data":[{"id":"d","context_window":1048576,"max_output_tokens":393216}]}`}},
	{name: "vLLM adapter", model: "lora", tokens: 40_960,
		pages: pages{"GET /v1/models": `{"data":[{"id":"q","max_model_len":40960},{"id":"lora","parent":"q","max_model_len":null}]}`}},
	{name: "SGLang with another model", model: "other", failure: "ctxd pin",
		pages: pages{"GET /v1/models": `{"data":[{"id":"q","owned_by":"sglang","max_model_len":40960}]}`}},
	{name: "llama.cpp under any name", model: "whatever", tokens: 1024,
		pages: pages{"GET /v1/models": `{"data":[{"id":"t.gguf","owned_by":"llamacpp","meta":{"n_ctx":1024,"n_ctx_train":8192}}]}`}},
	{name: "older llama.cpp under a prefix", model: "t", path: "/llm/v1", tokens: 512, pages: pages{
		"GET /llm/v1/models": `{"data":[{"id":"t","owned_by":"llamacpp","meta":{"n_ctx_train":8192}}]}`,
		"GET /llm/props":     `{"default_generation_settings":{"n_ctx":512},"total_slots":4}`}},
	{name: "llama.cpp router, loaded", model: "a b", tokens: 2048, pages: pages{
		"GET /props": routerProps, "GET /props?model=a+b&autoload=false": `{"default_generation_settings":{"n_ctx":2048}}`}},
	{name: "llama.cpp router, not loaded", model: "t", failure: "has not loaded", pages: pages{"GET /props": routerProps}},
	{name: "Ollama, loaded", model: "tiny", tokens: 4096, pages: pages{
		"GET /v1/models": ollamaList, "GET /api/ps": `{"models":[{"name":"tiny:2b","context_length":900},{"name":"tiny:latest","context_length":4096}]}`}},
	{name: "Ollama's Modelfile, capped", model: "tiny", path: "/", tokens: 8192, pages: pages{
		"GET /api/ps": `{"models":[]}`, "POST /api/show": `{"parameters":"stop   \"x\"\nnum_ctx        100000",` + ollamaInfo + `}`}},
	{name: "Ollama listing the trained maximum", model: "t", tokens: 4096, pages: pages{
		"GET /v1/models": `{"data":[{"id":"t","owned_by":"library","context_length":131072}]}`,
		"GET /api/ps":    `{"models":[{"name":"t:latest","context_length":4096}]}`}},
	{name: "Ollama, not loaded", model: "tiny", failure: "has not loaded", pages: pages{
		"GET /api/ps": `{"models":[]}`, "POST /api/show": `{` + ollamaInfo + `}`}},
	{name: "Ollama, cloud model", model: "big:cloud", tokens: 8192, pages: pages{
		"GET /api/ps": `{"models":[]}`, "POST /api/show": `{` + ollamaInfo + `}`}},
	{name: "Ollama, unknown model", model: "nope", failure: "ollama list", pages: pages{"GET /api/ps": `{"models":[]}`}},
	{name: "LM Studio", provider: "lmstudio", model: "g/gemma", tokens: 4096, pages: pages{"GET /api/v1/models": studioModels}},
	{name: "LM Studio listing the trained maximum", provider: "lmstudio", model: "g/gemma", tokens: 4096, pages: pages{
		"GET /v1/models": `{"data":[{"id":"g/gemma","max_context_length":262144}]}`, "GET /api/v1/models": studioModels}},
	{name: "LM Studio, second instance", model: "g/gemma:2", tokens: 2048, pages: pages{"GET /api/v1/models": studioModels}},
	{name: "LM Studio, not loaded", model: "cold", path: "/api/v1", failure: "has not loaded", pages: pages{"GET /api/v1/models": studioModels}},
	{name: "older LM Studio", model: "q", path: "/api/v0", tokens: 8192,
		pages: pages{"GET /api/v0/models": `{"data":[{"id":"q","state":"loaded","max_context_length":32768,"loaded_context_length":8192}]}`}},
	{name: "a relay of Copilot's list", model: "gpt", tokens: 400_000, input: 128_000, pages: pages{
		"GET /v1/models": `{"data":[{"id":"gpt","capabilities":{"limits":{"max_context_window_tokens":400000,"max_prompt_tokens":128000}}}]}`}},
	{name: "LiteLLM", model: "gpt", tokens: 128_000, input: 128_000, listed: true,
		pages: pages{"GET /v1/models": `{"data":[{"id":"gpt","owned_by":"openai","max_input_tokens":128000,"max_output_tokens":16384}]}`}},
	{name: "LiteLLM's groups", model: "gpt", tokens: 128_000, input: 128_000, listed: true,
		pages: pages{"GET /model_group/info": `{"data":[{"model_group":"gpt","max_input_tokens":128000.0}]}`}},
	{name: "LiteLLM's deployments", model: "gpt", tokens: 32_000, input: 32_000, listed: true, pages: pages{
		"GET /model/info": `{"data":[{"model_name":"gpt","model_info":{"max_input_tokens":128000}},{"model_name":"gpt","model_info":{"max_input_tokens":32000}}]}`}},
	{name: "the end of a long list", model: "m", tokens: 4096,
		pages: pages{"GET /v1/models": `[` + strings.Repeat(`{"id":"other"},`, 5000) + `{"id":"m","max_model_len":4096}]`}},
	{name: "a cut-off reply", model: "m", failure: "reports no window", pages: pages{"GET /v1/models": `{"data":[{"id":"m","max_model_len":409`}},
	{name: "a placeholder", model: "m", failure: "reports no window", pages: pages{"GET /v1/models": `[{"id":"m","context_length":1}]`}},
	{name: "no limit at all", model: "m", failure: "reports no window", pages: pages{"GET /v1/models": `[{"id":"m","max_model_len":1e30}]`}},
	{name: "a model named like a path", provider: "anthropic", model: "../a?b#c", tokens: 777,
		pages: pages{"GET /v1/models/..%2Fa%3Fb%23c": `{"type":"model","max_input_tokens":777}`}},
}

func TestWindows(t *testing.T) {
	for _, c := range windowCases {
		t.Run(c.name, func(t *testing.T) {
			server := serve(t, c.pages.serve)
			finding, err := Run(t.Context(), target(c.provider, c.model, server.URL+cmp.Or(c.path, "/v1")))
			if c.failure != "" {
				wantError(t, err, c.failure)
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			e := finding.Evidence
			if e.Tokens != c.tokens || e.InputTokens != c.input || (e.Kind == resolver.Listed) != c.listed || e.At.IsZero() || e.Detail == "" {
				t.Errorf("got %+v, want %d tokens, input %d, listed %v", e, c.tokens, c.input, c.listed)
			}
		})
	}
}

// Stock hosts cannot be reached from a test, so this checks the plan.
func TestStockRequests(t *testing.T) {
	for _, c := range []struct{ provider, url, variable, want, header string }{
		{"anthropic", "", "ANTHROPIC_API_KEY", "https://api.anthropic.com/v1/models/a%2Fb", "X-Api-Key"},
		{"anthropic", "", "ANTHROPIC_AUTH_TOKEN", "https://api.anthropic.com/v1/models/a%2Fb", "Authorization"},
		{"gemini", "", "GEMINI_API_KEY", "https://generativelanguage.googleapis.com/v1beta/models/a%2Fb", "X-Goog-Api-Key"},
		{"openrouter", "", "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1/models/a/b/endpoints", "Authorization"},
		{"custom", "https://api.groq.com/openai/v1", "GROQ_API_KEY", "https://api.groq.com/openai/v1/models", "Authorization"},
		{"mistral", "", "MISTRAL_API_KEY", "https://api.mistral.ai/v1/models", "Authorization"},
		{"together", "https://api.together.xyz/v1", "TOGETHER_API_KEY", "https://api.together.xyz/v1/models", "Authorization"},
		{"fireworks", "", "FIREWORKS_API_KEY", "https://api.fireworks.ai/inference/v1/models", "Authorization"},
		{"xai", "", "XAI_API_KEY", "https://api.x.ai/v1/models", "Authorization"},
		{"anthropic", "https://api.deepseek.com/anthropic", "DEEPSEEK_API_KEY", "https://api.deepseek.com/v1/models", "Authorization"},
	} {
		to := target(c.provider, "a/b", c.url)
		to.Offline, to.Getenv = false, env{c.variable: "hush"}.get
		s, err := newSurvey(to)
		if err != nil {
			t.Errorf("%s: %v", c.variable, err)
			continue
		}
		if got := s.locate(s.queries[0].path).String(); got != c.want || !strings.HasSuffix(s.header.Get(c.header), "hush") {
			t.Errorf("%s: asks %s with %v, want %s with %s", c.variable, got, s.header, c.want, c.header)
		}
	}
}

func TestPossibleAndLocal(t *testing.T) {
	const arn = "arn:aws:bedrock:eu-west-1:123456789012:"
	for _, c := range []struct {
		provider, model, url string
		online, offline      bool
		local                bool
	}{
		{"openai", "gpt-5", "", false, false, false},
		{"", "d", "https://x.openai.azure.com/openai/v1", false, false, false},
		{"anthropic", "claude-x", "", false, false, false}, // no key
		{"openrouter", "a/b", "", true, false, false},
		{"openai", "m", "http://localhost:8080/v1", true, true, true},
		{"", "m", "http://0.0.0.0:11434", true, true, true},
		{"", "m", "http://192.168.1.9:8000/v1", true, false, true},
		{"", "m", "https://llm.example.com/v1", true, false, false},
		{"", "m", "ftp://localhost/v1", false, false, true},
		{"", "", "http://localhost/v1", false, false, true},
		{"bedrock", "us.anthropic.claude-x", "", false, false, false},
		{"bedrock", arn + "application-inference-profile/x", "", true, false, false},
		{"bedrock", arn + "imported-model/x", "", false, false, false},
	} {
		to := target(c.provider, c.model, c.url)
		offline := Possible(to)
		to.Offline = false
		if online := Possible(to); online != c.online || offline != c.offline || Local(to.Route) != c.local {
			t.Errorf("%+v: possible %v, offline %v, local %v", c, online, offline, Local(to.Route))
		}
	}
}
