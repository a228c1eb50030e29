package resolver

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

// Basis says why an agent believes its figure.
type Basis int

// The grounds for a belief.
const (
	Deliberate Basis = iota // it knows the model, and chose this size
	UserSet                 // the user configured it in the agent
	Guessed                 // it is the agent's default for a model it does not know
)

// Belief is the window that an agent works with, which decides when it really compresses.
type Belief struct {
	Agent     string
	Tokens    int // 0 when unknown
	Basis     Basis
	Predicted bool   // worked out from the agent's rules, and not read from the agent
	Detail    string // optional: where the figure comes from
	Fix       string // optional: a command that corrects the agent, where `ctxd pin` is not the best one
}

// Limit is a number of tokens cited in a rejection.
type Limit struct {
	Tokens    int
	InputOnly bool
}

// Reconcile returns the window of one session: the route's, unless the agent works with less or knows better than
// a fallback, and never more than a limit that the session itself ran into. It returns only the notes that it adds
// to [Resolution.NotesFor].
func Reconcile(r Resolution, b Belief, cited Limit) (Window, []Note) {
	var notes []Note
	w := r.Window.limitedBy(cited)
	alreadyNoted := slices.ContainsFunc(r.Notes, func(n Note) bool { return n.Code == NotePinAboveLimit })
	if r.Window.Source == Pinned && w.Tokens < r.Window.Tokens && !alreadyNoted {
		notes = append(notes, pinAboveLimitNote(r.Route, r.Window, w))
	}
	if b.Tokens <= 0 {
		return w, notes
	}
	if note, ok := b.dispute(r.Route, w); ok {
		notes = append(notes, note)
	}
	if b.Predicted || w.Source != Fallback && b.Tokens >= w.Tokens {
		return w, notes
	}
	return b.window().withInputLimit(w.InputTokens), notes
}

// NotesFor returns the route's notes that still hold for a session that shows w.
func (r Resolution) NotesFor(w Window) []Note {
	if w.Source == Fallback || r.Window.Source != Fallback {
		return r.Notes
	}
	// The session has a better figure than the fallback that these complain of.
	return slices.DeleteFunc(slices.Clone(r.Notes), func(n Note) bool {
		return n.Code == NoteFallback || n.Code == NoteWindowDisproved
	})
}

// limitedBy lowers a window to a cited limit. A fallback is no figure at all, so it gives way to a higher one too.
func (w Window) limitedBy(cited Limit) Window {
	const detail = "cited when the provider rejected a request of this session"
	switch {
	case cited.Tokens <= 0:
		return w
	case cited.InputOnly && w.Source == Fallback:
		return Window{Tokens: cited.Tokens, InputTokens: cited.Tokens, Source: Detected, Detail: detail}
	case cited.InputOnly:
		return w.withInputLimit(cited.Tokens)
	case cited.Tokens < w.Tokens || w.Source == Fallback:
		return Window{Tokens: cited.Tokens, Source: Detected, Detail: detail}.withInputLimit(w.InputTokens)
	}
	return w
}

// withInputLimit adds a limit on the prompt, if it is tighter than what w allows already.
func (w Window) withInputLimit(tokens int) Window {
	if tokens > 0 && tokens < cmp.Or(w.InputTokens, w.Tokens) {
		w.InputTokens = tokens
	}
	return w
}

func (b Belief) name() string { return cmp.Or(b.Agent, "the agent") }

func (b Belief) window() Window {
	w := Window{Tokens: b.Tokens}
	switch b.Basis {
	case UserSet:
		w.Source, w.Detail = Pinned, cmp.Or(b.Detail, "set in the settings of "+b.name())
	case Guessed:
		w.Source, w.Detail = Fallback, FallbackWords+": "+cmp.Or(b.Detail, b.name()+" is using its default")
	case Deliberate:
		w.Source, w.Detail = Agent, cmp.Or(b.Detail, b.name()+" runs this model at this size")
	}
	return w
}

// dispute returns a note when the agent's figure does harm, given the window w.
func (b Belief) dispute(route Route, w Window) (Note, bool) {
	if w.Source == Fallback || b.Tokens == w.Tokens || b.Predicted && roughlyEqual(b.Tokens, w.Tokens) {
		return Note{}, false
	}
	verb := "runs"
	if b.Predicted {
		verb = "is predicted to run"
	}
	claim := fmt.Sprintf("%s %s %s at %s tokens", b.name(), verb, route.Model, Commas(b.Tokens))
	if b.Basis == Guessed {
		claim += " (its " + FallbackWords + ")"
	}
	claim += fmt.Sprintf(", but the window is %s (%s)", Commas(w.Tokens), w.Source)
	fix := cmp.Or(b.Fix, route.command("pin", strconv.Itoa(w.Tokens)))
	switch {
	case b.Tokens > w.Tokens:
		return Note{NoteAgentWindowHigh, claim + ": it can overflow before it compresses", fix}, true
	// A deliberately smaller figure shows as the window, which says enough. A prediction never does.
	case b.Basis == Guessed, b.Predicted && b.Basis != UserSet:
		return Note{NoteAgentWindowLow, claim + ": it will compress too early", fix}, true
	}
	return Note{}, false
}

// roughlyEqual allows for 128K meaning 128,000 to one party and 131,072 to another, and 1M likewise.
func roughlyEqual(a, b int) bool { return max(a, b)-min(a, b) <= min(a, b)/20 }
