package ipc

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

// Error codes: JSON-RPC's own, then ctxd's.
const (
	CodeParse          = -32700
	CodeInvalidRequest = -32600
	CodeNoMethod       = -32601
	CodeInvalidParams  = -32602
	CodeInternal       = -32603

	CodeFailed   = -32000 // the request was understood and could not be carried out
	CodeNotFound = -32001 // no such session or profile
	CodeBusy     = -32002 // nothing was changed; try again
	CodeRefused  = -32003 // the caller is another user
)

// An Error is a JSON-RPC error.
type Error struct {
	Code    int        `json:"code"`
	Message string     `json:"message"`
	Data    *ErrorData `json:"data,omitempty"`
}

// ErrorData is what a program needs to recover from an [Error].
type ErrorData struct {
	Fix      string `json:"fix,omitempty"`      // a command to run
	Messages *int   `json:"messages,omitempty"` // the history's length, after a bad `at`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an [Error] with the given code.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// asError gives any error a code.
func asError(err error) *Error {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded
	}
	return &Error{Code: CodeFailed, Message: err.Error()}
}

// maxIDBytes bounds a request's ID, which is echoed in the reply.
const maxIDBytes = 1024

// request is a parsed line. Its fields point into that line.
type request struct {
	id     string // JSON; empty for a notification
	method string
	params Raw
}

func parseRequest(line []byte) (request, *Error) {
	// This also bounds nesting, so nothing downstream can overflow its stack.
	if !json.Valid(line) {
		return request{id: "null"}, Errorf(CodeParse, "the line is not valid JSON, or nests deeper than 10000")
	}
	var id, method, params gjson.Result
	root := gjson.Parse(view(line))
	if root.IsObject() {
		root.ForEach(func(key, value gjson.Result) bool {
			switch key.Str {
			case "id":
				id = value
			case "method":
				method = value
			case "params":
				params = value
			}
			return true
		})
	}
	req := request{id: id.Raw, method: method.Str}
	switch {
	case id.Type == gjson.JSON || id.IsBool() || len(id.Raw) > maxIDBytes:
		return request{id: "null"}, Errorf(CodeInvalidRequest, "id must be a number or a short string")
	case method.Type != gjson.String:
		if req.id == "" {
			req.id = "null"
		}
		return req, Errorf(CodeInvalidRequest, "a line must hold one object with a method")
	case params.IsObject():
		req.params = bytesOf(params.Raw)
	case params.Type != gjson.Null && params.Raw != "[]":
		return req, Errorf(CodeInvalidParams, "params must be an object")
	}
	return req, nil
}

// Decode reads a call's params into v. Its errors never quote a value.
func (c *Call) Decode(v any) error {
	if len(c.params) == 0 {
		return nil
	}
	err := json.Unmarshal(c.params, v)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := mismatch.Field[strings.LastIndexByte(mismatch.Field, '.')+1:]
		return Errorf(CodeInvalidParams, "%s must be of type %s", field, mismatch.Type.Kind())
	}
	if err != nil {
		return Errorf(CodeInvalidParams, "%v", err)
	}
	return nil
}

// view and bytesOf convert without copying, since a line may be 64 MiB. A line
// is never written to while a call that points into it is being served.
func view(b []byte) string    { return unsafe.String(unsafe.SliceData(b), len(b)) }
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
