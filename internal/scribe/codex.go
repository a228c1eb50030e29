package scribe

import (
	"path/filepath"
	"time"
)

// Codex makes the rows of one Codex thread.
type Codex struct {
	ID, Cwd, Model string
	Window         int
	total          int
}

// NewCodex starts a thread on a model with a budget of 272,000.
func NewCodex(id, cwd string) *Codex {
	return &Codex{ID: id, Cwd: cwd, Model: "gpt-5.5", Window: 258_400}
}

// Path returns where a home keeps the thread's first rollout, or with a suffix
// such as "_2" a later one.
func (c *Codex) Path(home, suffix string) string {
	return filepath.Join(home, "sessions", "2027", "01", "02", "rollout-2027-01-02T10-00-00-"+c.ID+suffix+".jsonl")
}

// Row returns a row of any type.
func (c *Codex) Row(kind string, payload ...Object) string {
	return Line(Object{"timestamp": time.Now(), "type": kind, "payload": merged(payload...)})
}

// Event returns an event_msg row.
func (c *Codex) Event(kind string, fields Object) string {
	return c.Row("event_msg", Object{"type": kind}, fields)
}

// Meta returns a rollout's first row.
func (c *Codex) Meta(fields ...Object) string {
	return c.Row("session_meta", Object{"id": c.ID, "cwd": c.Cwd, "model_provider": "openai", "history_mode": "paginated"}, merged(fields...))
}

// Turn returns the start of a turn and its prompt.
func (c *Codex) Turn(text string) string {
	return c.Event("task_started", Object{"model_context_window": c.Window}) +
		c.Row("turn_context", Object{"model": c.Model, "cwd": c.Cwd}) + c.Message("user", text)
}

// Message returns a message item.
func (c *Codex) Message(role, text string) string {
	return c.Row("response_item", Object{"type": "message", "role": role, "content": []Object{{"type": "input_text", "text": text}}})
}

// Reply returns a response and the record of its usage.
func (c *Codex) Reply(prompt, completion int) string {
	return c.Message("assistant", "Done.") + c.Row("token_usage_record", Object{"model": c.Model, "usage": codexUsage(prompt, completion)})
}

// Output returns a tool's output.
func (c *Codex) Output(text string) string {
	return c.Row("response_item", Object{"type": "function_call_output", "call_id": "call_1", "output": text})
}

// Count returns the running count after a response. With no prompt it is the
// estimate that follows a compaction.
func (c *Codex) Count(prompt, completion int) string {
	usage := codexUsage(prompt, completion)
	if prompt > 0 {
		c.total += prompt + completion
	} else {
		usage["output_tokens"] = 0
	}
	return c.Event("token_count", Object{"info": Object{
		"last_token_usage": usage, "total_token_usage": Object{"total_tokens": c.total}, "model_context_window": c.Window,
	}})
}

func codexUsage(prompt, completion int) Object {
	return Object{"input_tokens": prompt, "cached_input_tokens": prompt / 2, "output_tokens": completion, "total_tokens": prompt + completion}
}
