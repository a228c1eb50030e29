package packaging

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func FuzzBlock(f *testing.F) {
	for _, text := range []string{"", "a", "a\n", "\ufeffa\r\nb\r\n", "a\r", "\n\n", "# >>> ctxd >>>\n"} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		text = append([]byte{}, text...)
		for _, d := range []dialect{shellDialect, tomlDialect} {
			added, err := d.with(text, "one\ntwo")
			if err != nil || bytes.Contains(text, []byte(blockStart)) {
				return
			}
			if again, err := d.with(added, "one\ntwo"); err != nil || !bytes.Equal(again, added) {
				t.Fatalf("%q then became %q (%v)", added, again, err)
			}
			if back, err := d.without(added); err != nil || back == nil || !bytes.Equal(back, text) {
				t.Fatalf("%q came back as %q (%v)", text, back, err)
			}
		}
	})
}

func TestBlockIsUpdatedAndRemovedWhereItStands(t *testing.T) {
	const text = "before\n\n# >>> ctxd >>>\nold\n# <<< ctxd <<<\nafter\n"
	if got, _ := shellDialect.with([]byte(text), "new"); string(got) != strings.Replace(text, "old", "new", 1) {
		t.Errorf("updated to %q", got)
	}
	if got, _ := shellDialect.without([]byte(text)); string(got) != "before\nafter\n" {
		t.Errorf("removed to %q", got)
	}
}

func TestBlockIsFoundAfterAnEditorAddsABOMAndCRLF(t *testing.T) {
	const text = bom + "# >>> ctxd >>>\r\nold\r\n# <<< ctxd <<<\r\nmine\r\n"
	if got, err := tomlDialect.with([]byte(text), "new"); string(got) != strings.Replace(text, "old", "new", 1) {
		t.Errorf("updated to %q (%v)", got, err)
	}
	if got, err := tomlDialect.without([]byte(text)); string(got) != bom+"mine\r\n" {
		t.Errorf("removed to %q (%v)", got, err)
	}
}

func TestDoubtfulFilesAreLeftAlone(t *testing.T) {
	for text, cause := range map[string]string{
		"# >>> ctxd >>>\nmine\n":            "has no",
		"mine\n# <<< ctxd <<<\n":            "line 2",
		"\xff\xfea\x00l\x00i\x00a\x00s\x00": "UTF-16",
	} {
		u := newWidgetUser(t, map[string]string{"rc": text})
		path := filepath.Join(u.UserHome, "rc")
		for _, err := range []error{u.addBlock(path, shellDialect, "x"), u.removeBlocks(shellDialect, path)} {
			if err == nil || !strings.Contains(err.Error(), cause) || u.files()["rc"] != text {
				t.Errorf("%q: got %v and %q", text, err, u.files()["rc"])
			}
		}
	}
}

func TestStepsAreReportedAndADryRunTakesNone(t *testing.T) {
	tree := fstest.MapFS{"plugin/a": {Data: []byte("a")}, "plugin/sub/b": {Data: []byte("b")}}
	u := newWidgetUser(t, map[string]string{"dir/a": "older", "dir/mine": "mine"})
	dir, before := filepath.Join(u.UserHome, "dir"), u.files()
	install := func(_ context.Context, in *Installer) error { return in.WriteTree(dir, tree, "plugin") }
	check := func(step func(context.Context, *Installer) error, files map[string]string, want ...Action) {
		t.Helper()
		u.Report = Report{}
		got := u.do(step)
		var actions []Action
		for _, change := range u.Report.Changes {
			actions = append(actions, change.Action)
		}
		if !slices.Equal(actions, want) || !maps.Equal(got, files) {
			t.Errorf("got %v and %v, want %v and %v", actions, got, want, files)
		}
	}
	installed := map[string]string{"dir/a": "a", "dir/sub/b": "b", "dir/mine": "mine"}
	u.DryRun = true
	check(install, before, Updated, Created)
	u.DryRun = false
	check(install, installed, Updated, Created)
	check(install, installed, Unchanged, Unchanged)
	check(func(_ context.Context, in *Installer) error { return in.RemoveTree(dir, tree, "plugin") },
		map[string]string{"dir/mine": "mine"}, Removed, Removed)
	if _, err := os.Stat(filepath.Join(dir, "sub")); err == nil {
		t.Error("an empty directory was left")
	}
}
