package own_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/lastgood"
	"github.com/ctxd-project/ctxd/profiles/own"
	"github.com/ctxd-project/ctxd/resolver"
)

func read(t *testing.T, text string) *own.Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	rig.Must(t, os.WriteFile(path, []byte(text), 0o600))
	file := own.Open(path, profiles.Env{UserHome: "/home/u", Getenv: func(name string) string { return map[string]string{"D": "/d"}[name] }})
	config := file.Read(lastgood.Unwatched{})
	if file.Read(lastgood.Unwatched{}) != config {
		t.Error("an unchanged file gave a new config")
	}
	return config
}

func TestSettings(t *testing.T) {
	c := read(t, "homes: [~/a, $D/b/, '${D}']\noffline: 'yes'\ncatalog_url: http://c/api.json\naws: {instance_metadata: on}\nformat: '{model} '\n")
	if !slices.Equal(c.Homes, []string{"/home/u/a", "/d/b", "/d"}) || !c.Offline || c.CatalogURL != "http://c/api.json" ||
		!c.InstanceMetadata || c.Format != "{model} " || len(c.Notes) > 0 {
		t.Errorf("got %+v %v", c, c.Notes)
	}
	if c := read(t, ""); c.Offline || c.InstanceMetadata || len(c.Homes)+len(c.Notes) > 0 {
		t.Errorf("the defaults: %+v", c)
	}
}

func TestMistakesAreNotedAndSendNothing(t *testing.T) {
	c := read(t, "offline: ture\naws: {instance_metadata: sure}\nhomes: [here, $UNSET/x]\nformt: x\ncompression: {threshold: 80}\n")
	rig.Contains(t, fmt.Sprint(c.Notes), ":1: offline", ":2: aws.instance_metadata", ":3: homes.0", ":3: homes.1", ":4: formt", ":5: compression.threshold")
	if !c.Offline || c.InstanceMetadata || len(c.Homes) > 0 {
		t.Errorf("got %+v", c)
	}
	if !read(t, "offline: true\n\tbroken").Offline {
		t.Error("a file that cannot be read turned the network on")
	}
}

func TestPinsServeAnyClientInAnySpelling(t *testing.T) {
	for config, asked := range map[string]resolver.Route{
		"model: {context_length: 256K}":                                 {Provider: "openai-codex", Model: "m"},
		"model: {default: m, provider: claude, context_length: 0.256M}": {Provider: "anthropic", Model: "m", BaseURL: "http://proxy"},
		"model_overrides: {AWS: {M: {context_length: '256,000'}}}":      {Provider: "bedrock", Model: "m"},
		"model_overrides: {openai: {m: 256k}}":                          {Provider: "openai-api", Model: "m"},
		"model_overrides: {auto: {m: {context_window: 0256000}}}":       {Model: "m"},
		"model_overrides: {_default: {context_window: 256_000}}":        {Provider: "bedrock", Model: "m"},
	} {
		c, route := read(t, config), asked.Canonical("")
		w := resolver.Resolve(resolver.Facts{Route: route, Pins: c.Rules.Pins(route)}).Window
		if w.Tokens != 256_000 || w.Source != resolver.Pinned || len(c.Notes) > 0 {
			t.Errorf("%s: got %+v %v", config, w, c.Notes)
		}
	}
}

func TestTriggerIsPlain(t *testing.T) {
	for keys, want := range map[string]int{
		"":                                      0,
		"threshold: 0.29":                       29_000,
		"threshold: 40%":                        40_000,
		"threshold_tokens: 90K":                 90_000,
		"threshold: 0.5, threshold_tokens: 90K": 50_000,
		"threshold: 1, model_thresholds: {m: .1}": 10_000,
		"threshold: 0.5, enabled: false":          0,
	} {
		if got := read(t, "compression: {"+keys+"}").Rules.Trigger(resolver.Route{Model: "m"}, 100_000, nil); got.Tokens != want || got.Automatic {
			t.Errorf("%s: got %+v, want %d", keys, got, want)
		}
	}
}
