// Package resolver works out how large a route's context window is, and who says so.
//
// It is pure: callers gather the [Facts], and [Resolve] weighs them down a ladder of sources on which the
// first that knows wins. [Reconcile] then fits that answer to one session, whose agent may believe otherwise.
package resolver

import (
	"strconv"
	"time"

	"github.com/ctxd-project/ctxd/resolver/catalog"
)

// Source says what kind of authority a window rests on.
type Source string

// The sources, strongest first.
const (
	Pinned   Source = "pinned"   // the user set it
	Detected Source = "detected" // the provider said so, to a probe or in a rejection
	Table    Source = "table"    // a row for exactly this provider and model
	Family   Source = "family"   // borrowed from the model's vendor, or from an earlier version
	Fallback Source = "fallback" // nobody knows
	Agent    Source = "agent"    // sessions only: the agent deliberately runs the model at this size
)

// Origin is the place in a file that a value was read from.
type Origin struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// String returns "file:line", or the file alone when the line is unknown.
func (o Origin) String() string {
	if o.Line == 0 {
		return o.File
	}
	return o.File + ":" + strconv.Itoa(o.Line)
}

// PinRole says where on the ladder a pin acts.
type PinRole int

// The roles of a pin.
const (
	PinExact   PinRole = iota // beats everything
	PinDefault                // fills a miss in the tables, so it beats only family and fallback
	PinCap                    // lowers any result, even a pinned one
)

// Pin is a window that the user wrote down.
type Pin struct {
	Tokens  int
	Key     string   // as people write it: "model.context_length"
	Path    []string // the YAML keys, which may themselves hold dots
	Origin  Origin
	Role    PinRole
	Skipped string // why it does not apply; empty when it does
}

// Facts is everything that bears on a route's window.
type Facts struct {
	Route     Route // canonical
	Pins      []Pin // strongest first
	Confirmed []Evidence
	Learned   Learned
	Catalogs  []*catalog.Catalog // may hold nil entries; the built-in catalogue is implied
}

// Window is a size with its provenance.
type Window struct {
	Tokens      int
	InputTokens int // a limit on the prompt alone, never above Tokens; 0 when none is known
	Source      Source
	Detail      string
}

// Rung is one step of the ladder, kept so that an answer can be explained.
type Rung struct {
	Source Source
	Name   string
	Tokens int // 0 when it had nothing to say
	Origin Origin
	At     time.Time // when it was observed; zero for pins and table rows, whose Name carries their date
	Won    bool
	Why    string
}

// Resolution is a route's window and how it was reached.
type Resolution struct {
	Route  Route
	Window Window
	Known  Window // the best answer without pins
	Rungs  []Rung // strongest first; exactly one has won
	Notes  []Note
}
