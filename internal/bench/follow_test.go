package bench

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/internal/e2e/hermes/standin"
	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/internal/scribe"
	"github.com/ctxd-project/ctxd/ipc"
)

// A writer adds a response with the given prompt to the session in the rig's
// home directory, and then a tool result of so many lines.
type writer func(prompt, lines int)

// claudeHome has a transcript of the given size, and a day-old history of others.
func claudeHome(r *rig.Rig, size, old int) writer {
	for i := range old {
		c := scribe.NewClaude(fmt.Sprintf("%036d", i), fmt.Sprint("/old/", i%100))
		c.At = c.At.Add(-24 * time.Hour)
		rig.Must(r.T, os.Chtimes(r.Write(c.Path(r.Path(".claude")), c.Reply(50_000, 1)), c.At, c.At))
	}
	t := newTranscript(r, size)
	return func(prompt, lines int) { t.append(t.response(prompt) + t.toolResult(lines)) }
}

// hermesHome has a session of the given rows of 1 KB, after old ones of 100 KB each.
func hermesHome(r *rig.Rig, rows, old int) writer {
	hermes := standin.Start(r.T, r.Path(".hermes"))
	hermes.Do(fmt.Sprintf(`connect()
		for i in range(%d): Session(f"old{i}", age=HOUR).fill(10, 10_000)
		s = Session(cwd=%q); s.fill(%d, 1000)`, old, r.Home, rows))
	return func(prompt, lines int) {
		hermes.Do(fmt.Sprintf(`s.anchor(%d); s.say("assistant", "Reading.")
			s.say("tool", "".join(f"{i}\tif err := step{i + %[1]d}(ctx); err != nil: return err\n" for i in range(%d)))`, prompt, lines))
	}
}

// shown returns how long the daemon takes to answer with a prompt, unprompted.
func shown(r *rig.Rig, prompt int, settled bool) time.Duration {
	began := time.Now()
	for time.Since(began) < rig.Patience {
		var status ipc.Status
		err := r.TryCall("status", ipc.Selector{Cwd: r.Home}, &status) // it may not listen yet
		if a := status.Anchor; err == nil && a.PromptTokens == prompt && a.AppendedMessages == 1 && (!settled || a.State == "anchored") {
			return time.Since(began)
		}
		<-time.After(200 * time.Microsecond)
	}
	r.T.Fatalf("a prompt of %d never showed", prompt)
	return 0
}

// firstAnswer is a job that is timed from the launch of a daemon.
func firstAnswer(r *rig.Rig, prompt int) job {
	return func() time.Duration {
		daemon := r.Command("ctxd", "serve")
		rig.Must(r.T, daemon.Start())
		took := shown(r, prompt, false)
		r.OK("stop")
		rig.Must(r.T, daemon.Wait())
		return took
	}
}

// BenchmarkFollow sets each large home beside a small one of the same agent.
func BenchmarkFollow(b *testing.B) {
	for _, c := range []struct {
		name             string
		home             func(r *rig.Rig, size, old int) writer
		small, size, old int
	}{
		{"transcript_100MB", claudeHome, 100e3, 100e6, 0},
		{"10000_old_transcripts", claudeHome, 100e3, 100e3, 10_000},
		{"database_1GB", hermesHome, 100, 100, 10_000},
		{"100000_rows", hermesHome, 100, 100_000, 0},
	} {
		b.Run(c.name, func(b *testing.B) {
			large, small := rig.New(b), rig.New(b)
			write, prompt := c.home(large, c.size, c.old), 61_000
			write(prompt, 30)
			c.home(small, c.small, 0)(prompt, 30)
			times := race(20, 1, firstAnswer(large, prompt), firstAnswer(small, prompt))
			reportTime(b, "first", times[0].median())
			reportRatio(b, "first/small", times[0].median(), times[1].median())

			d := large.Start()
			grow := func(lines int) time.Duration {
				prompt += 100
				write(prompt, lines)
				return shown(large, prompt, true)
			}
			reportTime(b, "write", race(20, 1, func() time.Duration { return grow(30) })[0].median())
			grow(4000) // about 230 KB for the tokenizer
			b.ReportMetric(megabytes(d.Stat("VmHWM")), "peak-MB")
		})
	}
}
