package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/ctxd-project/ctxd/anchor"
)

// inputKind is what a script has piped in.
type inputKind int

const (
	requestInput inputKind = iota + 1
	messagesInput
	responseInput
	errorInput
)

// kindOf tells inputs apart by their shape. It refuses what it does not know,
// because to take that for an answer would lift a standing rejection.
func kindOf(body []byte, status int) (inputKind, error) {
	if status >= 300 {
		return errorInput, nil
	}
	if len(body) == 0 {
		return 0, errors.New("the input is empty; pipe in a request, a response or an error")
	}
	first := gjson.ParseBytes(body)
	list := first.IsArray()
	if list {
		first = first.Get("0")
	}
	has := func(paths ...string) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return first.Get(path).Type != gjson.Null })
	}
	// A saved history may keep each reply's usage, and is still a history.
	if has("role", "parts") && (list || !has("usage")) {
		return messagesInput, nil
	}

	_, err := anchor.ParseUsage(body)
	switch {
	case err == nil, errors.Is(err, anchor.ErrSummed):
		return responseInput, nil
	case errors.Is(err, anchor.ErrFailed):
		return errorInput, nil
	case !errors.Is(err, anchor.ErrNoUsage):
		return 0, fmt.Errorf("%w; if this is an error's body, pass its --status", err)
	}

	switch {
	case !list && !first.IsObject(): // server-sent events
		return responseInput, nil
	case has("detail"), first.Get("message").Type == gjson.String:
		return errorInput, nil
	case has("usage", "usageMetadata", "choices", "candidates", "object", "done", "stopReason", "prompt_tokens", "input_tokens"):
		return responseInput, nil
	case has("type") && has("content", "summary", "encrypted_content", "call_id", "id"), list && !first.Exists():
		return messagesInput, nil
	case !list && has("messages", "input", "contents"):
		return requestInput, nil
	case !json.Valid(body): // a stream, one event a line
		return responseInput, nil
	}
	return 0, errors.New("the input is not a request, a message, a response or an error that ctxd knows")
}

// asList turns one message, or several in a row as in JSON Lines, into a list.
func asList(body []byte) ([]byte, error) {
	if gjson.ParseBytes(body).IsArray() {
		return body, nil
	}
	var messages [][]byte
	for decoder := json.NewDecoder(bytes.NewReader(body)); decoder.More(); {
		var message json.RawMessage
		if decoder.Decode(&message) != nil {
			return nil, fmt.Errorf("message %d is not valid JSON", len(messages))
		}
		messages = append(messages, message)
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(messages, []byte(","))), nil
}
