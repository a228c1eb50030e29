package anchor

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/gjson"
)

// maxEvents leaves room for the longest reply, streamed a token at a time.
const maxEvents = 1_000_000

// errNotResponse never quotes the input, which may hold message text.
var errNotResponse = errors.New("not a valid JSON object, JSON array or event stream")

// eachEvent calls visit with each JSON object of a response: the body itself,
// or the events of a stream. A stream that breaks off gives those it has.
func eachEvent(raw []byte, visit func(gjson.Result)) error {
	raw = trimmed(raw)
	if bytes.HasPrefix(raw, []byte(`"`)) {
		var text string
		if json.Unmarshal(raw, &text) != nil {
			return errNotResponse
		}
		raw = trimmed([]byte(text))
	}
	if len(raw) == 0 || string(raw) == "null" {
		return nil
	}
	isSSE := raw[0] != '{' && raw[0] != '['
	if isSSE {
		raw = sseData(raw)
	}

	count := 0
	take := func(_, event gjson.Result) bool {
		if event.IsObject() {
			visit(event)
		}
		count++
		return count <= maxEvents
	}
	// The decoder refuses deep nesting, and finds the end of each value.
	decoder := json.NewDecoder(bytes.NewReader(raw))
	for seen := false; ; seen = true {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			if seen && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
				return nil
			}
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && !isSSE {
				return fmt.Errorf("%w: see byte %d", errNotResponse, syntax.Offset)
			}
			return errNotResponse
		}
		if v := gjson.ParseBytes(value); v.IsArray() {
			v.ForEach(take)
		} else {
			take(gjson.Result{}, v)
		}
		if count > maxEvents {
			return fmt.Errorf("more than %d events", maxEvents)
		}
	}
}

// sseData returns the payloads of a server-sent event stream, one after another.
func sseData(stream []byte) []byte {
	var data []byte
	for line := range bytes.Lines(stream) {
		payload, ok := bytes.CutPrefix(line, []byte("data:"))
		if string(bytes.TrimSpace(payload)) == "[DONE]" {
			payload = []byte("{}") // OpenAI's last event says nothing, and not in JSON
		}
		if ok {
			data = append(data, payload...)
		}
	}
	return bytes.TrimSpace(data)
}

func trimmed(raw []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("\uFEFF")))
}
