package daemon

import (
	"cmp"
	"reflect"
	"time"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/resolver"
)

// knowledge is all that a route has taught us. It is immutable once published,
// and its JSON form is part of the state file's schema.
type knowledge struct {
	Route  resolver.Route   `json:"route"`
	At     time.Time        `json:"at"`
	Window resolver.Learned `json:"window"`
	Ratio  *anchor.Ratio    `json:"ratio,omitempty"`
	Bytes  byteEvidence     `json:"bytes,omitzero"`
	// A transcript replays its last error at every start. These two say which
	// errors have been learned from already, or forgotten on purpose.
	Rejected  time.Time `json:"rejected,omitzero"`
	Forgotten time.Time `json:"forgotten,omitzero"`
}

// unknownRoute is the knowledge of a route that has taught nothing.
var unknownRoute = &knowledge{}

func (k *knowledge) ratio(model string) anchor.Ratio {
	if k.Ratio != nil {
		return *k.Ratio
	}
	return anchor.PriorRatio(model)
}

// standing returns a limit that a session met, unless its route has since seen
// it disproved, superseded or forgotten.
func (k *knowledge) standing(cited resolver.Limit, route resolver.Route) resolver.Limit {
	if r := k.Window.Rejection; route.Model == "" || r != nil && (r.Tokens == cited.Tokens || r.InputTokens == cited.Tokens) {
		return cited
	}
	return resolver.Limit{}
}

// taught reports whether there is anything to forget.
func (k *knowledge) taught() bool {
	return k.Ratio != nil || k.Bytes != byteEvidence{} || !reflect.ValueOf(k.Window).IsZero()
}

// redate brings evidence from before the clock was set back into the present,
// or it would outrank everything that is learned until that time comes again.
func (k *knowledge) redate(now time.Time) {
	for _, evidence := range []**resolver.Evidence{&k.Window.Probe, &k.Window.Rejection} {
		if old := *evidence; old != nil && old.At.Sub(now) > clockSlack {
			*evidence = new(*old)
			(*evidence).At = now.Add(-clockSlack)
		}
	}
	for _, at := range []*time.Time{&k.Window.AcceptedAt, &k.Rejected, &k.Forgotten} {
		if at.Sub(now) > clockSlack {
			*at = now.Add(-clockSlack)
		}
	}
}

// merged joins two accounts of a route that were kept apart, as by a daemon
// that ran from memory. Where they conflict, the later observation holds.
func merged(older, newer *knowledge) *knowledge {
	if older.At.After(newer.At) {
		older, newer = newer, older
	}
	if !newer.Forgotten.Before(older.At) {
		return newer
	}
	k, late := *older, newer.Window
	k.At, k.Rejected, k.Ratio = newer.At, maxTime(k.Rejected, newer.Rejected), cmp.Or(newer.Ratio, k.Ratio)
	if late.Probe != nil {
		k.Window = k.Window.WithProbe(*late.Probe)
	}
	if late.Rejection != nil {
		k.Window = withCited(k.Window, *late.Rejection)
	}
	if len(late.BaseModels) > 0 {
		k.Window = k.Window.WithBaseModels(late.BaseModels)
	}
	k.Window = k.Window.WithAccepted(late.Accepted, late.AcceptedAt)
	k.Window.Overflows = max(k.Window.Overflows, late.Overflows)
	k.Bytes = k.Bytes.accepted(newer.Bytes.Accepted).rejected(newer.Bytes.Rejected, newer.Bytes.Cited)
	return &k
}

// withCited records the limit that a rejection cited.
func withCited(l resolver.Learned, e resolver.Evidence) resolver.Learned {
	return l.WithRejection(cmp.Or(e.InputTokens, e.Tokens), e.InputTokens > 0, e.At)
}
