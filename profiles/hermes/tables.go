package hermes

import (
	"regexp"
	"strings"
	"sync"
)

// A band is the name parts to which one of Hermes's tables gives one window.
// The longest part found anywhere in a model's ID decides. These are Hermes's
// figures as of January 2027, right or wrong: ctxd's own are in the resolver.
type band struct {
	prefix string // of each part
	tokens int
	parts  string
}

var bedrockBands = []band{
	{"anthropic.claude-", 1_000_000, "fable mythos opus-5 opus-4-8 opus-4-7 opus-4-6 sonnet-5 sonnet-4-6"},
	{"anthropic.claude-", 200_000, "opus-4 sonnet-4 haiku-4-5 3-5-sonnet 3-5-haiku 3-opus 3-sonnet 3-haiku"},
	{"openai.gpt-", 1_050_000, "6.1-terra 6-astra 6-sol 6-luna 5.6-sol 5.6-terra 5.6-luna 5.5 5.4"},
	{"openai.gpt-", 1_000_000, "6.1-sol"},
	{"xai.grok-", 500_000, "4.6"},
	{"amazon.nova-", 1_000_000, "2-lite"},
	{"amazon.nova-", 300_000, "pro lite"},
	{"amazon.nova-", 128_000, "micro"},
	{"meta.llama", 128_000, "4-maverick 4-scout 3-3-70b-instruct"},
	{"mistral.", 256_000, "mistral-large-3 devstral-2"},
	{"mistral.", 128_000, "mistral-large"},
	{"google.gemma-4-", 256_000, "26b 31b"},
	{"minimax.minimax-", 196_000, "m2.1 m2.5"},
	{"moonshot", 1_000_000, "ai.kimi-k3"},
	{"moonshot", 256_000, "ai.kimi-k2.5 ai.kimi-k2-thinking .kimi-k2-thinking"},
	{"zai.glm-", 1_000_000, "5.3"},
	{"zai.glm-", 203_000, "4.7"},
	{"zai.glm-", 200_000, "5"},
	{"", 256_000, "ai21.jamba-1-5 qwen.qwen3-coder"},
	{"", 128_000, "deepseek.v3"},
}

// familyBands has only what is needed of Hermes's family catalogue: the three
// vendors that borrow from it on Bedrock, and the rows that equal its default
// guess and so must not be mistaken for it. Dots are written as dashes.
var familyBands = []band{
	{"claude-", 1_000_000, "fable mythos opus-5 opus-4-8 opus-4-7 opus-4-6 sonnet-5 sonnet-4-6 haiku-5"},
	{"gpt-", 1_050_000, "6-2-astra 6-2-sol 6-1-sol 6-1-terra 6-astra 6-sol 6-luna 5-6 5-5 5-4"},
	{"gpt-", 1_047_576, "4-1"},
	{"gpt-", 400_000, "5 5-4-mini 5-4-nano"},
	{"gpt-", 128_000, "4 5-1-chat 5-3-codex-spark"},
	{"grok-", 2_000_000, "4-fast"},
	{"grok-", 1_000_000, "4-20 4-3"},
	{"grok-", 500_000, "4-7 4-6 4-5 build-latest"},
	{"grok-", 256_000, "4 build code-fast"},
	{"", 256_000, "gemma-4 gemma4 glm-5-2:free"},
	{"", 200_000, "claude grok-composer"},
	{"", 131_072, "grok"},
	{"", 8_192, "grok-2-vision"},
}

// longestMatch returns the window for a lower-case ID, or 0.
func longestMatch(bands []band, id string) (tokens int) {
	longest := 0
	for _, b := range bands {
		if !strings.Contains(id, b.prefix) {
			continue
		}
		for part := range strings.FieldsSeq(b.parts) {
			if key := b.prefix + part; len(key) > longest && strings.Contains(id, key) {
				longest, tokens = len(key), b.tokens
			}
		}
	}
	return tokens
}

func familyWindow(model string) int {
	return longestMatch(familyBands, strings.ReplaceAll(strings.ToLower(model), ".", "-"))
}

var borrowsFamily = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[./])(?:anthropic|openai|xai)\.([a-z0-9][a-z0-9.:-]*)$`)
})

// bedrockWindow returns what Hermes's tables give a Bedrock ID, or 0.
func bedrockWindow(model string) int {
	id := strings.ToLower(model)
	if tokens := longestMatch(bedrockBands, id); tokens > 0 {
		return tokens
	}
	if match := borrowsFamily().FindStringSubmatch(id); match != nil {
		return familyWindow(match[1])
	}
	return 0
}
