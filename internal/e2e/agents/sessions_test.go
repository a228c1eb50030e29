package agents

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/internal/scribe"
	"github.com/ctxd-project/ctxd/ipc"
)

func appendTo(t *testing.T, path, text string) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	rig.Must(t, err)
	defer file.Close()
	_, err = file.WriteString(text)
	rig.Must(t, err)
}

func awaitStatusLine(r *rig.Rig, input, want string) {
	r.T.Helper()
	rig.Eventually(r.T, func() error {
		cmd := r.Command("ctxline", "--claude")
		cmd.Stdin = strings.NewReader(input)
		if got := strings.TrimSpace(r.Run(cmd).Stdout); got != want {
			return fmt.Errorf("the status line is %q, want %q", got, want)
		}
		return nil
	})
}

func TestSessionsSideBySide(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Start() // before either home exists
	home, app, api := r.Path(".claude"), r.Mkdir("app"), r.Mkdir("api")
	first, second, codex := scribe.NewClaude("first", app), scribe.NewClaude("second", app), scribe.NewCodex("third", api)

	r.Write(first.Path(home), first.User("Hello.")+first.Reply(30_000, 200))
	r.Write(codex.Path(r.Path(".codex"), ""), codex.Meta()+codex.Turn("Hello.")+codex.Reply(52_000, 100))
	r.AwaitLine("ctx 30K/200K 15%", "--cwd", r.Mkdir("app/src"))
	r.AwaitLine("ctx 52K/258K 20%", "--cwd", api)

	process := r.Command("cat")
	stdin, err := process.StdinPipe()
	rig.Must(t, err)
	rig.Must(t, process.Start())
	r.Write(".claude/sessions/1.json", scribe.Line(object{"pid": process.Process.Pid, "sessionId": second.ID, "cwd": app}))
	second.At = time.Now()
	r.Write(second.Path(home), second.User("Hello.")+second.Reply(80_000, 200))
	r.AwaitLine("ctx 80K/200K 40% +1", "--cwd", app)
	awaitStatusLine(r, second.Status(home, 200_000, 80_000, 200), "ctx 80K/200K 40%")
	awaitStatusLine(r, first.Status(home, 200_000, 30_000, 200), "ctx 30K/200K 15%")
	r.AwaitLine("ctx 80K/200K 40% +1", "--cwd", app)

	rig.Contains(t, r.OK("sessions"), "first", "second", "third")
	awaitWatch(r, "30K", "80K", "52K")

	stdin.Close()
	rig.Must(t, process.Wait())
	r.AwaitLine("ctx 30K/200K 15%", "--cwd", app)
}

// awaitWatch reads `ctxd watch` until it has shown every part.
func awaitWatch(r *rig.Rig, parts ...string) {
	cmd := r.Command("ctxd", "watch")
	stdout, err := cmd.StdoutPipe()
	rig.Must(r.T, err)
	rig.Must(r.T, cmd.Start())
	stop := func() { _ = cmd.Process.Kill() }
	defer time.AfterFunc(rig.Patience, stop).Stop()
	shown, lines := "", bufio.NewScanner(stdout)
	for _, part := range parts {
		for !strings.Contains(shown, part) && lines.Scan() {
			shown += lines.Text() + "\n"
		}
	}
	stop()
	_ = cmd.Wait() // it was killed
	rig.Contains(r.T, shown, parts...)
}

func TestAnOldSessionIsResumed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	c := scribe.NewClaude("old", r.Mkdir("app"))
	c.At = c.At.Add(-time.Hour)
	path := r.Write(c.Path(r.Path(".claude")), c.User("Hello.")+c.Reply(30_000, 200))
	rig.Must(t, os.Chtimes(path, c.At, c.At))
	r.Start()
	if status := r.Status(ipc.Selector{Cwd: c.Cwd}); status.Session != "" {
		t.Errorf("an old session is live: %+v", status)
	}
	appendTo(t, path, c.User("Again."))
	r.AwaitLine("ctx 30K/200K 15%", "--cwd", c.Cwd)

	r.Write("app/.claude/settings.local.json", `{"autoCompactWindow": 100000}`)
	r.AwaitStatus(ipc.Selector{Cwd: c.Cwd}, func(s ipc.Status) bool { return s.CompressNow.Threshold == 67_000 })
}

func TestAGuessIsLabelledFallback(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	c := scribe.NewCodex("guess", r.Mkdir("app"))
	c.Model = "gpt-5.4"
	r.Write(c.Path(r.Path(".codex"), ""), c.Meta()+c.Turn("Hello.")+c.Reply(52_000, 100))
	r.Start()
	status := r.Status(ipc.Selector{Session: c.ID})
	if w := status.Window; w.Tokens != 258_400 || w.Source != "fallback" || rig.FindNote(status.Notes, "agent_window_low") == nil {
		t.Errorf("%+v", status)
	}
}

func TestALineOf50MB(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	daemon := r.Start()
	c := scribe.NewClaude("huge", r.Mkdir("app"))
	before, after, _ := strings.Cut(c.Reply(30_000, 200)+c.User("TEXT"), "TEXT")
	path := r.Write(c.Path(r.Path(".claude")), before+rig.Words(10_000_000))
	r.AwaitLine("ctx 30K/200K 15%", "--cwd", c.Cwd)
	appendTo(t, path, after)
	r.AwaitStatus(ipc.Selector{Cwd: c.Cwd}, func(s ipc.Status) bool { return s.Anchor.Used > 9_500_000 })
	if peak := daemon.Stat("VmHWM"); peak > 50_000 {
		t.Errorf("the daemon grew to %d KiB", peak)
	}
}
