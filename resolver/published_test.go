package resolver_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/resolver"
	"github.com/ctxd-project/ctxd/resolver/catalog"
)

// brief spells a window as the tables here do: "400000/272000 table".
func brief(w resolver.Window) string {
	if w.InputTokens > 0 {
		return fmt.Sprintf("%d/%d %s", w.Tokens, w.InputTokens, w.Source)
	}
	return fmt.Sprintf("%d %s", w.Tokens, w.Source)
}

func parseCatalog(tb testing.TB, data string) []*catalog.Catalog {
	tb.Helper()
	c, err := catalog.Parse([]byte(data))
	rig.Must(tb, err)
	return []*catalog.Catalog{nil, c}
}

const longTail = `{
 "anthropic": {"models": {
  "claude-opus-5":     {"last_updated": "2026-01-01", "limit": {"context": 111000}},
  "claude-haiku-4-5":  {"last_updated": "2031-01-01", "limit": {"context": 333000}},
  "claude-saga-2":     {"limit": {"context": 444000}}}},
 "amazon-bedrock": {"models": {
  "zai.glm-5":         {"last_updated": "2031-01-01", "limit": {"context": 999000}},
  "us.acme.big-v1:0":  {"limit": {"context": 64000}}}},
 "openrouter": {"models": {
  "acme/big":          {"limit": {"context": 500000}},
  "acme/big:free":     {"limit": {"context": 32000}}}},
 "lmstudio": {"api": "http://127.0.0.1:1234/v1", "models": {"openai/gpt-oss-20b": {"limit": {"context": 77000}}}},
 "smallcloud": {"api": "https://api.smallcloud.example/v1", "models": {"Qwen/Qwen3-32B": {"limit": {"context": 40960}}}}
}`

func TestPublishedWindows(t *testing.T) {
	catalogs := parseCatalog(t, longTail)
	for _, c := range [][4]string{
		// A row for exactly this provider and model.
		{"", "claude-sonnet-4-6[1m]", "", "1000000 table"},
		{"openai", "GPT-5.5", "", "1050000/922000 table"},
		{"custom", "gpt-5.4-mini", "https://api.openai.com/v1", "400000/272000 table"},
		{"gemini", "models/gemini-2.5-pro", "", "1048576 table"},
		{"anthropic", "glm-4.7", "https://api.z.ai/api/anthropic", "204800 table"},
		{"openrouter", "acme/big:nitro", "", "500000 table"},
		{"openrouter", "acme/big:free", "", "32000 table"},
		{"smallcloud", "qwen/qwen3-32b", "", "40960 table"},
		{"custom", "Qwen/Qwen3-32B", "https://api.smallcloud.example/v1/", "40960 table"},
		// Of two rows, the newer.
		{"anthropic", "claude-opus-5", "", "1000000 table"},
		{"anthropic", "claude-haiku-4-5", "", "333000 table"},
		{"anthropic", "claude-saga-2", "", "444000 table"},
		// Subscriptions have rows and families of their own.
		{"chatgpt", "gpt-5.5", "", "272000 table"},
		{"openai-codex", "gpt-7-astra", "", "272000 family"},
		{"openai-codex", "gpt-4.1", "", "1047576 family"},
		{"github-copilot", "claude-opus-4-6", "", "200000/168000 table"},
		{"copilot", "claude-opus-5", "", "200000/168000 family"},
		// The vendor's figure is only borrowed when someone else serves the model.
		{"anthropic", "claude-opus-5", "https://gateway.example.com", "1000000 family"},
		{"openrouter", "anthropic/claude-opus-4.5", "", "200000 family"},
		{"vertex", "claude-sonnet-4-5@20250929", "", "200000 family"},
		{"lmstudio", "openai/gpt-oss-20b", "", "131072 family"},
		{"ollama", "qwen3-coder:30b", "", "262144 family"},
		{"custom", "us.meta.llama3-8b-instruct-v1:0", "http://localhost:4000", "8000 family"},
		{"anthropic", "claude-saga-3", "", "444000 family"},
		{"custom", "not-claude-opus-5", "", "256000 fallback"},
		// Bedrock.
		{"", "us.openai.gpt-6.1-terra", "", "1050000 table"},
		{"custom", "minimax.minimax-m2", "https://vpce-1.bedrock-runtime.us-east-1.vpce.amazonaws.com", "196608 table"},
		{"bedrock", "zai.glm-5", "", "200000 table"},
		{"bedrock", "eu.acme.big-v1:0", "", "64000 table"},
		{"bedrock", "amazon.nova-pro-v1:0:24k", "", "24000 table"},
		{"bedrock", "amazon.nova-pro-v1:0:1000k", "", "300000 table"},
		{"bedrock", "amazon.titan-text-express-v1:0:8k", "", "8000 table"},
		{"bedrock", "global.openai.gpt-7-terra", "", "1050000 family"},
		{"bedrock", "openai.gpt-oss-200b-1:0", "", "128000 fallback"},
		{"bedrock", "openai.claude-opus-5", "", "128000 fallback"},
		{"bedrock", "zai.glm-5.9", "", "128000 fallback"},
		{"bedrock", "google.gemini-2.5-pro", "", "128000 fallback"},
	} {
		if got := brief(resolver.Resolve(resolver.Facts{Route: route(c[0], c[1], c[2]), Catalogs: catalogs}).Window); got != c[3] {
			t.Errorf("%q: got %s", c, got)
		}
	}
}

func TestOpaqueARNTakesItsSmallestBaseModel(t *testing.T) {
	r := route("bedrock", "arn:aws:bedrock:us-east-1:123456789012:prompt-router/r1", "")
	for models, want := range map[string]string{
		"": "128000 fallback",
		"arn:aws:bedrock:us-east-1::foundation-model/anthropic.claude-opus-5": "1000000 table",
		"anthropic.claude-opus-5 amazon.nova-pro-v1:0 xai.grok-4.6":           "300000 table",
		"anthropic.claude-opus-5 acme.unknown":                                "128000 fallback",
	} {
		learned := resolver.Learned{}.WithBaseModels(strings.Fields(models))
		if got := brief(resolver.Resolve(resolver.Facts{Route: r, Learned: learned}).Window); got != want {
			t.Errorf("%q: got %s, want %s", models, got, want)
		}
	}
}

func sharedRows(t *testing.T, name string) [][]string {
	t.Helper()
	file, err := os.Open(rig.Shared(t, name))
	rig.Must(t, err)
	defer file.Close()
	reader := csv.NewReader(file)
	reader.Comma = '\t'
	rows, err := reader.ReadAll()
	rig.Must(t, err)
	return rows[1:]
}

func sharedCatalog(tb testing.TB) []*catalog.Catalog {
	tb.Helper()
	data, err := os.ReadFile(rig.Shared(tb, "models-dev/api.json"))
	rig.Must(tb, err)
	return parseCatalog(tb, string(data))
}

func TestEveryCardUnderEveryIDForm(t *testing.T) {
	catalogs := sharedCatalog(t)
	for _, row := range sharedRows(t, "bedrock-cards.tsv") {
		id, mantleID := row[0], row[7]
		tokens, err := strconv.Atoi(row[1])
		rig.Must(t, err)
		if enforced, err := strconv.Atoi(row[11]); err == nil {
			tokens = min(tokens, enforced)
		}
		forms := []string{
			id, "us-gov." + id, "global." + id, "mx." + id, "bedrock/converse/eu." + id, strings.ToUpper(id),
			"arn:aws:bedrock:us-east-1::foundation-model/" + id,
			"arn:aws-eusc:bedrock:eusc-de-east-1:123456789012:inference-profile/eu." + id,
		}
		if mantleID != "-" {
			forms = append(forms, mantleID, "bedrock_mantle/"+mantleID)
		}
		for _, form := range forms {
			got := brief(resolver.Resolve(resolver.Facts{Route: route("", form, ""), Catalogs: catalogs}).Window)
			if want := fmt.Sprint(tokens, " table"); got != want {
				t.Errorf("%s: got %s, want %s", form, got, want)
			}
		}
	}
}

func TestSharedIDs(t *testing.T) {
	for _, catalogs := range [][]*catalog.Catalog{nil, sharedCatalog(t)} {
		for _, row := range sharedRows(t, "bedrock-ids.tsv") {
			got := brief(resolver.Resolve(resolver.Facts{Route: route(row[0], row[1], ""), Catalogs: catalogs}).Window)
			if want := row[2] + " " + row[3]; got != want {
				t.Errorf("%s with %d catalogues: got %s, want %s", row[1], len(catalogs), got, want)
			}
		}
	}
}

func BenchmarkResolve(b *testing.B) {
	catalogs := sharedCatalog(b)
	for name, r := range map[string]resolver.Route{
		"card":     route("bedrock", "us.openai.gpt-6.1-terra", ""),
		"table":    route("openrouter", "anthropic/claude-opus-4.5", ""),
		"family":   route("custom", "Qwen/Qwen4-32B-Instruct", "https://llm.example.com/v1"),
		"fallback": route("custom", "acme", "http://localhost:8080/v1"),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				resolver.Resolve(resolver.Facts{Route: r, Catalogs: catalogs})
			}
		})
	}
}
