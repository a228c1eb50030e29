// Package scribe writes transcripts in the formats of Claude Code and Codex,
// and drives their readers without a daemon. It is for tests.
package scribe

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"time"
)

// Object is a JSON object.
type Object = map[string]any

// Line encodes one row.
func Line(row Object) string {
	text, err := json.Marshal(row)
	if err != nil {
		panic(err)
	}
	return string(text) + "\n"
}

func merged(objects ...Object) Object {
	all := Object{}
	for _, o := range objects {
		maps.Copy(all, o)
	}
	return all
}

// Claude makes the rows of one Claude Code session. Each is a child of Leaf,
// and then becomes it.
type Claude struct {
	ID, Cwd, Model string
	At             time.Time
	Leaf           string
	rows           int
}

// NewClaude starts a session on a model with a window of 200,000.
func NewClaude(id, cwd string) *Claude {
	return &Claude{ID: id, Cwd: cwd, Model: "claude-sonnet-4-6", At: time.Now()}
}

// Path returns where a home keeps the session.
func (c *Claude) Path(home string) string {
	return filepath.Join(home, "projects", strings.NewReplacer("/", "-", ".", "-", "_", "-").Replace(c.Cwd), c.ID+".jsonl")
}

// Row returns a row of the chain. Later fields override earlier ones.
func (c *Claude) Row(kind string, fields ...Object) string {
	row := Object{"type": kind, "parentUuid": nil, "sessionId": c.ID, "cwd": c.Cwd, "timestamp": c.At, "isSidechain": false}
	if c.Leaf != "" {
		row["parentUuid"] = c.Leaf
	}
	c.rows++
	c.Leaf = fmt.Sprintf("00000000-0000-4000-8000-%012d", c.rows)
	return Line(merged(row, Object{"uuid": c.Leaf}, merged(fields...)))
}

// User returns a prompt.
func (c *Claude) User(content any, fields ...Object) string {
	return c.Row("user", Object{"message": Object{"role": "user", "content": content}}, merged(fields...))
}

// Result returns a tool's result, with the copy that the model never sees.
func (c *Claude) Result(content any) string {
	return c.User([]Object{{"type": "tool_result", "tool_use_id": "toolu_1", "content": content}}, Object{"toolUseResult": content})
}

// Reply returns a whole response.
func (c *Claude) Reply(prompt, completion int, fields ...Object) string {
	return c.Block(fmt.Sprint("msg_", c.rows), prompt, completion, fields...)
}

// Block returns one content block of the given response.
func (c *Claude) Block(response string, prompt, completion int, fields ...Object) string {
	return c.Row("assistant", Object{"requestedModel": c.Model, "message": Object{
		"id": response, "role": "assistant", "model": strings.TrimSuffix(c.Model, "[1m]"),
		"content": []Object{{"type": "text", "text": "Done."}}, "usage": claudeUsage(prompt, completion),
	}}, merged(fields...))
}

func claudeUsage(prompt, completion int) Object {
	return Object{"input_tokens": prompt / 10, "cache_read_input_tokens": prompt - prompt/10, "output_tokens": completion}
}

// Attachment returns injected context, which names the model.
func (c *Claude) Attachment(text string) string {
	return c.Row("attachment", Object{"attachment": Object{"identity": Object{"modelId": c.Model}}, "rendered": []Object{{"content": text}}})
}

// Failure returns the row that a failed request leaves.
func (c *Claude) Failure(status int, message string) string {
	return c.Row("assistant", Object{
		"isApiErrorMessage": true, "apiErrorStatus": status,
		"errorDetails": fmt.Sprintf(`%d {"type":"error","error":{"message":%q}}`, status, message),
		"message":      Object{"role": "assistant", "model": "<synthetic>", "usage": claudeUsage(0, 0)},
	})
}

// Compaction returns a boundary and its summary.
func (c *Claude) Compaction(left int, preserved ...string) string {
	c.Leaf = ""
	metadata := Object{"postTokens": left, "preservedMessages": Object{"uuids": preserved}}
	return c.Row("system", Object{"subtype": "compact_boundary", "compactMetadata": metadata}) +
		c.User("So far, a parser.", Object{"isCompactSummary": true})
}

// Status returns a status line's input. A prompt of 0 means no response yet.
func (c *Claude) Status(home string, window, prompt, completion int, fields ...Object) string {
	context := Object{"context_window_size": window, "current_usage": nil}
	if prompt > 0 {
		context["current_usage"] = claudeUsage(prompt, completion)
	}
	return Line(merged(Object{
		"session_id": c.ID, "transcript_path": c.Path(home), "cwd": c.Cwd,
		"model": Object{"id": c.Model}, "context_window": context,
	}, merged(fields...)))
}
