package resolver

import (
	"cmp"
	"strings"

	"github.com/ctxd-project/ctxd/resolver/bedrock"
)

// Route is a model as one home reaches it. In canonical form it is the key of everything learned,
// so that one profile's verdict never labels another's window.
type Route struct {
	Home     string `json:"home,omitempty"`
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
	BaseURL  string `json:"base_url,omitempty"`
}

// Canonical gives every spelling of a route one form, free of credentials. A missing provider is inferred from the
// URL or else from the model ID, and a missing URL becomes the stock one; region ("" is us-east-1) places Bedrock's.
// It is idempotent and leaves Home alone.
func (r Route) Canonical(region string) Route {
	isOllama := strings.EqualFold(strings.TrimSpace(r.Provider), "ollama")
	r.Provider, r.Model, r.BaseURL = ProviderID(r.Provider), strings.TrimSpace(r.Model), NormalizeURL(r.BaseURL)
	if r.Provider == "" || r.Provider == "auto" {
		if r.BaseURL != "" {
			r.Provider = cmp.Or(providerAt(r.BaseURL), providerCustom)
		} else {
			r.Provider = providerOfModel(r.Model)
		}
	}
	switch stock := findProvider(r.Provider).urls; {
	case r.BaseURL != "":
	case r.Provider == providerBedrock:
		r.BaseURL = bedrock.Parse(r.Model).BaseURL(region)
	case isOllama: // its name folds into "custom", which would lose the address
		r.BaseURL = "http://127.0.0.1:11434/v1"
	case len(stock) > 0:
		r.BaseURL = stock[0]
	}
	return r
}

// providerOfModel names the provider whose own API spells a model this way. Open weights have no such home,
// and a slash, colon or @ is some reseller's notation.
func providerOfModel(model string) string {
	if bedrock.Parse(model).Recognized() {
		return providerBedrock
	}
	if strings.ContainsAny(model, "/:@") {
		return ""
	}
	brand, rest, _ := strings.Cut(strings.ToLower(model), "-")
	switch {
	case brand == "claude":
		return providerAnthropic
	case brand == "gpt" && rest != "" && '0' <= rest[0] && rest[0] <= '9', brand == "o1", brand == "o3", brand == "o4":
		return providerOpenAI
	case brand == "grok":
		return "xai"
	case brand == "gemini":
		return "gemini"
	}
	return ""
}

// IsBedrock reports whether Amazon Bedrock serves the route.
func (r Route) IsBedrock() bool {
	return ProviderID(r.Provider) == providerBedrock || isBedrockHost(hostname(r.BaseURL))
}

// ServedBy names the provider that answers a canonical route. The URL outranks the provider's name, which agents
// also use for a mere wire format: "anthropic" at api.z.ai is served by zai. It is "" for a local server or a proxy.
func (r Route) ServedBy() string {
	if r.IsBedrock() {
		return providerBedrock
	}
	if owner := providerAt(r.BaseURL); owner != "" {
		return owner
	}
	p := findProvider(r.Provider)
	elsewhere := r.BaseURL != "" && (len(p.urls) > 0 || IsLocalHost(hostname(r.BaseURL)))
	if elsewhere || p.id == "lmstudio" || p.id == providerCustom || strings.HasPrefix(p.id, providerCustom+":") {
		return ""
	}
	return p.id
}

// Flags returns the command-line flags that select a canonical route, and no more of them than it takes.
func (r Route) Flags() []string {
	provider, baseURL := r.Provider, r.BaseURL
	if provider == providerOpenAI {
		provider = "openai-api" // in a Hermes home, the bare name means OpenRouter
	}
	if stock := findProvider(provider).urls; r.Home == "" && len(stock) > 0 && stock[0] == baseURL {
		baseURL = "" // with a home it stays, or the home's own URL would fill the gap
	}
	var flags []string
	for _, flag := range [][2]string{{"--home", r.Home}, {"--provider", provider}, {"--model", r.Model}, {"--base-url", baseURL}} {
		if flag[1] != "" {
			flags = append(flags, flag[:]...)
		}
	}
	return flags
}

// command returns the ctxd command line that runs args on this route.
func (r Route) command(args ...string) string {
	return Command(append(append([]string{"ctxd"}, args...), r.Flags()...)...)
}

// ByteLimit returns the largest request that a canonical route is known to take, and whose limit that is.
// It returns 0 when none is known.
func ByteLimit(r Route) (bytes int64, who string) {
	// A proxy does not lift the limit of the provider behind it.
	p := findProvider(cmp.Or(r.ServedBy(), r.Provider))
	switch {
	case p.id == providerBedrock:
		bytes = bedrock.Parse(r.Model).MaxBytes(r.BaseURL)
	case p.id == "vertex" && strings.HasPrefix(r.Model, "claude"):
		bytes = 30_000_000
	default:
		bytes = p.maxBytes
	}
	if bytes == 0 {
		return 0, ""
	}
	return bytes, p.id
}
