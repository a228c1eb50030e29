package pinning_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/lastgood"
	"github.com/ctxd-project/ctxd/profiles/pinning"
	"github.com/ctxd-project/ctxd/profiles/settings"
	"github.com/ctxd-project/ctxd/resolver"
)

// interpreter reads texts as a Hermes config, under an administrator's file.
func interpreter(t *testing.T, admin string) func(string) (*settings.Config, error) {
	dir := t.TempDir()
	rig.Must(t, os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(admin), 0o600))
	env := profiles.Env{UserHome: dir, Getenv: func(name string) string { return map[string]string{"HERMES_MANAGED_DIR": dir}[name] }}
	reader := settings.NewReader(settings.Hermes, filepath.Join(dir, "user", "config.yaml"), env)
	reader.Refresh(&lastgood.Pass{Watch: lastgood.Unwatched{}, Now: time.Now()})
	return reader.Preview
}

// editorOf returns an editor for the route that text configures.
func editorOf(t *testing.T, text, admin string) pinning.Editor {
	interpret := interpreter(t, admin)
	config, err := interpret(text)
	rig.Must(t, err)
	return pinning.Editor{Route: config.Route, Interpret: interpret}
}

func TestPinGoesWhereItWins(t *testing.T) {
	const (
		xai = "model: {default: m, provider: xai}\n"
		box = "model: {default: m, provider: box}\nproviders:\n  box:\n    url: http://box/v1\n"
	)
	// «old|new» marks what the pin changes.
	for name, marked := range map[string]string{
		"an override":             xai + "«|model_overrides:\n  xai:\n    m:\n      context_window: 99000\n»",
		"the section in use":      xai + "model_overrides:\n  xai-oauth:\n    M:\n      vision: yes\n«|      context_window: 99000\n»",
		"Hermes's name of OpenAI": "model: {default: m, provider: openai-api}\nmodel_overrides: {«|openai-api: {m: {context_window: 99000}}, »a: {}}",
		"the global pin":          "model: {default: m, provider: xai, context_length: «70_000|99000»}",
		"a misspelled one":        "model:\n  default: m\n  context_length: «256K|99000» # mine\n",
		"an unknown provider":     "model:\n  default: m\n«|  context_length: 99000\n»",
		"the short form":          "model: m\n«|context_length: 99000\n»",
		"a model's and its rival": box + "    models: [{id: m, context_length: «70000|99000»}]\nmodel_overrides: {custom: {m: {context_window: «1|99000»}}}",
		"above an endpoint's":     box + "    context_length: 70000\n«|    models:\n      m:\n        context_length: 99000\n»",
		"a list of bare IDs":      strings.Replace(box, "{", "{«|context_length: 99000, »", 1) + "    context_length: 70000\n    models: [m]\n",
		"a named endpoint":        box + "«|    models:\n      m:\n        context_length: 99000\n»model_overrides: {'custom:box': {m: {context_window: 1}}}",
		"its list of bare IDs":    box + "    models: [m]\n«|model_overrides:\n  custom:\n    m:\n      context_window: 99000\n»",
		"an alias we lack":        "model:\n  default: m\n  provider: hf\n«|  context_length: 99000\n»",
		"Hermes's name of Kimi":   "model: {default: m, provider: moonshot}\nmodel_overrides: {«|kimi-coding: {m: {context_window: 99000}}, »a: {}}",
		"Ollama's limit":          "model: {default: m, context_length: «80000|99000», ollama_num_ctx: «70000|99000»}",
	} {
		var before, want string
		for part := range strings.SplitSeq(marked, "»") {
			same, change, _ := strings.Cut(part, "«")
			old, written, _ := strings.Cut(change, "|")
			before, want = before+same+old, want+same+written
		}
		editor := editorOf(t, before, "")
		file, err := editor.Pin(pinning.File{Data: []byte(before)}, 99000)
		if err != nil || string(file.Data) != want {
			t.Errorf("%s: got %q (%v), want %q", name, file.Data, err, want)
		}
		if back, err := editor.Unpin(file); err != nil || string(back) != before {
			t.Errorf("%s: undone to %q (%v)", name, back, err)
		}
	}
}

func TestPinYieldsToTheAdministrator(t *testing.T) {
	_, err := editorOf(t, "model: m", "model: {context_length: 70000}").Pin(pinning.File{Data: []byte("model: m")}, 99000)
	if err == nil || !strings.Contains(err.Error(), "administrator") {
		t.Errorf("got %v", err)
	}
}

func TestUnpinTakesAValueChangedByHandAsTheUsers(t *testing.T) {
	const before = "model:\n  default: m\n  context_length: 70000\n"
	editor := editorOf(t, before, "")
	file, err := editor.Pin(pinning.File{Data: []byte(before)}, 99000)
	rig.Must(t, err)
	file.Data = []byte(strings.Replace(before, "70000", "80000", 1))
	if file.Data, err = editor.Unpin(file); err != nil || string(file.Data) != "model:\n  default: m\n" {
		t.Errorf("got %q (%v)", file.Data, err)
	}
	if _, err := editor.Unpin(file); !errors.Is(err, pinning.ErrNoPin) {
		t.Errorf("with no pin left: %v", err)
	}
}

func TestUnpinRemovesAFileThatPinMade(t *testing.T) {
	editor := pinning.Editor{Route: resolver.Route{Provider: "xai", Model: "m"}.Canonical(""), Interpret: interpreter(t, "")}
	for _, before := range [][]byte{nil, {}} {
		file, err := editor.Pin(pinning.File{Data: before}, 99000)
		rig.Must(t, err)
		if back, err := editor.Unpin(file); err != nil || len(back) > 0 || (back == nil) != (before == nil) {
			t.Errorf("%#v was undone to %#v (%v)", before, back, err)
		}
	}
}

func TestDiffShowsWhereButNoKey(t *testing.T) {
	const text = "a: |\r\n  say SECRET, 'SECRET\r\nb: [--auth, SECRET] # old: SECRET\r\n" +
		`model: {"default":"m", "PAT":"a\" SECRET", url: http://u:SECRET@h, context_length: 1}` + "\r\n# SECRET\r\nc: SECRET SECRET"
	const want = `--- f
+++ f
@@ -1,6 +1,6 @@
 a: …
   …
 b: […] # …
-model: {"default":"m", "PAT":…, url: …, context_length: 1}
+model: {"default":"m", "PAT":…, url: …, context_length: 2}
 # …
 c: …
`
	if got := pinning.Diff("f", []byte(text), []byte(strings.Replace(text, "1}", "2}", 1))); got != want {
		t.Error(got)
	}
}
