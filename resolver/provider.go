package resolver

import (
	"slices"
	"strings"
)

// The providers that the code, and not only the table below, has something to say about.
const (
	providerAnthropic = "anthropic"
	providerBedrock   = "bedrock"
	providerCustom    = "custom"
	providerOpenAI    = "openai"
)

// A provider is a service that we know by name. Any other name is taken to be its own models.dev ID.
type provider struct {
	id      string
	aliases []string
	urls    []string // stock base URLs; the first is the default
	catalog string   // the models.dev ID, where it differs from id
	// subscription marks a plan with smaller windows than the API behind it. Its rows go under id, not catalog.
	subscription bool
	maxBytes     int64 // the largest request it takes
}

// Where providers share a URL, the earlier one owns it.
var providers = []provider{
	{id: providerAnthropic, aliases: []string{"claude", "claude-code"}, maxBytes: 32_000_000,
		urls: []string{"https://api.anthropic.com", "https://api.anthropic.com/v1"}},
	{id: providerOpenAI, aliases: []string{"openai-api"}, urls: []string{"https://api.openai.com/v1"}, maxBytes: 512_000_000},
	{id: "openai-codex", aliases: []string{"chatgpt", "chatgpt-codex", "codex"}, catalog: "openai", subscription: true,
		urls: []string{"https://chatgpt.com/backend-api/codex"}},
	{id: "copilot", aliases: []string{"github-copilot", "github"}, catalog: "github-copilot", subscription: true,
		urls: []string{"https://api.githubcopilot.com", "https://api.individual.githubcopilot.com",
			"https://api.business.githubcopilot.com", "https://api.enterprise.githubcopilot.com"}},
	{id: "copilot-acp", catalog: "github-copilot", subscription: true},
	{id: providerBedrock, aliases: []string{"aws", "aws-bedrock", "amazon-bedrock", "amazon"}, catalog: "amazon-bedrock"},
	{id: "gemini", aliases: []string{"google", "google-gemini", "google-ai-studio"}, catalog: "google", maxBytes: 100_000_000,
		urls: []string{"https://generativelanguage.googleapis.com/v1beta", "https://generativelanguage.googleapis.com/v1beta/openai"}},
	{id: "vertex", aliases: []string{"google-vertex", "vertex-ai", "vertex_ai"}, catalog: "google-vertex"},
	{id: "azure", aliases: []string{"azure-openai"}},
	{id: "xai", aliases: []string{"x-ai", "x.ai", "grok"}, urls: []string{"https://api.x.ai/v1"}},
	{id: "xai-oauth", catalog: "xai", urls: []string{"https://api.x.ai/v1"}},
	{id: "deepseek", urls: []string{"https://api.deepseek.com/v1", "https://api.deepseek.com", "https://api.deepseek.com/anthropic"}},
	{id: "openrouter", urls: []string{"https://openrouter.ai/api/v1"}},
	{id: "groq", urls: []string{"https://api.groq.com/openai/v1"}},
	{id: "mistral", urls: []string{"https://api.mistral.ai/v1"}},
	{id: "together", aliases: []string{"togetherai", "together-ai"}, catalog: "togetherai",
		urls: []string{"https://api.together.ai/v1", "https://api.together.xyz/v1"}},
	{id: "fireworks", aliases: []string{"fireworks-ai"}, catalog: "fireworks-ai", urls: []string{"https://api.fireworks.ai/inference/v1"}},
	{id: "cerebras", urls: []string{"https://api.cerebras.ai/v1"}},
	{id: "zai", aliases: []string{"glm", "z-ai", "z.ai", "zhipu"}, urls: []string{"https://api.z.ai/api/paas/v4"}},
	{id: "alibaba", aliases: []string{"dashscope", "aliyun", "qwen"}, maxBytes: 6 << 20,
		urls: []string{"https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "https://dashscope.aliyuncs.com/compatible-mode/v1"}},
	{id: "qwen-oauth", catalog: "alibaba"},
	{id: "moonshot", aliases: []string{"moonshotai"}, catalog: "moonshotai", urls: []string{"https://api.moonshot.ai/v1", "https://api.moonshot.cn/v1"}},
	{id: "kimi-coding", aliases: []string{"kimi", "kimi-for-coding"}, catalog: "kimi-for-coding",
		urls: []string{"https://api.kimi.com/coding/v1", "https://api.kimi.com/coding"}},
	{id: "kimi-coding-cn", catalog: "kimi-for-coding"},
	{id: "minimax", urls: []string{"https://api.minimax.io/anthropic", "https://api.minimax.io/v1"}},
	{id: "minimax-oauth", catalog: "minimax"},
	{id: "nous", urls: []string{"https://inference-api.nousresearch.com/v1"}},
	{id: "nvidia", urls: []string{"https://integrate.api.nvidia.com/v1"}},
	{id: "ollama-cloud", urls: []string{"https://ollama.com/v1"}},
	{id: "opencode-zen", aliases: []string{"opencode"}, catalog: "opencode", urls: []string{"https://opencode.ai/zen/v1"}},
	{id: "opencode-go", urls: []string{"https://opencode.ai/zen/go/v1"}, maxBytes: 48 << 20},
	{id: "ai-gateway", aliases: []string{"vercel"}, catalog: "vercel", urls: []string{"https://ai-gateway.vercel.sh/v1"}},
	{id: "kilocode", aliases: []string{"kilo"}, catalog: "kilo"},
	{id: "novita", aliases: []string{"novita-ai"}, catalog: "novita-ai"},
	{id: "meta-ai", catalog: "meta"},
	{id: "lmstudio", aliases: []string{"lm-studio", "lm_studio"}, urls: []string{"http://127.0.0.1:1234/v1", "http://localhost:1234/v1"}},
	{id: providerCustom, aliases: []string{"ollama", "local", "vllm", "llamacpp", "llama.cpp", "llama-cpp"}},
}

func findProvider(name string) provider {
	name = strings.ToLower(strings.TrimSpace(name))
	for i := range providers {
		if p := &providers[i]; p.id == name || slices.Contains(p.aliases, name) {
			return *p
		}
	}
	return provider{id: name}
}

// ProviderID returns the one name that a provider goes by here.
func ProviderID(name string) string { return findProvider(name).id }

// StockURLs returns the normalised base URLs that a provider publishes, the default first.
// It is empty where the URL depends on a region or a customer.
func StockURLs(provider string) []string { return slices.Clone(findProvider(provider).urls) }

// Variables names the environment variables that hold a provider's key, strongest first, and those that point that
// key at another URL than the stock one.
func Variables(provider string) (keys, urls []string) {
	switch id := ProviderID(provider); id {
	case providerAnthropic:
		return []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"}, []string{"ANTHROPIC_BASE_URL"}
	case "gemini":
		return []string{"GOOGLE_API_KEY", "GEMINI_API_KEY"}, []string{"GEMINI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"}
	case "lmstudio":
		return []string{"LM_API_KEY", "LM_API_TOKEN"}, []string{"LM_BASE_URL"}
	case "openrouter", "groq", "mistral", "together", "fireworks", "xai", "deepseek", "ollama-cloud":
		prefix := strings.ToUpper(strings.TrimSuffix(id, "-cloud"))
		return []string{prefix + "_API_KEY"}, []string{prefix + "_BASE_URL"}
	}
	return nil, nil
}

// CatalogID returns a provider's ID at models.dev.
func CatalogID(provider string) string { return findProvider(provider).catalogID() }

func (p provider) catalogID() string {
	if p.catalog != "" {
		return p.catalog
	}
	return p.id
}

// providerAt names the provider that runs the host of a normalised URL, or returns "" when we cannot tell.
// A local address tells nothing: any server may listen on LM Studio's port.
func providerAt(baseURL string) string {
	host := hostname(baseURL)
	switch {
	case host == "" || IsLocalHost(host):
		return ""
	case isBedrockHost(host):
		return providerBedrock
	case strings.HasSuffix(host, ".openai.azure.com"):
		return "azure"
	case host == "aiplatform.googleapis.com" || strings.HasSuffix(host, "-aiplatform.googleapis.com"):
		return "vertex"
	}
	sameHost, origin := "", "https://"+host
	for i := range providers {
		for _, stock := range providers[i].urls {
			if stock == baseURL {
				return providers[i].id
			}
			if path, ok := strings.CutPrefix(stock, origin); ok && sameHost == "" && (path == "" || path[0] == '/') {
				sameHost = providers[i].id
			}
		}
	}
	return sameHost
}

// isBedrockHost also knows the FIPS, VPC and non-commercial endpoints.
func isBedrockHost(host string) bool {
	domains := []string{".amazonaws.com", ".amazonaws.com.cn", ".amazonaws.eu", ".api.aws"}
	return (strings.Contains("."+host, ".bedrock-runtime") || strings.Contains("."+host, ".bedrock-mantle")) &&
		slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix(host, domain) })
}
