package bench

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/internal/rig"
)

// transcript is a growing Claude Code session.
type transcript struct {
	r          *rig.Rig
	path       string
	rows, size int
}

const sessionID = "5f0c3c1e-7a54-4c1b-9d0e-2b6f8a1d4e77"

func newTranscript(r *rig.Rig, size int) *transcript {
	t := &transcript{r: r, path: r.Write(".claude/projects/-app/"+sessionID+".jsonl", "")}
	t.append(func(w io.Writer) {
		for t.size < size {
			t.response(w, 60_000)
			t.toolResult(w, 60)
		}
	})
	return t
}

func (t *transcript) append(write func(io.Writer)) {
	file, err := os.OpenFile(t.path, os.O_WRONLY|os.O_APPEND, 0)
	rig.Must(t.r.T, err)
	defer file.Close()
	buffer := bufio.NewWriter(file)
	write(buffer)
	rig.Must(t.r.T, buffer.Flush())
}

func (t *transcript) row(w io.Writer, kind, message string) {
	const uuid = `"00000000-0000-4000-8000-%012d"`
	parent := "null"
	if t.rows++; t.rows > 1 {
		parent = fmt.Sprintf(uuid, t.rows-1)
	}
	n, _ := fmt.Fprintf(w, `{"parentUuid":%s,"isSidechain":false,"type":%q,"message":%s,"requestId":"req_%d","uuid":`+uuid+
		`,"timestamp":%q,"cwd":%q,"sessionId":%q,"version":"2.1.358"}`+"\n",
		parent, kind, message, t.rows, t.rows, time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), t.r.Home, sessionID)
	t.size += n
}

func (t *transcript) response(w io.Writer, prompt int) {
	t.row(w, "assistant", fmt.Sprintf(`{"id":"msg_%d","type":"message","role":"assistant","model":"claude-sonnet-4-6",`+
		`"content":[{"type":"tool_use","id":"toolu_%[1]d","name":"Read","input":{"file_path":"main.go"}}],"stop_reason":"tool_use",`+
		`"usage":{"input_tokens":5,"cache_creation_input_tokens":0,"cache_read_input_tokens":%d,"output_tokens":95}}`, t.rows, prompt))
}

func (t *transcript) toolResult(w io.Writer, lines int) {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, `%d\tif err := step%d(ctx); err != nil { return err }\n`, i, t.rows*7+i)
	}
	t.row(w, "user", fmt.Sprintf(`{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_%d","content":"%s"}]}`, t.rows-1, &text))
}

// input is what Claude Code gives its status line. Its counts lag the
// transcript, so a line that has the new figure must have read the new row.
func (t *transcript) input() string {
	return fmt.Sprintf(`{"session_id":%q,"transcript_path":%q,"cwd":%q,"version":"2.1.358",`+
		`"model":{"id":"claude-sonnet-4-6","display_name":"Sonnet 4.6"},"workspace":{"current_dir":%[3]q,"project_dir":%[3]q},`+
		`"output_style":{"name":"default"},"cost":{"total_cost_usd":1.2,"total_duration_ms":16626,"total_api_duration_ms":164,"total_lines_added":0,"total_lines_removed":0},`+
		`"context_window":{"total_input_tokens":0,"total_output_tokens":0,"context_window_size":200000,"current_usage":null,"used_percentage":null,"remaining_percentage":null},`+
		`"exceeds_200k_tokens":false}`, sessionID, t.path, t.r.Home)
}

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
		{"ccline", 60, []string{filepath.Join(modules, "@cometix/ccline-linux-x64/ccline")}},
		{"ccusage", 5, []string{filepath.Join(modules, ".bin/ccusage"), "statusline", "--offline"}},
		{"ccstatusline", 5, []string{filepath.Join(modules, ".bin/ccstatusline")}},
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
				t.append(func(w io.Writer) { t.response(w, prompt) })
				return fmt.Sprintf("ctx %dK/200K", prompt/1000)
			}
			ours := func() time.Duration { return program(r, t.input(), grow(), ctxline, "--claude")() }
			reportTime(b, "first", ours())

			lightest := int64(math.MaxInt64)
			for i, peer := range peers {
				var peak int64
				times := race(peer.rounds, 1, ours, program(r, "", "", empty), func() time.Duration {
					grow()
					took, output, state := timeRun(r, t.input(), peer.argv...)
					if !strings.Contains(output, "Sonnet") {
						b.Fatalf("%s printed %q", peer.name, output)
					}
					peak = max(peak, state.SysUsage().(*syscall.Rusage).Maxrss)
					return took
				})
				lightest = min(lightest, peak)
				reportRatio(b, peer.name+"/ours", times[2].median(), times[0].median())
				if i == 0 {
					reportTime(b, "median", times[0].median())
					reportRatio(b, peer.name+"/empty", times[2].median(), times[1].median())
				}
			}
			// Pending tool output brings in the tokenizer, as any real session does.
			t.append(func(w io.Writer) { t.toolResult(w, 60) })
			program(r, t.input(), "ctx ", ctxline, "--claude")()
			b.ReportMetric(float64(d.Stat("VmHWM"))/1000, "daemon-peak-MB")
			b.ReportMetric(float64(lightest)/1000, "lightest-peer-MB")
		})
	}
}
