package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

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
	_, err := anchor.ParseUsage(body)
	switch {
	case err == nil, errors.Is(err, anchor.ErrSummed):
		return responseInput, nil
	case !errors.Is(err, anchor.ErrNoUsage):
		return 0, fmt.Errorf("%w; if this is an error's body, pass its --status", err)
	}

	first := gjson.ParseBytes(body)
	list := first.IsArray()
	if list {
		first = first.Get("0")
	}
	has := func(paths ...string) bool {
		for _, path := range paths {
			if first.Get(path).Type != gjson.Null {
				return true
			}
		}
		return false
	}
	stream := !json.Valid(body)
	switch {
	case has("error", "__type", "detail"), first.Get("message").Type == gjson.String,
		stream && bytes.Contains(body, []byte(`"error":{`)):
		return errorInput, nil
	case stream, has("usage", "usageMetadata", "choices", "candidates", "object", "done", "stopReason", "prompt_tokens", "input_tokens"):
		return responseInput, nil
	case has("role", "type", "parts"), list && !first.Exists():
		return messagesInput, nil
	case !list && has("messages", "input", "contents"):
		return requestInput, nil
	}
	return 0, errors.New("the input is not a request, a message, a response or an error that ctxd knows")
}
