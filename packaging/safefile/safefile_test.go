package safefile_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/ctxd-project/ctxd/packaging/safefile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func appendLine(line string) func([]byte) ([]byte, error) {
	return func(old []byte) ([]byte, error) { return append(old, line+"\n"...), nil }
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func TestKeepsModeAndLinks(t *testing.T) {
	dir := t.TempDir()
	link, target := filepath.Join(dir, "link"), filepath.Join(dir, "dotfiles", "config")
	must(t, os.Symlink("dotfiles/config", link))
	must(t, safefile.Edit(link, 0o600, appendLine("a")))
	must(t, os.Chmod(target, 0o664))
	must(t, safefile.Edit(link, 0o600, appendLine("b")))
	wantContent(t, target, "a\nb\n")
	if info, err := os.Stat(target); err != nil || info.Mode() != 0o664 {
		t.Errorf("the mode became %v (%v)", info.Mode(), err)
	}
	must(t, safefile.Edit(link, 0o600, func([]byte) ([]byte, error) { return nil, nil }))
	if left, err := os.ReadDir(filepath.Dir(target)); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v (%v)", left, err)
	}
	if _, err := os.Readlink(link); err != nil {
		t.Errorf("the link is gone: %v", err)
	}
}

func TestMakesNoDirectoryForNoFile(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "absent")
	must(t, safefile.Edit(filepath.Join(dir, "file"), 0o600, func(old []byte) ([]byte, error) { return old, nil }))
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the directory was made: %v", err)
	}
}

func TestRefusesWhatARenameWouldHarm(t *testing.T) {
	for want, prepare := range map[string]func(string) error{
		"read-only":  func(path string) error { return os.Chmod(path, 0o444) },
		"hard links": func(path string) error { return os.Link(path, path+".other") },
	} {
		path := filepath.Join(t.TempDir(), "config")
		must(t, errors.Join(os.WriteFile(path, []byte("a\n"), 0o600), prepare(path)))
		if err := safefile.Edit(path, 0o600, appendLine("b")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal about %s", err, want)
		}
		wantContent(t, path, "a\n")
	}
}

func TestStartsAgainAfterAnotherSave(t *testing.T) {
	inPlace := func(path string) error { return os.WriteFile(path, []byte("theirs\n"), 0o600) }
	byRename := func(path string) error { return errors.Join(inPlace(path+".new"), os.Rename(path+".new", path)) }
	for _, save := range []func(string) error{inPlace, byRename} {
		for _, existed := range []bool{true, false} {
			path := filepath.Join(t.TempDir(), "config")
			if existed {
				must(t, os.WriteFile(path, []byte("first\n"), 0o600))
			}
			saveOnce := sync.OnceValue(func() error { return save(path) })
			must(t, safefile.Edit(path, 0o600, func(old []byte) ([]byte, error) {
				return append(old, "ours\n"...), saveOnce()
			}))
			wantContent(t, path, "theirs\nours\n")
		}
	}
}

func TestWaitsForAWriterThatHasTheFileOpen(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs leases")
	}
	path := filepath.Join(t.TempDir(), "config")
	must(t, os.WriteFile(path, nil, 0o600))
	var writer *os.File
	var late sync.WaitGroup
	must(t, safefile.Edit(path, 0o600, func(old []byte) (_ []byte, err error) {
		if writer == nil {
			writer, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
			// It writes only once the edit has got as far as its spare file, or further.
			late.Go(func() {
				for {
					left, _ := os.ReadDir(filepath.Dir(path))
					if data, _ := os.ReadFile(path); len(left) > 1 || len(data) > 0 {
						break
					}
				}
				fmt.Fprintln(writer, "theirs")
				writer.Close()
			})
		}
		return append(old, "ours\n"...), err
	}))
	late.Wait()
	wantContent(t, path, "theirs\nours\n")
}

func TestConcurrentEditsAllLand(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config")
	var editors sync.WaitGroup
	for range 16 {
		editors.Go(func() {
			if err := safefile.Edit(path, 0o600, appendLine("x")); err != nil {
				t.Error(err)
			}
		})
	}
	editors.Wait()
	wantContent(t, path, strings.Repeat("x\n", 16))
}
