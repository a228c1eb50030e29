package codex

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/resolver"
)

func TestWindowAndTrigger(t *testing.T) {
	for _, test := range []struct {
		model, config   string
		window, trigger int
		basis           resolver.Basis
	}{
		{"gpt-5.5", "", 258_400, 244_800, resolver.Deliberate},
		{"openai/gpt-6.1-terra-preview", "", 475_000, 450_000, resolver.Deliberate},
		{"qwen3", "", 258_400, 244_800, resolver.Guessed},
		{"learned-later", "", 258_400, 244_800, resolver.Deliberate},
		{"qwen3", "model_context_window = 32_768", 31_129, 29_491, resolver.UserSet},
		{"qwen3", "model_context_window = 1000000", 258_400, 244_800, resolver.Guessed},
		{"gpt-5.5", "model_context_window = 1000000", 258_400, 244_800, resolver.Deliberate},
		{"gpt-6.1-terra", "model_context_window = 1000000", 828_400, 784_800, resolver.UserSet},
		{"gpt-5.5", "model_auto_compact_token_limit = 100000", 258_400, 100_000, resolver.Deliberate},
		{"gpt-5.5", "model_auto_compact_token_limit = 900000", 258_400, 244_800, resolver.Deliberate},
		{"gpt-5.5", "profile = 'a'\r\n[profiles.a]\r\nmodel_auto_compact_token_limit = 90000", 258_400, 90_000, resolver.Deliberate},
	} {
		h, c, path := start(t)
		c.Model, c.Window = test.model, test.window
		h.Write(path, firstTurn(c))
		h.Write(configName, test.config)
		h.Write("models_cache.json", `{"models":[{"slug":"learned-later"}]}`)
		if j := h.Judge(id); j.Belief.Tokens != test.window || j.Belief.Basis != test.basis || j.Trigger.Tokens != test.trigger {
			t.Errorf("%+v: got %+v", test, j)
		}
	}
}

func TestATrustedProjectsConfigApplies(t *testing.T) {
	h, c, path := start(t)
	root := t.TempDir()
	c.Cwd, c.Window = filepath.Join(root, "src"), 190_000
	h.Write(filepath.Join(root, ".git"), "")
	h.Write(path, firstTurn(c))
	trust := func(dir, level string) string { return fmt.Sprintf("[projects.%q]\ntrust_level = %q\n", dir, level) }
	for _, step := range []struct {
		path, text string
		trigger    int
		basis      resolver.Basis
	}{
		{filepath.Join(root, homeName, configName), "model_context_window = 200000\nmodel_auto_compact_token_limit = 90000", 180_000, resolver.Deliberate},
		{configName, "model_auto_compact_token_limit = 50000\n" + trust(root, "trusted"), 90_000, resolver.UserSet},
		{filepath.Join(c.Cwd, homeName, configName), "model_auto_compact_token_limit = 70000", 70_000, resolver.UserSet},
		{configName, trust(root, "trusted") + trust(c.Cwd, "untrusted"), 90_000, resolver.UserSet},
	} {
		h.Write(step.path, step.text)
		if j := h.Judge(id); j.Trigger.Tokens != step.trigger || j.Belief.Basis != step.basis {
			t.Errorf("after %s: %+v", step.text, j)
		}
	}
}

func TestASwitchDropsTheOldModelsWindow(t *testing.T) {
	h, c, path := start(t)
	h.Write(path, firstTurn(c))
	h.Session(id)
	h.Append(path, c.Event("thread_settings_applied", object{"thread_settings": object{"model": "gpt-6.1-terra"}}))
	for _, j := range []resolver.Belief{h.Judge(id).Belief, h.Reopen().Judge(id).Belief} {
		if j.Tokens != 475_000 {
			t.Errorf("%+v", j)
		}
	}
}

func TestRoutesAndAccess(t *testing.T) {
	h, c, path := start(t)
	h.Write(path, firstTurn(c))
	if got := h.Judge(id).Route.Provider; got != "openai" {
		t.Errorf("with an API key: %s", got)
	}
	h.Write("auth.json", `{"auth_mode":"chatgpt"}`)
	if got := h.Judge(id).Route.Provider; got != "openai-codex" {
		t.Errorf("with a ChatGPT login: %s", got)
	}

	h.Env["MY_KEY"] = "key"
	h.Write(configName, "model = 'qwen3'\nmodel_provider = 'mine'\n[model_providers.mine]\nbase_url = 'https://openrouter.ai/api/v1/'\nenv_key = 'MY_KEY'\n")
	p := h.Profile()
	if access := p.Rules.Access(p.Route); p.Route.Provider != "openrouter" || p.Route.Model != "qwen3" || !access.Configured || access.Key != "key" {
		t.Errorf("%+v has access %+v", p.Route, access)
	}
	if access := p.Rules.Access(resolver.Route{Provider: "mine", BaseURL: "https://other.example"}); access.Configured || access.Key != "" {
		t.Errorf("another host has access %+v", access)
	}
}

func TestABrokenConfigKeepsItsLastValues(t *testing.T) {
	h, c, path := start(t)
	h.Write(path, firstTurn(c))
	h.Write(configName, "\ufeffmodel_auto_compact_token_limit = 100000\n")
	h.Profile()
	for text, cause := range map[string]string{
		"\ntoken = secret\n":                  "config.toml:2: not valid TOML",
		"\nmodel_context_window = 'secret'\n": "config.toml:2: a value has the wrong type",
		"secret = 1\nsecret = 2\n":            "defined twice",
	} {
		h.Write(configName, text)
		notes := h.Profile().Notes
		if len(notes) != 1 || strings.Contains(notes[0].Message, "secret") || h.Judge(id).Trigger.Tokens != 100_000 {
			t.Fatalf("%q: notes %v, %+v", text, notes, h.Judge(id).Trigger)
		}
		rig.Contains(t, notes[0].Message, cause)
	}
}
