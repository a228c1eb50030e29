package hermes_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/resolver"
)

func pinned(p *profiles.Profile, asked string) int {
	if w := resolve(p, route(asked)).Window; w.Source == resolver.Pinned {
		return w.Tokens
	}
	return 0
}

func TestPrecedence(t *testing.T) {
	const config = `model: {default: m, base_url: "http://box/v1", context_length: %d}
providers:
  late: {url: "HTTP://BOX:80/v1/", models: [other, {id: m, context_length: %d}]}
custom_providers:
- {name: early, base_url: "http://box/v1", context_length: %d}
model_overrides: {custom: {M: {context_window: %d}}}
`
	values := []any{100_001, 100_002, 100_003, 100_004}
	for i, want := range values {
		if got := pinned(read(t, fmt.Sprintf(config, values...)), ""); got != want {
			t.Errorf("with %v: got %d", values, got)
		}
		values[i] = 0
	}
}

func TestScope(t *testing.T) {
	const (
		global = "model: {default: m, context_length: 99000, "
		pin    = "{context_window: 99000}"
	)
	for _, c := range []struct {
		config, asked string
		applies       bool
	}{
		{global + "provider: bedrock}", "aws m https://bedrock-runtime.eu-west-1.amazonaws.com", true},
		{global + "provider: bedrock}", "- n", false},
		{global + "provider: bedrock}", "xai m", false},
		{global + "provider: xai}", "custom m https://api.x.ai/v1/", true},
		{global + "provider: xai}", "xai m http://proxy/v1", false},
		{global + "base_url: 'http://localhost:1/v1'}", "xai m http://LOCALHOST:1/v1/", true},
		{global + "base_url: 'http://localhost:1/v1'}", "- m http://127.0.0.1:1/v1", false},
		{global + "provider: auto}", "xai m", true},
		{"model: m\ncontext_length: 99000", "", true},
		{"model: {context_length: 99000}", "xai any", true},
		{"model: {default: anthropic/claude-x-4.6, provider: anthropic, context_length: 99000}", "- claude-x-4-6", true},
		{"model: {default: m, context_length: 200000, ollama_num_ctx: 99000}", "", true},
		{"model_overrides: {bedrock: {'a.b-1:0': " + pin + "}}", "aws A.B-1:0", true},
		{"model_overrides: {bedrock: {openai.x: " + pin + "}}", "bedrock us.openai.x", false},
		{"model_overrides: {Bedrock: {m: " + pin + "}}", "bedrock m", false},
		{"model_overrides: {google: {m: " + pin + "}}", "gemini m", true},
		{"model_overrides: {google: {m: " + pin + "}, gemini: {n: {}}}", "gemini m", false},
		{"model_overrides: {xai-oauth: {m: " + pin + "}}", "xai m", true},
		{"model_overrides: {openai: {m: " + pin + "}}", "openai-api m", true},
		{lab + "model_overrides: {'custom:lab': {m: " + pin + "}}", "lab m", false},
		{lab + "model_overrides: {lab: {m: {context_window: 1}}, custom: {m: " + pin + "}}", "lab m", true},
		{"model_overrides: {moonshot: {m: " + pin + "}}", "moonshot m", false},
		{"model_overrides: {kimi-for-coding: {m: " + pin + "}}", "moonshot m", true},
		{"model_overrides: {_default: " + pin + "}", "anthropic claude-opus-99", true},
		{"model_overrides: {_default: " + pin + "}", "anthropic claude-opus-4-6", false},
		{"model_overrides: {xai: {_default: " + pin + "}, _default: {context_window: 70000}}", "xai m", true},
		{"model_overrides: {_default: " + pin + "}", "bedrock m", false},
		{"model_overrides: {_default: " + pin + "}", "- m http://box/v1", false},
	} {
		if got := pinned(read(t, c.config), c.asked); (got == 99000) != c.applies || got != 0 && !c.applies {
			t.Errorf("%q asked %q: pinned %d", c.config, c.asked, got)
		}
	}
}

func TestValuesAsHermesReadsThem(t *testing.T) {
	for _, c := range []struct {
		value         string
		global, entry int
		advice        string // in the note wherever it is ignored
	}{
		{"200_000", 200000, 200000, ""},
		{"0200000", 65536, 65536, ""},
		{`" 200_000 "`, 200000, 0, "write 200000, with no quotes"},
		{"${N}", 200000, 0, "takes no variable"},
		{"200000.9", 200000, 0, "write 200000"},
		{"2e5", 200000, 0, "write 200000"},
		{"256K", 0, 0, "write 256000"},
		{"200,000", 0, 0, "write 200000"},
		{`"200000.0"`, 0, 0, "write 200000"},
		{"[1]", 0, 0, "whole number"},
		{"true", 0, 0, "will not start"},
		{"99999999999999999999", 0, 0, "no window is that large"},
		{"0", 0, 0, ""},
		{"-5", 0, 0, ""},
		{"off", 0, 0, ""},
		{"null", 0, 0, ""},
	} {
		for config, want := range map[string]int{
			"model:\n  default: m\n  context_length: ":                           c.global,
			"providers:\n a:\n  context_length: %s\n  url: http://a/v1\nother: ": c.entry,
		} {
			p := newMachine(t, "config.yaml", strings.Replace(config, "%s", c.value, 1)+c.value, ".env", "N=200000").profile()
			if got := pinned(p, "- m http://a/v1"); got != want {
				t.Errorf("%s in %q: pinned %d, want %d", c.value, config, got, want)
			}
			if want == 0 && c.advice != "" {
				rig.Contains(t, notes(p), "pin_ignored", "config.yaml:3: ", c.advice)
			} else if strings.Contains(notes(p), "pin_ignored") {
				t.Errorf("%s: %s", c.value, notes(p))
			}
		}
	}
}

func TestSlipsAreNoted(t *testing.T) {
	for config, want := range map[string]string{
		"model: {default: m, provider: xai, context_length: 256K}":       "ctxd pin 256000 --home ",
		"model: {context_window: 99000}":                                 "which reads model.context_length",
		"model: {context_length: 0200000}":                               "octal, as 65536: write 200000",
		"model: {default: m, context_length: 32000}":                     "below 64,000",
		"model_overrides: {xai: {m: 99000}}":                             "which reads model_overrides.xai.m.context_window",
		"model_overrides: {xai: {m: {context_length: 99000}}}":           "which reads model_overrides.xai.m.context_window",
		"model_overrides: {m: {context_window: 99000}}":                  "PROVIDER.MODEL",
		"model_overrides: {aws: {m: {context_window: 99000}}}":           "looks under model_overrides.bedrock",
		"model_overrides: {bedrock: {_default: {context_window: 9000}}}": "on Bedrock",
		"custom_providers: [{url: 'http://a', context_length: 99000}]":   "needs a name",
		"model: {provider: 'custom:gone'}":                               "names no entry",
		"compression: {threshold: half}":                                 "fraction",
		"compression: {model_thresholds: {m: '0.8'}}":                    "no quotes",
	} {
		rig.Contains(t, notes(read(t, config)), "config.yaml:1: ", want)
	}
	if p := read(t, "model: {default: m, provider: lmstudio, context_length: 32000}"); len(p.Notes) > 0 {
		t.Errorf("LM Studio may go below the minimum: %s", notes(p))
	}
}

func TestTheAdministratorWinsLeafByLeaf(t *testing.T) {
	p := newMachine(t,
		"config.yaml", "model: m\ncontext_length: 70000\nmodel_overrides: {xai: {n: {context_window: 80000}}}",
		"../etc/config.yaml", "model_overrides:\nmodel:\n  context_length: 99000").profile()
	rig.Contains(t, resolve(p, route("")).Window.Detail, "etc/config.yaml:3")
	if p.Route.Model != "m" || pinned(p, "") != 99000 || pinned(p, "xai n") != 80000 {
		t.Errorf("got %+v", p)
	}
}

func TestOnlyConfirmedCacheRowsAreDetected(t *testing.T) {
	p := newMachine(t, "context_length_cache.yaml", fmt.Sprintf(`context_lengths:
  a@%[1]s: 300000
  b@x:0@%[1]s/: 300000
  "c@bedrock:": 300000
  unconfirmed@%[1]s: 300000
  differs@%[1]s: 300000
bedrock_confirmed_v1:
  a@%[1]s: 300000
  b@x:0@%[1]s/: 300000
  "c@bedrock:": 300000
  differs@%[1]s: 400000
`, virginia)).profile()
	for model, detected := range map[string]bool{"a": true, "b@x:0": true, "c": true, "unconfirmed": false, "differs": false} {
		if w := resolve(p, route("bedrock "+model)).Window; (w.Source == resolver.Detected && w.Tokens == 300000) != detected {
			t.Errorf("%s: %+v", model, w)
		}
	}
}
