package resolver

import (
	"cmp"
	"slices"
	"time"
)

// EvidenceKind says how a figure was obtained.
type EvidenceKind string

// The kinds of evidence.
const (
	Probed    EvidenceKind = "probed"    // the provider answered a probe
	Rejected  EvidenceKind = "rejected"  // the provider cited it when refusing a request
	Confirmed EvidenceKind = "confirmed" // the agent's own cache marks it as confirmed by the provider
	Listed    EvidenceKind = "listed"    // a proxy repeated its catalogue, which makes it only a table row
)

// Evidence is what a provider said about a window. Either figure may be 0.
type Evidence struct {
	Kind        EvidenceKind `json:"kind"`
	Tokens      int          `json:"tokens,omitempty"`
	InputTokens int          `json:"input_tokens,omitempty"`
	At          time.Time    `json:"at,omitzero"`
	Detail      string       `json:"detail,omitempty"`
	Origin      Origin       `json:"origin,omitzero"`
}

// Failure is a probe that told us nothing.
type Failure struct {
	At      time.Time `json:"at,omitzero"`
	Message string    `json:"message"`
	Fix     string    `json:"fix,omitempty"`
}

// Learned is all that is remembered of a route's window. Its methods return a changed copy and never write through
// its pointers, so values may be shared between snapshots.
//
// Where two observations conflict the later one holds, in whichever order they are told: an old transcript is often
// read after a fresh probe. So Accepted never contradicts Rejection, nor a Probe that was measured.
type Learned struct {
	Probe        *Evidence `json:"probe,omitempty"`
	Rejection    *Evidence `json:"rejection,omitempty"`
	ProbeFailure *Failure  `json:"probe_failure,omitempty"` // only while the latest probe is one that failed
	BaseModels   []string  `json:"base_models,omitempty"`   // what an opaque ARN stands for
	Accepted     int       `json:"accepted,omitempty"`      // the largest prompt that was answered
	AcceptedAt   time.Time `json:"accepted_at,omitzero"`
	Overflows    int       `json:"overflows,omitempty"` // overflows that cited no limit
}

// WithProbe records a probe's answer. Limits also rise, so it replaces one cited in an earlier rejection.
func (l Learned) WithProbe(e Evidence) Learned {
	e.Kind = cmp.Or(e.Kind, Probed)
	previous := l.Probe
	l.ProbeFailure = nil
	if e.Kind == Listed {
		// A list is news only when it changes: the same row, read again, does not undo what a rejection proved.
		if previous != nil && previous.promptLimit() != e.promptLimit() && l.Rejection.before(e.At) {
			l.Rejection = nil
		}
		l.Probe = &e
		return l
	}
	if l.Rejection.before(e.At) {
		l.Rejection = nil
	}
	l.Probe = &e
	return l.measured(e)
}

// WithRejection records a limit cited in a rejection: the window or, with inputOnly, a limit on the prompt alone.
func (l Learned) WithRejection(tokens int, inputOnly bool, at time.Time) Learned {
	e := Evidence{Kind: Rejected, Tokens: tokens, At: at}
	if inputOnly {
		e.Tokens, e.InputTokens = 0, tokens
	}
	probedSince := l.Probe != nil && l.Probe.Kind != Listed && l.Probe.At.After(at)
	rejectedSince := l.Rejection != nil && l.Rejection.At.After(at)
	disprovedSince := l.Accepted > tokens && l.AcceptedAt.After(at)
	if tokens <= 0 || probedSince || rejectedSince || disprovedSince {
		return l
	}
	if inputOnly && l.Rejection != nil && l.Rejection.Tokens >= tokens {
		e.Tokens = l.Rejection.Tokens // a window cited earlier still stands beside it
	}
	l.Rejection = &e
	return l.measured(e)
}

// measured settles a new measurement against the largest accepted prompt.
func (l Learned) measured(e Evidence) Learned {
	l.Overflows = 0
	switch {
	case l.Accepted <= e.promptLimit():
		return l
	case l.AcceptedAt.After(e.At):
		return l.WithAccepted(l.Accepted, l.AcceptedAt)
	default:
		// The server has shrunk, and what it took before proves nothing now.
		l.Accepted, l.AcceptedAt = 0, time.Time{}
		return l
	}
}

// WithAccepted records that a prompt of this size was answered, and retracts every earlier limit below it.
func (l Learned) WithAccepted(prompt int, at time.Time) Learned {
	measurements := []**Evidence{&l.Rejection}
	if l.Probe != nil && l.Probe.Kind != Listed {
		measurements = append(measurements, &l.Probe)
	}
	shrunkSince := false
	for _, slot := range measurements {
		switch e := *slot; {
		case e == nil || prompt <= e.promptLimit():
		case !e.before(at):
			shrunkSince = true
		case prompt > e.Tokens:
			*slot = nil
		default:
			windowOnly := *e
			windowOnly.InputTokens = 0
			*slot = &windowOnly
		}
	}
	if prompt > l.Accepted && !shrunkSince {
		l.Accepted, l.AcceptedAt = prompt, at
	}
	return l
}

// WithProbeFailure records a failed probe. The last result stays.
func (l Learned) WithProbeFailure(f Failure) Learned {
	l.ProbeFailure = &f
	return l
}

// WithBaseModels records the models behind an opaque Bedrock ARN.
func (l Learned) WithBaseModels(ids []string) Learned {
	l.BaseModels, l.ProbeFailure = slices.Clone(ids), nil
	return l
}

// WithOverflow records an overflow that cited no limit.
func (l Learned) WithOverflow() Learned {
	l.Overflows++
	return l
}

// promptLimit is the largest prompt that the evidence allows.
func (e *Evidence) promptLimit() int { return cmp.Or(e.InputTokens, e.Tokens) }

// before reports whether there is evidence, and it is no later than t.
func (e *Evidence) before(t time.Time) bool { return e != nil && !e.At.After(t) }
