// Package ipc is ctxd's socket: the wire types, the framing, the server and a
// Go client. The protocol is JSON-RPC 2.0 with one object a line; fields are
// only ever added. docs/protocol.md describes it.
package ipc

import (
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
)

// A Selector says what a query is about. A session wins; then an explicit
// route; then the latest live session for Cwd; then the profile's own route.
type Selector struct {
	Session  string `json:"session,omitempty"`
	Cwd      string `json:"cwd,omitempty"`
	Home     string `json:"home,omitempty"`
	Profile  string `json:"profile,omitempty"`
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
	BaseURL  string `json:"base_url,omitempty"`
}

// NamesRoute reports whether any part of a route is given.
func (s Selector) NamesRoute() bool { return s.Provider != "" || s.Model != "" || s.BaseURL != "" }

// Query is the params of every query, and of forget and doctor.
type Query struct {
	Selector
	// Format replaces the default line, as in "{model} {percent}".
	Format string `json:"format,omitempty"`
	// FreshMS makes the daemon look at the files again first, for this long at most.
	FreshMS int `json:"fresh_ms,omitempty"`
	// All makes a status carry every live session too.
	All bool `json:"all,omitempty"`
}

// OpenParams is the params of session.open.
type OpenParams struct {
	Selector
	Agent       string `json:"agent,omitempty"` // a name to list the session under
	AgentWindow int    `json:"agent_window,omitempty"`
	System      Raw    `json:"system,omitempty"`
	Tools       Raw    `json:"tools,omitempty"`
}

// MessagesParams is the params of session.messages.
type MessagesParams struct {
	Session  string   `json:"session"`
	Messages Messages `json:"messages"`
	At       *int     `json:"at,omitempty"` // replace the history from here; nil appends
}

// UsageParams is the params of session.usage.
type UsageParams struct {
	Session      string `json:"session"`
	Usage        Raw    `json:"usage"`
	Message      Raw    `json:"message,omitempty"` // the reply: one message, or a list of items
	RequestBytes int64  `json:"request_bytes,omitempty"`
}

// ErrorParams is the params of session.error and, without a session, diagnose.
type ErrorParams struct {
	Session      string `json:"session,omitempty"`
	Status       int    `json:"status"`
	Body         Text   `json:"body"`
	RequestBytes int64  `json:"request_bytes,omitempty"`
}

// ProbeParams is the params of probe.
type ProbeParams struct {
	Selector
	// Oversize, when positive, sends a prompt of this many tokens to draw a
	// rejection. It is billed if accepted, so the caller must have asked.
	Oversize int `json:"oversize,omitempty"`
}

// Raw is a JSON value that is passed on unread. Unlike json.RawMessage it
// shares the memory it was decoded from, since a value may be 64 MiB.
type Raw []byte

// MarshalJSON returns r itself.
func (r Raw) MarshalJSON() ([]byte, error) {
	if len(r) == 0 {
		return []byte("null"), nil
	}
	return r, nil
}

// UnmarshalJSON keeps data, leaving r empty for null.
func (r *Raw) UnmarshalJSON(data []byte) error {
	if string(data) != "null" {
		*r = data
	}
	return nil
}

// Text is a string. Any other JSON value sent in its place is read as its text.
type Text string

// UnmarshalJSON accepts any value.
func (t *Text) UnmarshalJSON(data []byte) error {
	*t = Text(gjson.ParseBytes(data).String())
	return nil
}

// MaxMessages bounds a session's history, and so any one report.
const MaxMessages = 500_000

// Messages is a list of a provider's own messages. Like [Raw], it shares the
// memory it was decoded from.
type Messages []Raw

// UnmarshalJSON splits a list of objects, stopping early if it is too long.
func (m *Messages) UnmarshalJSON(data []byte) (err error) {
	list := gjson.Parse(view(data))
	if !list.IsArray() && list.Type != gjson.Null {
		return errors.New("messages must be a list")
	}
	if *m = (Messages{}); list.Type == gjson.Null { // given, unlike a nil one
		return nil
	}
	list.ForEach(func(_, message gjson.Result) bool {
		switch {
		case !message.IsObject():
			err = fmt.Errorf("message %d is not an object", len(*m))
		case len(*m) == MaxMessages:
			err = fmt.Errorf("more than %d messages", MaxMessages)
		default:
			*m = append(*m, bytesOf(message.Raw))
		}
		return err == nil
	})
	return err
}
