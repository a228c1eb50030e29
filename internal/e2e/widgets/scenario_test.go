// Package widgets tests the prompt segments and editor plugins in their real
// hosts, each installed as a user would, with `ctxd install`.
package widgets

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

// Most of these tests wait on a host's timers, so more run at once than there are cores.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4") // the flag exists, and the command line still overrides it
	m.Run()
}

// A host is a running program that shows the line.
type host interface {
	// shown returns what is on display, and lets a host that draws only on request draw again.
	shown() string
	// colour tells how the given text is drawn, in a form that is only compared.
	colour(text string) string
	// visitProject moves to ~/project, or opens the file in it.
	visitProject()
}

const (
	fallbackLine = "ctx 128K fallback"

	// hostile is text that some host would run or restyle if it were not escaped.
	// Whatever runs leaves a file named pwned.
	hostile = "$(>pwned)`>pwned`#(>pwned)#[fg=red]#{pid}%F{red}%{1+1}%n%b!!$HOME $(bug)[a](http://localhost)**b**<i>"
	// controls must not reach a terminal; nor may a shell take the second line for a command.
	controls = "\x1b[2J\x1b]0;x\a\npwn\n\t\\`pwn \\`"
)

// configure saves a profile whose model nobody knows, pinned unless pin is 0.
func configure(r *rig.Rig, pin int) {
	config := "model:\n  provider: bedrock\n  default: acme.unheard-of-v1:0\n"
	if pin > 0 {
		config += fmt.Sprintf("  context_length: %d\n", pin)
	}
	rig.Must(r.T, os.Rename(r.Write(".hermes/config.new", config), r.Path(".hermes/config.yaml")))
}

// newUser returns a rig with a profile, and a project that is reached through
// a symlink and has a hostile name.
func newUser(t testing.TB) *rig.Rig {
	r := rig.New(t)
	configure(r, 0)
	project := r.Mkdir("$(>pwned)`>pwned`#(>pwned)%{x}'\"é" + controls)
	rig.Must(t, os.Symlink(project, r.Path("project")))
	r.Write("project/notes.txt", "notes\n")
	rig.Must(t, os.Chmod(r.Write("bin/pwn", "#!/bin/sh\n: >~/pwned\n"), 0o700))
	r.Setenv("PATH", r.Getenv("PATH")+":"+r.Path("bin"))
	return r
}

// withoutRuntimeDir puts the socket in the temporary directory, as on macOS.
func withoutRuntimeDir(r *rig.Rig) {
	tmp := r.Getenv("XDG_RUNTIME_DIR")
	r.Setenv("XDG_RUNTIME_DIR", "")
	r.Setenv("TMPDIR", tmp+"/")
	r.Socket = fmt.Sprintf("%s/ctxd-%d/ctxd.sock", tmp, os.Getuid())
}

// withOwnPlaces starts a daemon on a socket of the user's choosing, and then
// moves the profile to where only a relative HERMES_HOME leads.
func withOwnPlaces(r *rig.Rig) {
	r.Socket = r.Path("own.sock")
	r.Setenv("CTXD_SOCKET", r.Socket)
	rig.Must(r.T, os.Rename(r.Path(".hermes"), r.Path("own home")))
	r.Start()
	r.Setenv("HERMES_HOME", "own home")
}

// openSession starts the session "work" in the project, on the profile's route unless a model is given.
func openSession(r *rig.Rig, model string) {
	project, err := filepath.EvalSymlinks(r.Path("project"))
	rig.Must(r.T, err)
	r.Report("session.open", ipc.OpenParams{Selector: ipc.Selector{Session: "work", Cwd: project, Model: model}})
}

func reportUsage(r *rig.Rig, id string, tokens int) ipc.Status {
	return r.Report("session.usage", rig.Usage(id, tokens, 0))
}

// each runs a test in every one of the hosts, side by side.
func each[H fmt.Stringer](t *testing.T, hosts []H, test func(*testing.T, H)) {
	t.Parallel()
	for _, h := range hosts {
		t.Run(h.String(), func(t *testing.T) {
			t.Parallel()
			test(t, h)
		})
	}
}

func awaitShown(t testing.TB, h host, parts ...string) {
	t.Helper()
	rig.Eventually(t, func() error { return lacks(h.shown(), parts...) })
}

// playScenario takes a host through a working day. No daemon runs at first.
func playScenario(r *rig.Rig, h host) {
	t := r.T
	awaitShown(t, h, fallbackLine)

	configure(r, 200_000)
	awaitShown(t, h, "ctx 200K pinned")

	var daemon ipc.Hello
	r.Call("hello", nil, &daemon)
	rig.Must(t, syscall.Kill(daemon.PID, syscall.SIGKILL))
	configure(r, 1_000_000)
	awaitShown(t, h, "ctx 1M pinned")

	openSession(r, "")
	h.visitProject()
	showsEachLevel(r, h)

	r.Write(".config/ctxd/config.yaml", "format: 'from {model} to'\n")
	openSession(r, hostile+controls+"end")
	awaitShown(t, h, "from "+hostile+" [2J ]0;x  pwn  ", "`end to")
	for _, path := range []string{"pwned", "project/pwned"} {
		if _, err := os.Stat(r.Path(path)); err == nil {
			t.Errorf("text ran as code and left %s", path)
		}
	}
}

func showsEachLevel(r *rig.Rig, h host) {
	threshold := r.Status(ipc.Selector{Session: "work"}).CompressNow.Threshold
	levels := map[string]string{}
	for _, tokens := range []int{42_000, threshold - 1000, threshold + 1000} {
		status := reportUsage(r, "work", tokens)
		awaitShown(r.T, h, status.Line)
		rig.Eventually(r.T, func() error {
			colour := h.colour(status.Line)
			if level, taken := levels[colour]; taken {
				return fmt.Errorf("%s and %s are both drawn as %q", level, status.Level, colour)
			}
			levels[colour] = status.Level
			return nil
		})
	}
}
