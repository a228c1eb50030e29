package resolver_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ctxd-project/ctxd/resolver"
)

func route(provider, model, baseURL string) resolver.Route {
	return resolver.Route{Provider: provider, Model: model, BaseURL: baseURL}.Canonical("")
}

func TestCanonical(t *testing.T) {
	const runtime, mantle = "https://bedrock-runtime.eu-west-1.amazonaws.com", "https://bedrock-mantle.eu-west-1.api.aws"
	for _, c := range []struct{ provider, model, url, wantProvider, wantURL string }{
		{" AWS-Bedrock ", "us.openai.gpt-6.1-terra", "", "bedrock", runtime},
		{"bedrock", "openai.gpt-6.1-terra", "", "bedrock", mantle + "/openai/v1"},
		{"bedrock", "anthropic.claude-mythos-5", "", "bedrock", mantle + "/anthropic"},
		{"bedrock", "openai.gpt-oss-120b-1:0", "", "bedrock", runtime},
		{"", "bedrock_mantle/qwen.qwen3-32b", "", "bedrock", mantle + "/v1"},
		{"", "arn:aws-cn:bedrock:cn-north-1:1:provisioned-model/x", "", "bedrock", "https://bedrock-runtime.cn-north-1.amazonaws.com.cn"},
		{"", "arn:aws:bedrock:example.com/:1:provisioned-model/x", "", "bedrock", "https://bedrock-runtime.us-east-1.amazonaws.com"},
		{"auto", "m", "HTTPS://API.X.AI:443/v1/", "xai", "https://api.x.ai/v1"},
		{"", "m", "https://opencode.ai/zen/go/v1", "opencode-go", "https://opencode.ai/zen/go/v1"},
		{"", "m", "https://api.x.ai.example.com/v1", "custom", "https://api.x.ai.example.com/v1"},
		{"", "claude-opus-5", "localhost:1234/v1", "custom", "http://localhost:1234/v1"},
		{"", "claude-opus-5", "", "anthropic", "https://api.anthropic.com"},
		{"openai-api", "gpt-5.5", "", "openai", "https://api.openai.com/v1"},
		{"ollama", "qwen3:8b", "", "custom", "http://127.0.0.1:11434/v1"},
		{"", "gpt-oss-120b", "", "", ""},
		{"", "anthropic/claude-opus-5", "", "", ""},
	} {
		got := resolver.Route{Home: "/h", Provider: c.provider, Model: " " + c.model, BaseURL: c.url}.Canonical("eu-west-1")
		if want := (resolver.Route{Home: "/h", Provider: c.wantProvider, Model: c.model, BaseURL: c.wantURL}); got != want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestNormalizeURL(t *testing.T) {
	for raw, want := range map[string]string{
		" http://Example.COM:80/V1//#top ":              "http://example.com/V1",
		"http://example.com:443":                        "http://example.com:443",
		"http://[::1]:8080/v1/":                         "http://[::1]:8080/v1",
		"example.com/v1":                                "https://example.com/v1",
		"https://example.com/ai/run/@cf/meta":           "https://example.com/ai/run/@cf/meta",
		"https://example.com/x@api.openai.com/v1":       "https://example.com/x@api.openai.com/v1",
		"https://me:SECRET@example.com/v1":              "https://example.com/v1",
		"me:SECRET@example.com/v1":                      "https://example.com/v1",
		"https://me:SE/C#R?E%T@example.com/v1":          "https://example.com/v1",
		"https://me:123/SECRET@example.com/v1":          "invalid://url",
		"https://exa mple.com/?key=SECRET":              "invalid://url",
		"https://example.com/?k=SECRET&api-version=1":   "https://example.com?api-version=1&k=REDACTED",
		"https://example.com/v1?SECRET":                 "https://example.com/v1",
		"https://example.com/sk-SECRET-SECRET-12345/v1": "https://example.com/REDACTED/v1",
	} {
		if got := resolver.NormalizeURL(raw); got != want {
			t.Errorf("NormalizeURL(%q) = %q, want %q", raw, got, want)
		}
	}
}

func TestSpellingsOfOneURLAreOneKey(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spelling := rapid.StringMatching(` ?(https|HTTPS)://([a-z]{1,5}:[!-~]{0,8}x@)?(gpu|GPU)\.example\.com(:443)?/v1/{0,2}(#[a-z]*)? ?`).Draw(t, "url")
		// Unless its password breaks it past repair, in which case none of it may show.
		if got := resolver.NormalizeURL(spelling); got != "https://gpu.example.com/v1" && got != "invalid://url" {
			t.Fatalf("got %q", got)
		}
	})
}

func FuzzCanonical(f *testing.F) {
	f.Add("auto", "us.amazon.nova-pro-v1:0:24k", "https://me:pw@Example.com:443/v1/?key=1#x")
	f.Add("", "arn:aws:bedrock:us-east-1:1:inference-profile/us.openai.gpt-6", "")
	f.Add("Ollama", "hf.co/Qwen/Qwen3-8B:Q4_K_M", "[::1]:11434")
	f.Fuzz(func(t *testing.T, provider, model, baseURL string) {
		once := route(provider, model, baseURL)
		if twice := once.Canonical("eu-west-1"); twice != once {
			t.Errorf("not idempotent: %+v, then %+v", once, twice)
		}
		if w := resolver.Resolve(resolver.Facts{Route: once}).Window; w.Tokens <= 0 || w.Source == resolver.Pinned || w.Source == resolver.Detected {
			t.Errorf("%+v alone gave %+v", once, w)
		}
	})
}

func TestFlags(t *testing.T) {
	r := route("openai", "gpt-5.5", "")
	if got, want := r.Flags(), []string{"--provider", "openai-api", "--model", "gpt-5.5"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	r.Home = "/h"
	if got, want := strings.Join(r.Flags(), " "), "--home /h --provider openai-api --model gpt-5.5 --base-url "+r.BaseURL; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestShellsReadACommandBackAsItsWords(t *testing.T) {
	words := []string{"plain-1.0", "", "two words", "opus[1m]", "it's", `back\`, `\'`, "$HOME `id` *", "~", "=ls", "%self", "a\nb", "模型"}
	for _, shell := range []string{"sh", "bash", "zsh", "fish"} {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil {
				t.Skip(err)
			}
			cmd := exec.Command(shell, "-c", resolver.Command(append([]string{"printf", "%s|"}, words...)...))
			cmd.Env = []string{"HOME=" + t.TempDir(), "PATH=/usr/bin:/bin", "LANG=C.UTF-8"}
			out, err := cmd.Output()
			if want := strings.Join(words, "|") + "|"; err != nil || string(out) != want {
				t.Errorf("got %q, %v; want %q", out, err, want)
			}
		})
	}
}

func TestByteLimit(t *testing.T) {
	for r, want := range map[resolver.Route]int64{
		route("anthropic", "claude-opus-5", ""):                         32_000_000,
		route("anthropic", "claude-opus-5", "http://localhost:4000"):    32_000_000,
		route("anthropic", "glm-5", "https://api.z.ai/api/anthropic"):   0,
		route("bedrock", "us.anthropic.claude-opus-5", ""):              25_000_000,
		route("bedrock", "google.gemma-4-e2b", ""):                      3_500_000,
		route("bedrock", "openai.gpt-5.5", ""):                          0,
		route("vertex", "claude-opus-5@default", ""):                    30_000_000,
		route("custom", "claude-opus-5", "https://llm.example.com/v1/"): 0,
	} {
		if got, who := resolver.ByteLimit(r); got != want || (who == "") != (want == 0) {
			t.Errorf("%+v: got %d from %q, want %d", r, got, who, want)
		}
	}
}
