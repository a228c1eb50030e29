package bench

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/internal/rig"
)

// BenchmarkStatusLine appends a response before every run of every program.
func BenchmarkStatusLine(b *testing.B) {
	modules := os.Getenv("CTXD_PEERS")
	if modules == "" {
		b.Skip("run `make bench`, which installs the peers")
	}
	peers := []struct {
		name   string
		rounds int
		argv   []string
	}{
		{"ccline", 100, []string{filepath.Join(modules, "@cometix/ccline-linux-x64/ccline")}},
		{"ccusage", 3, []string{filepath.Join(modules, ".bin/ccusage"), "statusline", "--offline"}},
		{"ccstatusline", 3, []string{filepath.Join(modules, ".bin/ccstatusline")}},
	}
	rig.Must(b, os.Chmod(peers[0].argv[0], 0o755)) // its package leaves that to an install script
	ctxline, empty := install(b, "./cmd/ctxline"), install(b, "./internal/bench/empty")

	for _, size := range []struct {
		name  string
		bytes int
	}{{"100KB", 100e3}, {"10MB", 10e6}, {"100MB", 100e6}} {
		b.Run(size.name, func(b *testing.B) {
			r := rig.New(b)
			r.Setenv("TMPDIR", r.Mkdir("tmp"))
			d := r.Start()
			t, prompt := newTranscript(r, size.bytes), 0
			// grow returns the figure that our line must then show.
			grow := func() string {
				prompt = 61_000 + (prompt+1000)%50_000/1000*1000
				t.append(t.response(prompt))
				return fmt.Sprintf("ctx %dK/200K", prompt/1000)
			}
			ours := func() time.Duration { return program(r, t.input(), grow(), ctxline, "--claude")() }
			reportTime(b, "first", ours())

			lightest := int64(math.MaxInt64)
			for i, peer := range peers {
				var peak int64
				theirs := func() time.Duration {
					grow()
					took, output, state := timeRun(r, t.input(), peer.argv...)
					if !strings.Contains(output, "Sonnet") {
						b.Fatalf("%s printed %q", peer.name, output)
					}
					peak = max(peak, state.SysUsage().(*syscall.Rusage).Maxrss)
					return took
				}
				// Ours and the empty program each start on the caches that the peer left.
				times := race(peer.rounds, 1, ours, theirs, program(r, "", "", empty), theirs)
				lightest = min(lightest, peak)
				reportRatio(b, peer.name+"/ours", times[1].median(), times[0].median())
				if i == 0 {
					reportTime(b, "median", times[0].median())
					reportRatio(b, peer.name+"/empty", times[1].median(), times[2].median())
				}
			}
			// Pending tool output brings in the tokenizer, as any real session does.
			t.append(t.toolResult(60))
			program(r, t.input(), "ctx ", ctxline, "--claude")()
			b.ReportMetric(megabytes(d.Stat("VmHWM")), "daemon-peak-MB")
			// A child's peak starts at ours, which hides a peer's on a small transcript.
			if size.bytes == 100e6 {
				b.ReportMetric(megabytes(int(lightest)), "lightest-peer-MB")
			}
		})
	}
}
