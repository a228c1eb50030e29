package codex

import (
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/profiles/transcript"
)

type kind uint8

const (
	setting    kind = iota // names the model or the directory
	input                  // an item from the user or from Codex
	toolOutput             // an item that answers a call
	output                 // an item from the model
	record                 // the usage of one response
	count                  // a running count, which repeats the last usage
	compaction
	turnStart
	failure
	rollback
)

// A row is what is kept of one line.
type row struct {
	kind       kind
	at         time.Time
	model, cwd string
	window     int

	usage anchor.Usage
	// A count's total tells a repeat from the next response. Its estimate is
	// Codex's own, given in place of usage after a compaction.
	total, estimate int

	summary string // a compaction's path to the history that it leaves
	turns   int    // that a rollback undoes
	failure *transcript.Failure
}

type line = transcript.Row[row]

func parseRow(object gjson.Result) (r row, ok bool) {
	var kindName string
	var payload gjson.Result
	for key, value := range object.ForEach {
		switch key.Str {
		case "timestamp":
			r.at = value.Time()
		case "type":
			kindName = value.Str
		case "payload":
			payload = value
		}
	}
	if !payload.IsObject() {
		return r, false
	}
	switch kindName {
	case "response_item":
		r.kind = itemKind(payload)
	case "token_usage_record":
		r.kind, r.usage, r.model = record, usageOf(payload.Get("usage")), transcript.Name(payload.Get("model"))
	case "turn_context":
		r.readSettings(payload)
	case "compacted":
		if r.kind, r.summary = compaction, "payload.message"; payload.Get("replacement_history").IsArray() {
			r.summary = "payload.replacement_history"
		}
	case "event_msg":
		ok = r.readEvent(payload)
		return r, ok
	default:
		return r, false
	}
	return r, true
}

func itemKind(item gjson.Result) kind {
	switch name := item.Get("type").Str; {
	case strings.HasSuffix(name, "_output"):
		return toolOutput
	case name == "reasoning", strings.HasSuffix(name, "_call"), item.Get("role").Str == "assistant":
		return output
	}
	return input
}

func (r *row) readSettings(settings gjson.Result) {
	r.model, r.cwd = transcript.Name(settings.Get("model")), transcript.Name(settings.Get("cwd"))
}

func (r *row) readEvent(event gjson.Result) bool {
	switch event.Get("type").Str {
	case "thread_settings_applied":
		r.readSettings(event.Get("thread_settings"))
	case "task_started":
		r.kind, r.window = turnStart, transcript.Count(event.Get("model_context_window"))
	case "token_count":
		info := event.Get("info")
		last := info.Get("last_token_usage")
		r.kind, r.usage, r.window = count, usageOf(last), transcript.Count(info.Get("model_context_window"))
		r.total = int(info.Get("total_token_usage.total_tokens").Int())
		// An overflow is marked by forcing the total to the window.
		if r.usage.Prompt == 0 && r.total != r.window {
			r.estimate = transcript.Count(last.Get("total_tokens"))
		}
	case "task_complete":
		r.kind, r.failure = failure, readFailure(r.at, event.Get("error"))
		return r.failure != nil
	case "error": // where older versions put it
		r.kind, r.failure = failure, readFailure(r.at, event)
		return r.failure != nil
	case "thread_rolled_back":
		r.kind, r.turns = rollback, transcript.Count(event.Get("num_turns"))
	default:
		return false
	}
	return true
}

// usageOf gives zero for usage that is missing or a sum, which anchors nothing.
func usageOf(object gjson.Result) anchor.Usage {
	usage, _ := anchor.ParseUsage([]byte(object.Raw))
	return usage
}

// readFailure recognises Codex's own verdict, and else reads the provider's
// words, which Codex passes on for errors that it does not know.
func readFailure(at time.Time, failed gjson.Result) *transcript.Failure {
	if !failed.IsObject() {
		return nil
	}
	if failed.Get("codex_error_info").Str == "context_window_exceeded" {
		return transcript.Overflow(at)
	}
	message, status := failed.Get("message").Str, 400
	_, _ = fmt.Sscanf(message, "unexpected status %d", &status) // a 400's body comes bare
	return transcript.ReadFailure(at, status, message)
}
