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

// starshipTime is the yardstick: the mean time of `starship prompt`, with its
// default settings, in an empty directory.
func starshipTime(r *rig.Rig) time.Duration {
	const runs = 100
	starship, empty, start := rig.Tool(r.T, "starship"), r.Mkdir("empty"), time.Now()
	for range runs {
		cmd := r.Command(starship, "prompt")
		cmd.Dir = empty
		rig.Must(r.T, cmd.Run())
	}
	return time.Since(start) / runs
}

func reportAgainst(b *testing.B, starship time.Duration) {
	b.ReportMetric(float64(starship), "starship-ns")
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(starship), "x-starship")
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
			openSession(r, "work", "")
			want, starship, shell, blank := reportUsage(r, "work", 42_000).Line, starshipTime(r), start(r, ""), 0
			for b.Loop() {
				if shell.ask() != want {
					blank++
				}
			}
			if blank > b.N/100 {
				b.Fatalf("%d of %d prompts had no line", blank, b.N)
			}
			reportAgainst(b, starship)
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
	openSession(r, "work", "")
	starship := starshipTime(r)
	script := r.Write("bench.lua", `
		vim.api.nvim_create_autocmd("User", { pattern = "CtxdUpdate", callback = function()
			io.write(vim.api.nvim_eval_statusline(require("ctxd").statusline(), {}).str, "\n")
			io.flush()
		end })
		require("ctxd").status()`)
	nvim := converse(b, r.Command(rig.Tool(b, "nvim"), "--headless", "project/notes.txt", "-S", script))
	nvim.line()
	for i := 0; b.Loop(); i++ {
		want := reportUsage(r, "work", 10_000+i%2*10_000).Line
		for nvim.line() != want {
			continue
		}
	}
	reportAgainst(b, starship)
}
