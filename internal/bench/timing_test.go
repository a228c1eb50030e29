package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/internal/rig"
)

// A job does some work and returns how long the part that counts took.
type job func() time.Duration

type samples []time.Duration

func (s samples) quantile(q float64) time.Duration { return s[int(q*float64(len(s)-1))] }
func (s samples) median() time.Duration            { return s.quantile(0.5) }

// race times jobs in alternating bursts, so that a noisy moment hits them all.
func race(rounds, burst int, jobs ...job) []samples {
	times := make([]samples, len(jobs))
	for round := -1; round < rounds; round++ { // the first warms up
		for i, job := range jobs {
			for range burst {
				if took := job(); round >= 0 {
					times[i] = append(times[i], took)
				}
			}
		}
	}
	for _, s := range times {
		slices.Sort(s)
	}
	return times
}

func reportTime(b *testing.B, unit string, d time.Duration) {
	b.ReportMetric(0, "ns/op") // the benchmark's own duration means nothing
	b.ReportMetric(float64(d)/float64(time.Microsecond), unit+"-µs")
}

func reportRatio(b *testing.B, unit string, a, baseline time.Duration) {
	b.ReportMetric(float64(a)/float64(baseline), unit)
}

func megabytes(kib int) float64 { return float64(kib) * 1024 / 1e6 }

// install builds a program of this checkout as `go install` would.
func install(b *testing.B, pkg string) string {
	path := filepath.Join(b.TempDir(), filepath.Base(pkg))
	cmd := exec.Command("go", "build", "-o", path, pkg)
	cmd.Dir = rig.Root()
	if output, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	return path
}

// timeRun runs a program to its end. Its streams are files, so no goroutine of
// ours competes with it.
func timeRun(r *rig.Rig, stdin string, argv ...string) (took time.Duration, output string, state *os.ProcessState) {
	in, err := os.Open(r.Write("io/stdin", stdin))
	rig.Must(r.T, err)
	defer in.Close()
	out, err := os.Create(r.Path("io/stdout"))
	rig.Must(r.T, err)
	defer out.Close()
	cmd := r.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout = in, out
	began := time.Now()
	_ = cmd.Run() // callers judge by the output
	return time.Since(began), r.Read("io/stdout"), cmd.ProcessState
}

// program is a job that runs a program and checks what it prints.
func program(r *rig.Rig, stdin, want string, argv ...string) job {
	return func() time.Duration {
		took, output, _ := timeRun(r, stdin, argv...)
		if !strings.Contains(output, want) {
			r.T.Fatalf("%v printed %.200q, want %q", argv, output, want)
		}
		return took
	}
}

// roundTrip is a job that sends one line and reads one.
func roundTrip(b *testing.B, wire *rig.Wire, line string) job {
	request := []byte(line + "\n")
	if reply := wire.Ask(line); strings.Contains(reply, `"error"`) || strings.HasPrefix(reply, "error") {
		b.Fatal(reply)
	}
	rig.Must(b, wire.SetReadDeadline(time.Time{}))
	return func() time.Duration {
		began := time.Now()
		_, err := wire.RoundTrip(request)
		took := time.Since(began)
		rig.Must(b, err)
		return took
	}
}

// pinned is a Hermes config with a pin.
func pinned(tokens int) string {
	return fmt.Sprintf("model:\n  default: us.anthropic.claude-opus-5\n  provider: bedrock\n  context_length: %d\ncompression:\n  threshold: 0.8\n", tokens)
}
