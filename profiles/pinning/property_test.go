package pinning_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/ctxd-project/ctxd/profiles/pinning"
	"github.com/ctxd-project/ctxd/profiles/yamledit"
	"github.com/ctxd-project/ctxd/resolver"
)

// sections has, for each top-level key, ways in which people write it.
var sections = [][]string{
	{
		"",
		"model: us.acme.big-v1:0\nprovider: bedrock\n",
		"model:\n  default: us.acme.big-v1:0   # from the console\n  provider: bedrock\n",
		"model:\n  # context_length: 1\n  default: 'us.acme.big-v1:0'\n  provider: aws\n  context_length: 200_000 # ½ of the card\n",
		"model: {default: \"us.acme.big-v1:0\", provider: bedrock, context_length: \"256K\"}\n",
		"model:\n  default: qwen3:32b\n  base_url: http://box:8080/v1\n  context_length: ${WINDOW}\n",
	},
	{
		"",
		"model_overrides:\n",
		"model_overrides: {}   # none yet\n",
		"model_overrides: null\n",
		"model_overrides:\n  bedrock: {}\n",
		"model_overrides:\n  bedrock:\n    US.ACME.BIG-V1:0:\n      supports_vision: yes\n\n    # old\n    other: {context_window: 70000}\n",
		"model_overrides: {bedrock: {\"us.acme.big-v1:0\": {context_window: 3e5}},\n  xai: { }}\n",
		"model_overrides:\n  xai:\n    gpt-4.1: ~\n    _default:\n      context_window: 90000\n",
	},
	{
		"",
		"custom_providers:\n- name: box\n  base_url: http://box:8080/v1\n  context_length: 70000\n- name: other\n  base_url: http://other/v1\n",
		"providers:\n  box:\n    api: http://box:8080/v1/\n    models:\n      qwen3:32b:\n        context_length: 65536\n",
		"providers:\n  box:\n    api: http://box:8080/v1\n    context_length: 70000\n    models:\n      - id: qwen3:32b\n      - small\n",
	},
	{"", "personality: |\n  Be brief 🙂\n  # not a comment\n\n  model: none\n", "greeting: >-\n  folded\n  text\n"},
	{"", "base: &base\n  timeout: 30\nterminal:\n  <<: *base\n  env: [A, 'B: c']\n"},
	{"", "compression:\n  enabled: on\n  threshold: .6\n"},
}

func config(t *rapid.T) []byte {
	text := rapid.SampledFrom([]string{"", "---\n", "# Hermes ☤\n"}).Draw(t, "head")
	for _, choices := range rapid.Permutation(sections).Draw(t, "order") {
		text += rapid.SampledFrom(choices).Draw(t, "section") + rapid.SampledFrom([]string{"", "\n", "\n# ── more ──\n"}).Draw(t, "gap")
	}
	if rapid.Bool().Draw(t, "wide") {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "  ", "    "), "- ", "-   ")
	}
	if rapid.Bool().Draw(t, "no final newline") {
		text = strings.TrimRight(text, "\n")
	}
	if rapid.Bool().Draw(t, "CRLF") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	data, _ := rapid.SampledFrom([]encoding.Encoding{
		encoding.Nop, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	}).Draw(t, "encoding").NewEncoder().Bytes([]byte(text))
	return data
}

// leaves flattens a file by the YAML library alone, without the nulls and empty
// mappings that set nothing.
func leaves(t *rapid.T, data []byte) map[string]any {
	var root any
	if err := yaml.Unmarshal(data, &root); err != nil {
		t.Fatalf("%v in %q", err, data)
	}
	flat := map[string]any{}
	var walk func(string, any)
	walk = func(path string, node any) {
		switch node := node.(type) {
		case nil:
		case map[string]any:
			for key, child := range node {
				walk(path+"/"+key, child)
			}
		case []any:
			for i, child := range node {
				walk(fmt.Sprint(path, "/", i), child)
			}
		default:
			flat[path] = node
		}
	}
	walk("", root)
	return flat
}

func TestPinChangesOnlyThePinAndUnpinRestoresTheFile(t *testing.T) {
	interpret := interpreter(t, "")
	routes := []resolver.Route{
		{Provider: "bedrock", Model: "us.acme.big-v1:0"},
		{Provider: "bedrock", Model: "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/x"},
		{Provider: "xai", Model: "gpt-4.1"},
		{Model: "qwen3:32b", BaseURL: "http://box:8080/v1"},
	}
	rapid.Check(t, func(t *rapid.T) {
		original := config(t)
		file := pinning.File{Data: original}
		windows := func() map[resolver.Route]int {
			text, _, _ := yamledit.Decode(file.Data)
			c, err := interpret(text)
			if err != nil {
				t.Fatal(err)
			}
			all := map[resolver.Route]int{}
			for _, r := range routes {
				all[r] = resolver.Resolve(resolver.Facts{Route: r.Canonical(""), Pins: c.Pins(r.Canonical(""))}).Window.Tokens
			}
			return all
		}
		pinned := map[resolver.Route]bool{}
		for i, r := range rapid.SliceOfN(rapid.SampledFrom(routes), 1, 4).Draw(t, "pins") {
			tokens, before, wantWindows := 500_000+i, leaves(t, file.Data), windows()
			var err error
			if file, err = (pinning.Editor{Route: r.Canonical(""), Interpret: interpret}).Pin(file, tokens); err != nil {
				t.Fatal(err)
			}
			after := leaves(t, file.Data)
			for path, value := range after {
				if value == tokens {
					before[path] = tokens
				}
			}
			pinned[r], wantWindows[r] = true, tokens
			if diff := cmp.Diff(before, after) + cmp.Diff(wantWindows, windows()); diff != "" {
				t.Fatal(diff)
			}
		}
		for _, r := range rapid.Permutation(routes).Draw(t, "unpins") {
			var err error
			if pinned[r] {
				file.Data, err = pinning.Editor{Route: r.Canonical(""), Interpret: interpret}.Unpin(file)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if !bytes.Equal(file.Data, original) {
			t.Fatalf("%q was undone to %q", original, file.Data)
		}
	})
}
