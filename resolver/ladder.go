package resolver

import (
	"cmp"
	"slices"
	"time"

	"github.com/ctxd-project/ctxd/resolver/catalog"
)

// A claim is a rung before the contest. One with a Why has lost already, or has nothing to say.
type claim struct {
	Rung
	input  int
	detail string       // the window's Detail, should it win
	date   catalog.Date // of a table row
	isPin  bool
}

func (c claim) stands() bool { return c.Why == "" }

func (c claim) window() Window {
	return Window{Tokens: c.Tokens, InputTokens: c.input, Source: c.Source, Detail: cmp.Or(c.detail, c.Name)}
}

// Resolve finds the window of a route. It always has an answer, if only the fallback.
func Resolve(f Facts) Resolution {
	tables, guesses := published(f)
	ladder := slices.Concat(
		pinClaims(f.Pins, PinExact),
		evidenceClaims(f, tables), tables,
		pinClaims(f.Pins, PinDefault), guesses,
	)
	inputLimit := settleInputLimit(ladder)

	known := slices.IndexFunc(ladder, func(c claim) bool { return c.stands() && !c.isPin })
	winner := slices.IndexFunc(ladder, claim.stands)
	for _, limit := range pinClaims(f.Pins, PinCap) {
		if limit.stands() && limit.Tokens < ladder[winner].Tokens {
			winner = len(ladder)
		} else if limit.stands() {
			limit.Why = "only lowers a window, and this one is no larger"
		}
		ladder = append(ladder, limit)
	}

	r := Resolution{Route: f.Route, Known: ladder[known].window().withInputLimit(inputLimit)}
	r.Window = r.Known
	if winner != known {
		r.Window = ladder[winner].window().withInputLimit(inputLimit)
		// A pin above a published window says that the row is out of date, and its input limit with it.
		if r.Known.Source == Detected || r.Window.Tokens <= r.Known.Tokens {
			r.Window = r.Window.withInputLimit(r.Known.InputTokens)
		}
	}
	// A row's input limit, unlike its window, is only advice to us, so one that was disproved simply goes.
	if f.Learned.Accepted > r.Window.InputTokens {
		r.Window.InputTokens = 0
	}
	r.Rungs = explain(ladder, winner)
	r.Notes = routeNotes(r, f.Learned)
	return r
}

func explain(ladder []claim, winner int) []Rung {
	rungs := make([]Rung, len(ladder))
	for i, c := range ladder {
		rungs[i] = c.Rung
		switch {
		case i == winner && c.Source == Fallback:
			rungs[i].Won, rungs[i].Why = true, "no other source knows"
		case i == winner && slices.ContainsFunc(ladder[:i], claim.stands):
			rungs[i].Won, rungs[i].Why = true, "caps whatever the others give"
		case i == winner:
			rungs[i].Won, rungs[i].Why = true, "the first source that knows"
		case c.stands():
			rungs[i].Why = "outranked by " + ladder[winner].Name
		}
	}
	return rungs
}

func pinClaims(pins []Pin, role PinRole) []claim {
	var claims []claim
	for _, pin := range pins {
		if pin.Role != role {
			continue
		}
		c := claim{Rung: Rung{Source: Pinned, Name: pin.Key, Tokens: pin.Tokens, Origin: pin.Origin, Why: pin.Skipped}, isPin: true}
		if c.stands() && pin.Tokens <= 0 {
			c.Why = "not a number of tokens"
		}
		if pin.Origin.File != "" {
			c.detail = pin.Key + " at " + pin.Origin.String()
		}
		claims = append(claims, c)
	}
	if role == PinExact && len(claims) == 0 {
		return []claim{silent(Pinned, "pin", "none is set for this route")}
	}
	return claims
}

// silent is a rung with nothing to say.
func silent(source Source, name, why string) claim {
	return claim{Rung: Rung{Source: source, Name: name, Why: why}}
}

// evidenceClaims lists what the provider itself has said, the most recent kind first, and last what a proxy lists.
func evidenceClaims(f Facts, tables []claim) []claim {
	var row claim
	if i := slices.IndexFunc(tables, claim.stands); i >= 0 {
		row = tables[i]
	}
	var claims, listed []claim
	add := func(e Evidence) {
		c := e.claim()
		switch {
		case e.promptLimit() <= 0:
			c.Why = "named no window"
		case e.Kind == Listed:
			listed = append(listed, c)
			return
		case f.Learned.Accepted > e.promptLimit():
			c.Why = "disproved by an accepted prompt of " + Commas(f.Learned.Accepted) + " tokens"
		case !e.At.IsZero() && row.date.Start().After(e.At):
			c.Why = "older than " + row.Name
		}
		claims = append(claims, c)
	}
	for _, e := range []*Evidence{f.Learned.Rejection, f.Learned.Probe} {
		if e != nil {
			add(*e)
		}
	}
	if failure := f.Learned.ProbeFailure; failure != nil {
		c := silent(Detected, "the latest probe", "failed: "+failure.Message)
		c.At = failure.At
		claims = append(claims, c)
	}
	for _, e := range f.Confirmed {
		e.Kind = cmp.Or(e.Kind, Confirmed)
		add(e)
	}
	if len(claims) == 0 {
		claims = append(claims, silent(Detected, "probe or rejection", "the provider has named no limit"))
	}
	return append(claims, listed...)
}

func (e *Evidence) claim() claim {
	c := claim{Rung: Rung{Source: Detected, Tokens: e.Tokens, Origin: e.Origin, At: e.At}, input: e.InputTokens}
	switch e.Kind {
	case Rejected:
		c.Name = "a rejection"
	case Confirmed:
		c.Name = "the agent's confirmed cache"
	case Listed:
		c.Source, c.Name = Table, "the proxy's model list"
	default:
		c.Name = "a probe"
	}
	if c.Tokens > 0 {
		c.input = min(c.input, c.Tokens)
	} else if e.Kind != Rejected {
		c.Tokens = c.input // a model list that gives one figure gives no other
	}
	c.detail = "from " + c.Name
	if e.Detail != "" {
		c.detail += ": " + e.Detail
	}
	if !e.At.IsZero() {
		c.detail += ", " + e.At.UTC().Format(time.RFC3339)
	}
	return c
}

// settleInputLimit deals with a rejection that cited only a limit on the prompt, and returns that limit.
// It leaves the window to a lower rung that knows one large enough; otherwise it is the best window we have.
func settleInputLimit(ladder []claim) int {
	i := slices.IndexFunc(ladder, func(c claim) bool { return c.stands() && c.Tokens == 0 })
	if i < 0 {
		return 0
	}
	c, rest := &ladder[i], ladder[i+1:]
	next := &rest[slices.IndexFunc(rest, func(c claim) bool { return c.stands() && !c.isPin })]
	c.Tokens = c.input
	if next.Source != Fallback && next.Tokens > c.input {
		c.Why = "limits only the prompt, so it sets the input limit and not the window"
		next.detail = next.window().Detail + "; input limit detected " + c.detail
		next.input = c.input
	}
	return c.input
}
