package probe

import (
	"net/http"
	"slices"
	"strings"

	"github.com/ctxd-project/ctxd/resolver"
)

const anthropicVersion = "2023-06-01"

// A provider says what to ask a hosted API, and with which key.
type provider struct {
	id      string
	queries []query  // none means its OpenAI-style model list
	keyVars []string // its stock key variables, strongest first
	urlVars []string // the variables that point those keys at another host
	public  bool     // it answers without a key
	sign    func(h http.Header, key string)
}

// providers lists the hosted APIs that report a window. The rest, OpenAI, Azure
// and Vertex among them, are never asked.
func providers() []provider {
	return []provider{
		{id: "anthropic", queries: []query{{"{root}/v1/models/{model}", readRow}}, sign: signAnthropic,
			keyVars: []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"}, urlVars: []string{"ANTHROPIC_BASE_URL"}},
		{id: "gemini", queries: []query{{"{root}/v1beta/models/{model}", readRow}}, sign: signGemini,
			keyVars: []string{"GOOGLE_API_KEY", "GEMINI_API_KEY"}, urlVars: []string{"GEMINI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"}},
		{id: "openrouter", public: true,
			queries: []query{{"{base}/models/{path}/endpoints", readEndpoints}, {"{base}/models", readList}},
			keyVars: []string{"OPENROUTER_API_KEY"}, urlVars: []string{"OPENROUTER_BASE_URL"}},
		{id: "groq", keyVars: []string{"GROQ_API_KEY"}, urlVars: []string{"GROQ_BASE_URL"}},
		{id: "mistral", keyVars: []string{"MISTRAL_API_KEY"}, urlVars: []string{"MISTRAL_BASE_URL"}},
		{id: "together", keyVars: []string{"TOGETHER_API_KEY"}, urlVars: []string{"TOGETHER_BASE_URL"}},
		{id: "fireworks", keyVars: []string{"FIREWORKS_API_KEY"}, urlVars: []string{"FIREWORKS_BASE_URL"}},
		{id: "xai", keyVars: []string{"XAI_API_KEY"}, urlVars: []string{"XAI_BASE_URL"}},
		{id: "deepseek", keyVars: []string{"DEEPSEEK_API_KEY"}, urlVars: []string{"DEEPSEEK_BASE_URL"}},
		{id: "ollama-cloud", public: true, queries: []query{{ollamaShow, readOllamaCloud}},
			keyVars: []string{"OLLAMA_API_KEY"}, urlVars: []string{"OLLAMA_BASE_URL"}},
		{id: "lmstudio", public: true, keyVars: []string{"LM_API_KEY", "LM_API_TOKEN"}, urlVars: []string{"LM_BASE_URL"}},
	}
}

// selfHosted recognises whatever stands behind a custom URL. The model list
// comes first because it alone settles most servers. None of these loads a model.
func selfHosted() []query {
	return []query{
		{"{base}/models", readList},
		{"{root}/v1/models", readList},
		{"{root}/api/ps", readOllamaLoaded},
		{"{root}/props", readLlamaProps},
		{"{root}/api/v1/models", readList},
		{"{root}/api/v0/models", readList},
		{"{root}/model_group/info", readList},
		{"{root}/model/info", readList},
	}
}

func findProvider(id string) (provider, bool) {
	all := providers()
	if i := slices.IndexFunc(all, func(p provider) bool { return p.id == id }); i >= 0 {
		return all[i], true
	}
	return provider{}, false
}

// stockKey returns the provider's key from the environment, if that key is meant
// for the route's origin: the one its URL variable names, or else the stock one.
func (p provider) stockKey(t Target) string {
	urls := resolver.StockURLs(p.id)
	if pointed := t.env(p.urlVars...); pointed != "" {
		urls = []string{pointed}
	}
	if slices.ContainsFunc(urls, func(u string) bool { return origin(u) == origin(t.Route.BaseURL) }) {
		return t.env(p.keyVars...)
	}
	return ""
}

func signBearer(h http.Header, key string) { h.Set("Authorization", "Bearer "+key) }

// signAnthropic cannot tell which header a gateway's key belongs in, so that
// gets both.
func signAnthropic(h http.Header, key string) {
	h.Set("Anthropic-Version", anthropicVersion)
	if !strings.HasPrefix(key, "sk-ant-oat") {
		h.Set("X-Api-Key", key)
	}
	if !strings.HasPrefix(key, "sk-ant-api") {
		signBearer(h, key)
	}
}

func signGemini(h http.Header, key string) { h.Set("X-Goog-Api-Key", key) }
