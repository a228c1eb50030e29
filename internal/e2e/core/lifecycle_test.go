package core

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

func TestOneInstanceOnAPrivateSocket(t *testing.T) {
	r, d := withFallbackHome(t)
	for path, want := range map[string]fs.FileMode{r.Socket: 0o600, filepath.Dir(r.Socket): 0o700, r.Path(".local/state/ctxd/state.db"): 0o600} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v; want mode %v", path, info, err, want)
		}
	}
	if second := r.Ctxd("serve"); second.Code == 0 || !strings.Contains(second.Stderr, "already running") {
		t.Fatalf("a second daemon: %+v", second)
	}

	d.Kill() // leaves a stale socket
	d = r.Start()
	d.Signal(syscall.SIGHUP)
	rig.Eventually(t, func() error {
		if !strings.Contains(d.Log(), "reading everything again") {
			return errors.New("no rescan")
		}
		return nil
	})
	rig.Connect(t, r.Socket).Ask(rig.Request("subscribe", nil))
	if code := d.Stop(); code != 0 {
		t.Fatalf("SIGTERM: exit %d", code)
	}
	if _, err := os.Stat(r.Socket); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("the socket was left behind: %v", err)
	}
}

func TestUnsafeSocketPlacesAreRefused(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	rig.Must(t, os.Chmod(r.Mkdir("open"), 0o777))
	for socket, want := range map[string]string{
		r.Write("notes.txt", "keep me"):  "is not a socket",
		r.Path("open/ctxd.sock"):         "others can write",
		r.Path(strings.Repeat("x", 120)): "set CTXD_SOCKET to a shorter one",
	} {
		r.Setenv("CTXD_SOCKET", socket)
		if result := r.Ctxd("status"); result.Code != 2 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%s: %+v, want %q", socket, result, want)
		}
	}
	rig.Contains(t, r.Read("notes.txt"), "keep me")
}

func TestCtxlineIsBlankWithoutAnAnswerAndStartsTheDaemon(t *testing.T) {
	r, d := withFallbackHome(t)
	blank := func(when string) {
		t.Helper()
		if result := r.Run(r.Command("ctxline")); result != (rig.Result{}) {
			t.Fatalf("%s: %+v", when, result)
		}
	}
	d.Signal(syscall.SIGSTOP)
	rig.Eventually(t, func() error {
		if line := r.Ctxline(); line != "" {
			return fmt.Errorf("a stopped daemon said %q", line)
		}
		return nil
	})
	blank("hung")
	d.Kill()
	r.Setenv("CTXD_AUTOSTART", "0")
	blank("dead")
	if result := r.Ctxd("start"); result.Code != 2 {
		t.Fatalf("CTXD_AUTOSTART=0: %+v", result)
	}

	r.Setenv("CTXD_AUTOSTART", "")
	blank("starting")
	r.AwaitStatus(ipc.Selector{}, func(s ipc.Status) bool { return s.Line == "ctx 128K fallback" })
	r.AwaitLine("ok\t## 128K", "--level", "--escape=tmux", "--format", "# {window}")
	rig.Contains(t, r.OK("stop"), "Stopped")
	rig.Contains(t, r.OK("stop"), "not running")
}

func TestOneShellsHermesHomeIsNotEveryones(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write(".hermes/config.yaml", unknownOnBedrock)
	r.Setenv("HERMES_HOME", filepath.Dir(r.Write("other/config.yaml", unknownOnBedrock+"  context_length: 300000\n")))
	rig.Contains(t, r.OK("status"), "ctx 300K pinned")
	r.AwaitLine("ctx 300K pinned")
	r.Setenv("HERMES_HOME", "")
	r.AwaitLine("ctx 128K fallback")
}

func TestUnsetVariableInHermesHomeNamesNoOtherHome(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	other := filepath.Dir(r.Write("other/config.yaml", unknownOnBedrock+"  context_length: 300000\n"))
	r.Setenv("HERMES_HOME", "$HOME/other")
	rig.Contains(t, r.OK("window"), "300,000 tokens (pinned)")
	r.Setenv("HERMES_HOME", "$NOWHERE"+other)
	rig.Contains(t, r.OK("window"), "there is no home at")
}

func TestUpgradeLosesNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	release := func(version string) string {
		path := r.Path(version)
		build := exec.Command("go", "build", "-ldflags", "-s -w -X main.version="+version, "-o", path, "./cmd/ctxd")
		build.Dir, build.Env = rig.Root(), append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return path
	}
	awaitVersion := func(want string) {
		t.Helper()
		rig.Eventually(t, func() error {
			var hello ipc.Hello
			if err := r.TryCall("hello", nil, &hello); err != nil || hello.Version != want {
				return fmt.Errorf("version %q, %w", hello.Version, err)
			}
			return nil
		})
		if used := r.Status(ipc.Selector{Session: "s"}).Anchor.Used; used != 42_000 {
			t.Fatalf("%s has %d used", want, used)
		}
	}
	older, newer := release("v1.0.0"), release("v1.1.0")
	installed := r.Path("installed")
	rig.Must(t, os.Link(older, installed))
	r.StartCommand(r.Command(older, "serve"))
	r.Report("session.usage", rig.Usage("s", 42_000, 0))

	// A newer client, installed elsewhere, replaces the daemon; an older one does not.
	r.Run(r.Command(newer, "status"))
	r.Run(r.Command(older, "status"))
	awaitVersion("v1.1.0")

	// A daemon whose own file is replaced needs no client to notice.
	r.OK("stop")
	r.StartCommand(r.Command(installed, "serve"))
	rig.Must(t, os.Rename(newer, installed))
	awaitVersion("v1.1.0")
}

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	commands := 0
	for line := range strings.Lines(r.OK("__complete", "")) {
		name, _, described := strings.Cut(line, "\t")
		if described && name != "help" && name != "completion" {
			commands++
			rig.Contains(t, r.OK(name, "--help"), "Examples:")
		}
	}
	if commands < 20 {
		t.Fatalf("completion offers only %d commands", commands)
	}
	rig.Contains(t, r.OK("completion", "zsh"), "#compdef ctxd")
	rig.Contains(t, r.Ctxd("statsu").Stderr, "Did you mean")
}
