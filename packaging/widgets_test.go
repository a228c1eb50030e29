package packaging

import (
	"archive/zip"
	"bytes"
	"context"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"
)

// A widgetUser is a home directory with some files in it, and its installer.
type widgetUser struct {
	*Installer
	t *testing.T
}

func newWidgetUser(t *testing.T, files map[string]string) widgetUser {
	in := &Installer{UserHome: t.TempDir(), Getenv: func(string) string { return "" }, Ctxd: "/opt/ctxd", Ctxline: "/opt/ctxline"}
	for name, content := range files {
		if err := in.writeFile(filepath.Join(in.UserHome, name), []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	return widgetUser{in, t}
}

func (u widgetUser) files() map[string]string {
	files, home := map[string]string{}, os.DirFS(u.UserHome)
	names, err := treeFiles(home, ".")
	if err != nil {
		u.t.Fatal(err)
	}
	for _, name := range names {
		content, err := fs.ReadFile(home, name)
		if err != nil {
			u.t.Fatal(err)
		}
		files[name] = string(content)
	}
	return files
}

func (u widgetUser) do(step func(context.Context, *Installer) error) map[string]string {
	u.t.Helper()
	if err := step(u.t.Context(), u.Installer); err != nil {
		u.t.Fatal(err)
	}
	return u.files()
}

func TestWidgetsInstallWhereTheHostLooksAndLeaveNoTrace(t *testing.T) {
	for _, c := range []struct {
		target  string
		own     map[string]string
		changed string
	}{
		{"zsh", map[string]string{".zshrc": "PROMPT='> '"}, ".zshrc"},
		{"bash", nil, ".bashrc"},
		{"fish", map[string]string{".config/fish/config.fish": "set x 1\n"}, ".config/fish/conf.d/ctxd.fish"},
		{"starship", map[string]string{".config/starship.toml": "\ufeff[git_branch]\r\ndisabled = true\r\n"}, ".config/starship.toml"},
		{"tmux", nil, ".tmux.conf"},
		{"tmux", map[string]string{".config/tmux/tmux.conf": "set -g mouse on\n"}, ".config/tmux/tmux.conf"},
		{"tmux", map[string]string{".tmux.conf": "set -g mouse on\r\n"}, ".tmux.conf"},
		{"nvim", map[string]string{".local/share/nvim/site/doc/tags": "other\tother.txt\t/*other*\n"}, ".local/share/nvim/site/doc/tags"},
		{"vim", nil, ".vim/pack/ctxd/start/ctxd/plugin/ctxd.vim"},
		{"vim", map[string]string{".config/vim/vimrc": "syntax on\n"}, ".config/vim/pack/ctxd/start/ctxd/plugin/ctxd.vim"},
		{"emacs", nil, ".emacs.d/init.el"},
		{"emacs", map[string]string{".emacs": "(menu-bar-mode 0)\n", ".emacs.d/init.el": "\n"}, ".emacs"},
		{"emacs", map[string]string{".config/emacs/early-init.el": "\n"}, ".config/emacs/init.el"},
	} {
		t.Run(c.target+" in "+c.changed, func(t *testing.T) {
			targets := Targets()
			target := targets[slices.IndexFunc(targets, func(t Target) bool { return t.Name == c.target })]
			u := newWidgetUser(t, c.own)
			installed := u.do(target.Install)
			if got := installed[c.changed]; got == c.own[c.changed] || !strings.Contains(got, c.own[c.changed]) {
				t.Errorf("%s is %q; the files are %q", c.changed, got, slices.Sorted(maps.Keys(installed)))
			}
			if !maps.Equal(u.do(target.Install), installed) {
				t.Error("a second installation changed something")
			}
			for range 2 {
				if left := u.do(target.Uninstall); !maps.Equal(left, c.own) {
					t.Errorf("left %q, want %q", left, c.own)
				}
			}
			_ = filepath.WalkDir(u.UserHome, func(path string, entry fs.DirEntry, err error) error {
				if err != nil || entry.Name() == "ctxd" {
					t.Errorf("left %s (%v)", path, err)
				}
				return err
			})
		})
	}
}

func TestRefreshUpdatesWhatIsInstalledAndNothingElse(t *testing.T) {
	t.Setenv("PATH", "") // no VS Code
	u := newWidgetUser(t, map[string]string{".emacs": "(mine)\n", ".config/starship.toml": "\n"})
	u.do(installTmux)
	current := u.do(installVim)
	u.Ctxd, u.Ctxline = "/older/ctxd", "/older/ctxline"
	u.do(installTmux)
	u.do(installVim)
	u.Ctxd, u.Ctxline = "/opt/ctxd", "/opt/ctxline"
	if got := u.do(Refresh); !maps.Equal(got, current) {
		t.Errorf("the steps were %v", u.Report.Changes)
	}
}

func TestAReadOnlyFileGetsTheLinesToAddByHand(t *testing.T) {
	for name, install := range map[string]func(context.Context, *Installer) error{
		".bashrc": installBash, ".tmux.conf": installTmux, ".config/starship.toml": installStarship,
	} {
		u := newWidgetUser(t, map[string]string{name: "# mine\n"})
		if err := os.Chmod(filepath.Join(u.UserHome, name), 0o444); err != nil {
			t.Fatal(err)
		}
		err := install(t.Context(), u.Installer)
		if advice := strings.Join(u.Report.Advice, "\n"); err == nil || !strings.Contains(advice, "/opt/ctx") || strings.Contains(advice, "see the line") {
			t.Errorf("%s: got %v and %q", name, err, advice)
		}
	}
}

func TestStarshipConfigThatWouldBreakIsLeftAlone(t *testing.T) {
	for _, config := range []string{"[custom.ctxd]\ncommand = 'mine'\n", "custom = {}\n", "format = \n"} {
		own := map[string]string{".config/starship.toml": config}
		u := newWidgetUser(t, own)
		if err := installStarship(t.Context(), u.Installer); err == nil || !maps.Equal(u.files(), own) {
			t.Errorf("%q: got %v and %q", config, err, u.files())
		}
	}
}

func TestStarshipFormatWithoutTheModuleGetsAdvice(t *testing.T) {
	for config, advised := range map[string]bool{
		"":                         false,
		"format = '$all'":          false,
		"format = '$custom$time'":  false,
		"format = '${custom.foo}'": true,
		"format = '$directory'":    true,
		"format = '$directory'\nright_format = '${custom.ctxd}'": false,
	} {
		u := newWidgetUser(t, map[string]string{".config/starship.toml": config})
		if u.do(installStarship); (len(u.Report.Advice) > 0) != advised {
			t.Errorf("%q: advice %q", config, u.Report.Advice)
		}
	}
}

func TestPromptsThatNeedCtxlineSaySo(t *testing.T) {
	for _, install := range []func(context.Context, *Installer) error{installBash, installFish, installStarship, installTmux} {
		u := newWidgetUser(t, nil)
		u.Ctxline = ""
		if err := install(t.Context(), u.Installer); err == nil || !strings.Contains(err.Error(), "ctxline") || len(u.files()) > 0 {
			t.Errorf("got %v and %q", err, u.files())
		}
	}
}

func TestSnippetsKeepAnyProgramPath(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		path := "/" + rapid.StringOf(rapid.SampledFrom([]rune("a é'\"\\$`(){}#;&\n\t"))).Draw(t, "path")
		in := Installer{Ctxline: path}

		module, _ := in.Snippet("starship")
		var config struct {
			Custom map[string]struct{ Shell []string }
		}
		if err := toml.Unmarshal([]byte(module), &config); err != nil || config.Custom["ctxd"].Shell[0] != path {
			t.Fatalf("starship read %v: %v", config, err)
		}

		segment, _ := in.Snippet("bash")
		if got, err := exec.Command(bash, "-c", segment+`printf %s "$_ctxd_program"`).Output(); string(got) != path {
			t.Fatalf("bash read %q: %v", got, err)
		}
	})
}

func TestVSIXHoldsWhatItsManifestsName(t *testing.T) {
	packed, err := VSIX("/opt/ctxd")
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := VSIX("/opt/ctxd"); !bytes.Equal(packed, again) {
		t.Error("two packings differ")
	}
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		t.Fatal(err)
	}
	read := func(name string) string {
		content, err := fs.ReadFile(archive, name)
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	manifest := gjson.Parse(read("extension/package.json"))
	read(filepath.Join("extension", manifest.Get("main").Str))
	if id := manifest.Get("publisher").Str + "." + manifest.Get("name").Str; id != extensionID {
		t.Errorf("the extension is %s, but %s is uninstalled", id, extensionID)
	}
	if !strings.Contains(read("extension.vsixmanifest"), `Version="`+manifest.Get("version").Str+`"`) {
		t.Error("the manifests disagree on the version")
	}
	if got := read("extension/" + programRecord); got != "/opt/ctxd\n" {
		t.Errorf("the program is recorded as %q", got)
	}
}
