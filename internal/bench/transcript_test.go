package bench

import (
	"fmt"
	"os"
	"strings"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/internal/scribe"
)

type object = scribe.Object

// transcript is a growing Claude Code session in the rig's home directory.
type transcript struct {
	*scribe.Claude
	r    *rig.Rig
	path string
	rows int
}

func newTranscript(r *rig.Rig, size int) *transcript {
	t := &transcript{Claude: scribe.NewClaude("5f0c3c1e-7a54-4c1b-9d0e-2b6f8a1d4e77", r.Home), r: r}
	t.path = r.Write(t.Path(r.Path(".claude")), "")
	for size > 0 {
		turn := t.response(60_000) + t.toolResult(30)
		t.append(turn)
		size -= len(turn)
	}
	return t
}

func (t *transcript) append(rows string) {
	file, err := os.OpenFile(t.path, os.O_WRONLY|os.O_APPEND, 0)
	rig.Must(t.r.T, err)
	defer file.Close()
	_, err = file.WriteString(rows)
	rig.Must(t.r.T, err)
}

// response has the further fields that other status lines insist on.
func (t *transcript) response(prompt int) string {
	t.rows++
	return t.Reply(prompt, 95, object{"requestId": fmt.Sprint("req_", t.rows), "version": "2.1.358"})
}

// toolResult is source code that differs at every call, so that no cache helps.
func (t *transcript) toolResult(lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "%d\tif err := step%d(ctx); err != nil { return err }\n", i, t.rows*7+i)
	}
	return t.Result(text.String())
}

// input is what Claude Code gives its status line. Its counts lag the
// transcript, so a line that has the new figure must have read the new row.
func (t *transcript) input() string {
	return t.Status(t.r.Path(".claude"), 200_000, 0, 0, object{
		"version": "2.1.358", "exceeds_200k_tokens": false, "output_style": object{"name": "default"},
		"model":     object{"id": t.Model, "display_name": "Sonnet 4.6"},
		"workspace": object{"current_dir": t.Cwd, "project_dir": t.Cwd},
		"cost":      object{"total_cost_usd": 1.2, "total_duration_ms": 16626, "total_api_duration_ms": 164, "total_lines_added": 0, "total_lines_removed": 0},
		"context_window": object{
			"total_input_tokens": 0, "total_output_tokens": 0, "context_window_size": 200_000,
			"current_usage": nil, "used_percentage": nil, "remaining_percentage": nil,
		},
	})
}
