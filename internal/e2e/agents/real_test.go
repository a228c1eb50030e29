package agents

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/internal/scribe"
	"github.com/ctxd-project/ctxd/ipc"
)

// A stage is a project with a daemon, and a provider for an agent to talk to.
type stage struct {
	*rig.Rig
	*provider
	dir string
}

func newStage(t *testing.T) stage {
	s := stage{Rig: rig.New(t), provider: newProvider(t)}
	s.dir = s.Mkdir("app")
	s.Start()
	return s
}

// notes writes a file of about 2,000 tokens for a tool to read.
func (s stage) notes(name string) string {
	return s.Write("app/"+name, strings.Repeat(rig.Words(100)+"\n", 20))
}

// launch starts an agent in the project, in a process group of its own.
func (s stage) launch(name string, args ...string) (cmd *exec.Cmd, exited <-chan struct{}) {
	cmd = s.Command(rig.Tool(s.T, name), args...)
	var output bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = s.dir, &output, &output, &syscall.SysProcAttr{Setpgid: true}
	rig.Must(s.T, cmd.Start())
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = cmd.Wait() // it is made to fail
	}()
	s.T.Cleanup(func() {
		kill(cmd)
		if <-done; s.T.Failed() {
			s.T.Logf("%s printed:\n%s", name, &output)
		}
	})
	return cmd, done
}

func kill(cmd *exec.Cmd) { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

// await waits until `ctxd status` in the project sums up as want.
func (s stage) await(want string, args ...string) (status ipc.Status) {
	s.T.Helper()
	rig.Eventually(s.T, func() error {
		status = ipc.Status{}
		rig.Must(s.T, json.Unmarshal([]byte(s.OK(append([]string{"status", "--json", "--cwd", s.dir}, args...)...)), &status))
		a, v := status.Anchor, status.CompressNow
		got := fmt.Sprintf("%s %d+%d, %d after", a.State, a.PromptTokens, a.CompletionTokens, a.AppendedMessages)
		if v.Compress {
			got += ", compress: " + v.Reason
		}
		if got != want {
			return fmt.Errorf("got %q, want %q: %+v", got, want, status)
		}
		return nil
	})
	return status
}

func (s stage) expectLimits(status ipc.Status, agent string, window, threshold int) {
	s.T.Helper()
	if v := status.CompressNow; status.Agent != agent || !status.Live || status.Window.Tokens != window || status.Window.Source != "agent" ||
		v.Threshold != threshold || !v.Automatic || !strings.HasPrefix(status.Window.Route.BaseURL, s.url) {
		s.T.Errorf("want %s at %d, compacting at %d: %+v", agent, window, threshold, status)
	}
}

func (s stage) expectEstimate(status ipc.Status, least, most int) {
	s.T.Helper()
	if got := status.Anchor.AppendedTokens; got < least || got > most {
		s.T.Errorf("the estimate is %d, want %d to %d", got, least, most)
	}
}

func (s stage) setUpClaude(settings object) {
	s.Setenv("ANTHROPIC_AUTH_TOKEN", "made-up")
	s.Setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
	s.Setenv("CLAUDE_CODE_DISABLE_TERMINAL_TITLE", "1")
	settings["model"], settings["env"] = "claude-sonnet-4-6", object{"ANTHROPIC_BASE_URL": s.url}
	s.Write(".claude/settings.json", scribe.Line(settings))
}

func TestClaudeCode(t *testing.T) {
	t.Parallel()
	if !rig.Isolate(t) {
		return
	}
	s := newStage(t)
	s.setUpClaude(object{})
	_, exited := s.launch("claude", "-p", "Read the notes.", "--allowedTools", "Read")

	request := s.next()
	s.await("estimated 0+0, 1 after")
	request <- s.message(30_000, 200, s.notes("a"))

	request = s.next()
	status := s.await("anchored 30000+200, 1 after")
	s.expectLimits(status, "claude-code", 200_000, 167_000)
	s.expectEstimate(status, 2000, 3500)
	request <- s.message(170_000, 300, s.notes("b"))

	request = s.next() // for the summary
	s.await("anchored 170000+300, 1 after, compress: tokens")
	request <- s.message(172_000, 900, "")

	request = s.next()
	s.expectEstimate(s.await("estimated 0+0, 1 after"), 15_000, 35_000)
	request <- s.message(150_000, 100, s.notes("c"))

	s.refuse(answer{err: object{"type": "error", "error": object{
		"type": "invalid_request_error", "message": "prompt is too long: 190001 tokens > 190000 maximum",
	}}}, exited)
	status = s.await("anchored 150000+100, 1 after, compress: overflow", "--session", status.Session)
	if w := status.Window; w.Tokens != 190_000 || w.Source != "detected" {
		t.Errorf("the cited limit is not the window: %+v", w)
	}
	s.await("empty 0+0, 0 after")

	// A fork copies the chain from the compaction on; a crash leaves its pid file.
	cmd, _ := s.launch("claude", "-p", "Go on.", "--continue", "--fork-session", "--model", "claude-sonnet-4-6[1m]")
	s.next()
	if fork := s.await("anchored 150000+100, 2 after"); fork.Session == status.Session || fork.Window.Tokens != 1_000_000 {
		t.Errorf("the fork: %+v", fork)
	}
	kill(cmd)
	s.AwaitStatus(ipc.Selector{Cwd: s.dir}, func(status ipc.Status) bool { return status.Session == "" })
}

func TestClaudeCodeStatusLine(t *testing.T) {
	t.Parallel()
	if !rig.Isolate(t) {
		return
	}
	s := newStage(t)
	s.setUpClaude(object{"statusLine": object{"type": "command", "command": "ctxline --claude", "refreshInterval": 1}})
	s.Write(".claude.json", scribe.Line(object{"hasCompletedOnboarding": true, "projects": object{s.dir: object{"hasTrustDialogAccepted": true}}}))
	s.Setenv("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "150000")
	tmux := func(args ...string) string {
		return s.Run(s.Command(rig.Tool(t, "tmux"), append([]string{"-S", s.Path("tmux"), "-f", "/dev/null"}, args...)...)).Stdout
	}
	see := func(text string) {
		t.Helper()
		rig.Eventually(t, func() error {
			if screen := tmux("capture-pane", "-p"); !strings.Contains(screen, text) {
				return fmt.Errorf("no %q in:\n%s", text, screen)
			}
			return nil
		})
	}
	enter := func(text string) {
		t.Helper()
		tmux("send-keys", text)
		see("❯\u00a0" + text)
		tmux("send-keys", "Enter")
	}
	tmux("new-session", "-d", "-x", "100", "-y", "40", "-c", s.dir, rig.Tool(t, "claude"))
	t.Cleanup(func() { tmux("kill-server") })

	see("ctx ")
	enter("First.")
	s.next() <- s.message(30_000, 200, "")
	see("ctx 30K/200K 15%")
	enter("Second.")
	s.next() <- s.message(110_000, 200, "")
	see("ctx 110K/200K 55% 6K left")

	enter("/rewind")
	see("(current)")
	tmux("send-keys", "Up", "Enter")
	see("Restore conversation")
	tmux("send-keys", "Enter")
	see("ctx 30K/200K 15%")
	s.expectLimits(s.await("anchored 30000+200, 0 after"), "claude-code", 200_000, 117_000)
}

func TestCodex(t *testing.T) {
	t.Parallel()
	if !rig.Isolate(t) {
		return
	}
	s := newStage(t)
	s.Write(".codex/config.toml", fmt.Sprintf(`model = "gpt-5.5"
model_provider = "mock"
sandbox_mode = "danger-full-access" # its own sandbox cannot nest in ours

[model_providers.mock]
name = "mock"
base_url = "%s/v1"

[projects.%q]
trust_level = "trusted"
`, s.url, s.dir))
	s.Write("app/.codex/config.toml", "model_auto_compact_token_limit = 200000\n")
	_, exited := s.launch("codex", "exec", "--skip-git-repo-check", "Read the notes.")
	s.next() <- s.response(30_000, 200, s.notes("a"))

	request := s.next()
	status := s.await("anchored 30000+200, 1 after")
	s.expectLimits(status, "codex", 258_400, 200_000)
	s.expectEstimate(status, 2000, 2500)
	request <- s.response(206_000, 300, s.notes("b"))

	request = s.next() // for the summary
	s.await("anchored 206000+300, 1 after, compress: tokens")
	request <- s.response(208_000, 900, "")

	request = s.next()
	s.expectEstimate(s.await("estimated 0+0, 0 after"), 3000, 20_000)
	request <- s.response(150_000, 100, s.notes("c"))

	s.refuse(answer{events: []object{{"type": "response.failed", "response": object{
		"error": object{"code": "context_length_exceeded", "message": "Your input exceeds the context window of this model."},
	}}}}, exited)
	s.await("anchored 150000+100, 1 after, compress: overflow", "--session", status.Session)
	s.await("empty 0+0, 0 after")

	// A resumed thread is live again; a crash leaves its lock file.
	cmd, _ := s.launch("codex", "exec", "--skip-git-repo-check", "resume", status.Session, "Go on.")
	s.next()
	s.AwaitStatus(ipc.Selector{Cwd: s.dir}, func(now ipc.Status) bool { return now.Session == status.Session })
	kill(cmd)
	s.AwaitStatus(ipc.Selector{Cwd: s.dir}, func(now ipc.Status) bool { return now.Session == "" })
}
