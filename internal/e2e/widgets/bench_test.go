package widgets

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/internal/rig"
)

// A dialogue is a program that stays running and answers in lines.
type dialogue struct {
	testing.TB
	in  io.Writer
	out *bufio.Scanner
}

func converse(t testing.TB, cmd *exec.Cmd) dialogue {
	in, err := cmd.StdinPipe()
	rig.Must(t, err)
	out, err := cmd.StdoutPipe()
	rig.Must(t, err)
	rig.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	return dialogue{t, in, bufio.NewScanner(out)}
}

func (d dialogue) line() string {
	if !d.out.Scan() {
		d.Fatal("the program ended")
	}
	return d.out.Text()
}

func (d dialogue) ask() string {
	fmt.Fprintln(d.in)
	return d.line()
}

// againstStarship times step, and reports it as a share of `starship prompt`
// with its default settings in an empty directory. The two take turns, so that
// a busy machine slows both.
func againstStarship(b *testing.B, r *rig.Rig, step func()) {
	const stepsPerTurn = 10
	starship, empty := rig.Tool(b, "starship"), r.Mkdir("empty")
	var total time.Duration
	turns := 0
	for i := 0; b.Loop(); i++ {
		if i%stepsPerTurn == 0 {
			b.StopTimer()
			cmd, start := r.Command(starship, "prompt"), time.Now()
			cmd.Dir = empty
			rig.Must(b, cmd.Run())
			total += time.Since(start)
			turns++
			b.StartTimer()
		}
		step()
	}
	mean := float64(total) / float64(turns)
	b.ReportMetric(mean, "starship-ns")
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/mean, "x-starship")
}

// segmentLoops run what each shell runs before a prompt, once for each line of input.
var segmentLoops = []struct{ shell, flag, loop string }{
	{"zsh", "-f", `while read; do %s _ctxd_precmd; print -r -- $CTXD_LINE; done`},
	{"bash", "--norc", `while read; do %s _ctxd_refresh; echo "$CTXD_LINE"; done`},
	{"fish", "--no-config", `while read -l _line; %s _ctxd_refresh; echo "$CTXD_LINE"; end`},
}

// BenchmarkSegment times each shell's segment with a live session, and with a
// daemon that accepts the connection and never answers.
func BenchmarkSegment(b *testing.B) {
	for _, s := range segmentLoops {
		start := func(r *rig.Rig, before string) dialogue {
			script := "source " + r.Write("segment", r.OK("init", s.shell)) + "; " + fmt.Sprintf(s.loop, before)
			cmd := r.Command(rig.Tool(r.T, s.shell), s.flag, "-c", script)
			cmd.Dir = r.Path("project")
			shell := converse(r.T, cmd)
			shell.ask()
			return shell
		}
		b.Run(s.shell, func(b *testing.B) {
			r := newUser(b)
			r.Start()
			openSession(r, "")
			want, shell, blank := reportUsage(r, "work", 42_000).Line, start(r, ""), 0
			againstStarship(b, r, func() {
				if shell.ask() != want {
					blank++
				}
			})
			if blank > b.N/100 {
				b.Fatalf("%d of %d prompts had no line", blank, b.N)
			}
		})
		b.Run(s.shell+"-hung", func(b *testing.B) {
			r := newUser(b)
			listenWithoutAnswering(r)
			// zsh waits only for its first request, so make each one the first.
			shell := start(r, map[string]string{"zsh": "_ctxd_give_up_at=0;"}[s.shell])
			for b.Loop() {
				shell.ask()
			}
		})
	}
}

// BenchmarkEditorUpdate times a usage report from its sending until Neovim has
// the new status line.
func BenchmarkEditorUpdate(b *testing.B) {
	r := newUser(b)
	r.Start()
	r.OK("install", "nvim")
	openSession(r, "")
	script := r.Write("bench.lua", `
		vim.api.nvim_create_autocmd("User", { pattern = "CtxdUpdate", callback = function()
			io.write(vim.api.nvim_eval_statusline(require("ctxd").statusline(), {}).str, "\n")
			io.flush()
		end })
		require("ctxd").status()`)
	nvim := converse(b, r.Command(rig.Tool(b, "nvim"), "--headless", "project/notes.txt", "-S", script))
	nvim.line()
	tokens := 10_000
	againstStarship(b, r, func() {
		tokens = 30_000 - tokens
		for want := reportUsage(r, "work", tokens).Line; nvim.line() != want; {
			continue
		}
	})
}
