package anchor

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
)

// maxMessages is far more than any real request holds.
const maxMessages = 500_000

var errNotRequest = errors.New(`not a request: it has no "messages", "input" or "contents"`)

// Request is the parts of a request body that bear on its size, as raw JSON.
type Request struct {
	Model         string
	System, Tools []byte // nil if absent
	Messages      [][]byte
	// Continues is set when the server holds the earlier history, so that
	// Messages are only the new ones.
	Continues bool
}

// ParseRequest takes apart a request body of any supported API. A bare array is
// read as its messages.
func ParseRequest(body []byte) (Request, error) {
	top, history, err := openRequest(body)
	if err != nil {
		return Request{}, err
	}
	rawOf := func(keys ...string) []byte {
		if v := top.get(keys...); v.Type != gjson.Null {
			return []byte(v.Raw)
		}
		return nil
	}
	r := Request{
		Model:  top.get("model", "modelId").Str,
		System: rawOf("system", "instructions", "systemInstruction", "system_instruction"),
		Tools:  rawOf("tools", "toolConfig", "functions"),

		Continues: rawOf("previous_response_id", "conversation") != nil,
	}
	for i, m := range history {
		if m.Type == gjson.String { // short for one message from the user
			m.Raw = `{"role":"user","content":` + m.Raw + `}`
		}
		if !m.IsObject() && m.Type != gjson.String {
			return Request{}, fmt.Errorf("message %d is not an object", i)
		}
		r.Messages = append(r.Messages, []byte(m.Raw))
	}
	return r, nil
}

// openRequest returns a request's fields and its messages. Their offsets count
// from the start of body.
func openRequest(body []byte) (top members, history []gjson.Result, err error) {
	if !json.Valid(body) {
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(body, new(json.RawMessage))); ok {
			return top, nil, fmt.Errorf("not valid JSON, or nested too deeply, at byte %d", syntax.Offset)
		}
	}
	list := gjson.ParseBytes(body)
	if !list.IsArray() {
		top = membersOf(list)
		list = top.get("messages", "input", "contents")
	}
	switch {
	case list.IsArray():
		list.ForEach(func(_, m gjson.Result) bool {
			history = append(history, m)
			return len(history) <= maxMessages
		})
		if len(history) > maxMessages {
			return top, nil, fmt.Errorf("more than %d messages", maxMessages)
		}
	case list.IsObject(), list.Type == gjson.String:
		history = append(history, list)
	default:
		return top, nil, errNotRequest
	}
	return top, history, nil
}
