package yamledit_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/profiles/yamldoc"
	"github.com/ctxd-project/ctxd/profiles/yamledit"
)

var enabledPath = []string{"plugins", "enabled"}

var listEdits = map[string]string{
	"":                                        "plugins:\n  enabled:\n    - ctxd\n",
	"model: x # mine":                         "model: x # mine\nplugins:\n  enabled:\n    - ctxd",
	"plugins:\n    disabled: [a]\nb: 1\n":     "plugins:\n    disabled: [a]\n    enabled:\n        - ctxd\nb: 1\n",
	"plugins:\n  enabled: [] # none\n":        "plugins:\n  enabled: [ctxd] # none\n",
	"plugins: {enabled: [a, 'b']}\n":          "plugins: {enabled: [ctxd, a, 'b']}\n",
	"plugins:\n  enabled:\n  - é # c\nb: 1\n": "plugins:\n  enabled:\n  - é # c\n  - ctxd\nb: 1\n",
	"plugins:\n  enabled:\n    -   a":         "plugins:\n  enabled:\n    -   a\n    -   ctxd",
}

func TestIncludeThenExcludeRestoresEveryByte(t *testing.T) {
	for before, after := range listEdits {
		for _, lineEnd := range []string{"\n", "\r\n"} {
			if strings.Contains(before, "\n") {
				before, after = strings.ReplaceAll(before, "\n", lineEnd), strings.ReplaceAll(after, "\n", lineEnd)
			}
			for _, text := range []string{before, after} {
				if got, err := yamledit.Include(text, enabledPath, "ctxd"); got != after || err != nil {
					t.Errorf("Include(%q) = %q, %v; want %q", text, got, err, after)
				}
				if got, err := yamledit.Exclude(text, enabledPath, "ctxd"); got != before || err != nil {
					t.Errorf("Exclude(%q) = %q, %v; want %q", text, got, err, before)
				}
			}
		}
	}
}

func TestExcludeFromTheEndOfAFlowList(t *testing.T) {
	const want = "plugins:\n  enabled: [a]\n"
	if got, err := yamledit.Exclude("plugins:\n  enabled: [a, \"ctxd\"]\n", enabledPath, "ctxd"); got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestIncludeRefusesWhatIsSharedOrNoList(t *testing.T) {
	for _, text := range []string{
		"plugins:\n  enabled: all\n",
		"mine: &m [a]\nplugins:\n  enabled: *m\n",
		"plugins:\n  enabled: &m [a]\nother: *m\n",
		"plugins: [",
	} {
		if got, err := yamledit.Include(text, enabledPath, "ctxd"); err == nil {
			t.Errorf("Include(%q) = %q", text, got)
		}
	}
}

func FuzzList(f *testing.F) {
	for before, after := range listEdits {
		f.Add(before)
		f.Add(after)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = yamledit.Exclude(text, enabledPath, "ctxd") // it may refuse, but not panic
		edited, err := yamledit.Include(text, enabledPath, "ctxd")
		if err != nil {
			return
		}
		doc, err := yamldoc.Parse("", []byte(edited))
		if err != nil || !slices.Contains(yamledit.Items(yamldoc.Load(doc).Get(enabledPath...)), "ctxd") {
			t.Fatalf("%q became %q (%v)", text, edited, err)
		}
	})
}
