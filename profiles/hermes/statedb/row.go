package statedb

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
)

const (
	// maxRowBytes bounds the text that is loaded from one row. A larger one is
	// priced from excerpts and has no fingerprint. Hermes cuts tool output far shorter.
	maxRowBytes = 1 << 20
	// rowOverhead is what fetching a row costs, in bytes of text read.
	rowOverhead = 512
	// encodedPrefix introduces content that is stored as JSON.
	encodedPrefix = "\x00json:"
)

// A row is a message as stored. Values are decoded JSON, and nil for NULL.
type row struct {
	id                  int64
	role                string
	content, apiContent any
	toolCallID          any
	toolCalls           any
	reasoning           any
	size                int
}

func (r row) oversized() bool { return r.size > maxRowBytes }

// cost is what reading the row takes out of a look's budget.
func (r row) cost() int { return rowOverhead + min(r.size, maxRowBytes) }

// head reads a message's role and size. octet_length does not load the text
// that it measures.
func (db *snapshot) head(id int64) (r row) {
	for head := range db.rows(`SELECT role, coalesce(octet_length(content), 0) +
			coalesce(octet_length({messages.api_content}), 0) + coalesce(octet_length({messages.tool_calls}), 0) +
			coalesce(octet_length({messages.reasoning_content}), octet_length({messages.reasoning}), 0)
		FROM messages WHERE id = ?`, id) {
		r = row{id: id, role: head.ColumnText(0), size: head.ColumnInt(1)}
	}
	return r
}

func (db *snapshot) row(id int64) row {
	r := db.head(id)
	if r.oversized() {
		return r
	}
	for body := range db.rows(`SELECT content, {messages.api_content}, {messages.tool_call_id}, {messages.tool_calls},
			coalesce(nullif({messages.reasoning_content}, ''), {messages.reasoning})
		FROM messages WHERE id = ?`, id) {
		r.content, r.apiContent = decodeContent(nullableText(body, 0)), decodeContent(nullableText(body, 1))
		r.toolCallID, r.toolCalls, r.reasoning = nullableText(body, 2), decodeJSON(body.ColumnText(3)), nullableText(body, 4)
	}
	return r
}

func (db *snapshot) role(id int64) string { return db.head(id).role }

func (db *snapshot) writtenAt(id int64) time.Time {
	for row := range db.rows(`SELECT {messages.timestamp} FROM messages WHERE id = ?`, id) {
		return unixTime(row.ColumnFloat(0))
	}
	return time.Time{}
}

func nullableText(row *sqlite3.Stmt, column int) any {
	if row.ColumnType(column) == sqlite3.NULL {
		return nil
	}
	return row.ColumnText(column)
}

// decodeContent undoes the prefix under which Hermes stores content that is not plain text.
func decodeContent(stored any) any {
	text, _ := stored.(string)
	if encoded, ok := strings.CutPrefix(text, encodedPrefix); ok {
		return decodeJSON(encoded)
	}
	return stored
}

// decodeJSON keeps numbers as they were written, and text that is not JSON as text.
func decodeJSON(text string) (value any) {
	if text == "" {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return text
	}
	return value
}

// sent returns the content that went to the provider.
func (r row) sent() any {
	if text, _ := r.apiContent.(string); text != "" && r.conversational() {
		return text
	}
	return r.content
}

func (r row) conversational() bool { return r.role == "user" || r.role == "assistant" }
