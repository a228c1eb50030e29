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
	queries []query // none means its OpenAI-style model list
	public  bool    // it answers without a key
	sign    func(h http.Header, key string)
}

// providers lists the APIs that report a window. The rest, OpenAI, Azure and
// Vertex among them, are never asked.
func providers() []provider {
	return []provider{
		{id: "anthropic", queries: []query{{"{root}/v1/models/{model}", readRow}}, sign: signAnthropic},
		{id: "gemini", queries: []query{{"{root}/v1beta/models/{model}", readRow}}, sign: signGemini},
		{id: "openrouter", queries: []query{{"{base}/models/{path}/endpoints", readEndpoints}, {"{base}/models", readList}}, public: true},
		{id: "ollama-cloud", queries: []query{{ollamaShow, readOllamaCloud}}, public: true},
		{id: "lmstudio", queries: []query{{"{root}/api/v1/models", readList}, {"{root}/api/v0/models", readList}}, public: true},
		{id: "groq"}, {id: "mistral"}, {id: "together"}, {id: "fireworks"}, {id: "xai"}, {id: "deepseek"},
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
// advice says what to check when there is no key, or it is refused.
func (p provider) stockKey(t Target) (key, advice string) {
	keyVars, urlVars := resolver.Variables(p.id)
	urls := resolver.StockURLs(p.id)
	if pointed := t.env(urlVars...); pointed != "" {
		urls = []string{pointed}
	}
	switch {
	case len(keyVars) == 0:
		return "", ""
	case slices.ContainsFunc(urls, func(u string) bool { return origin(u) == origin(t.Route.BaseURL) }):
		return t.env(keyVars...), "check " + keyVars[0] + " in the profile's .env or the daemon's environment"
	}
	return "", keyVars[0] + " is sent only to " + urlVars[0] + " or, without that, to the provider's own host"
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
