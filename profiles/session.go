package profiles

import (
	"time"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/resolver"
)

// IdleLimit is how long a session stays live after its last activity when no
// process or lease says otherwise.
const IdleLimit = 30 * time.Minute

// A Look is one request to read a home's sessions.
type Look struct {
	Watch
	Now time.Time
	// Full means that events may have been missed: at the first look, after an
	// overflow, on SIGHUP and at the slow safety check.
	Full    bool
	Changed []string // unless Full, only these paths changed
	Want    []string // sessions asked for by ID, live or not
	Hints   []Hint
}

// An Update is the result of a [Look].
type Update struct {
	Sessions []Session       // new or changed ones only
	Gone     []string        // IDs that the reader no longer follows
	Notes    []resolver.Note // all that now stand for the home
	Again    time.Duration   // when positive, look again after this long
}

// Kind tells sessions that someone sits in front of from the rest, which are
// listed but never matched by directory.
type Kind string

// The kinds of session.
const (
	Interactive Kind = ""
	Subagent    Kind = "subagent"
	Cron        Kind = "cron"
	Chat        Kind = "chat"
)

// Life is what a process or lease says about a session.
type Life int

// The states of life.
const (
	Unknown Life = iota // judged by IdleLimit
	Running
	Ended
)

// A Session is one reading of a conversation: counts, never text.
type Session struct {
	ID     string // the agent's own
	Parent string
	Cwd    string
	Kind   Kind
	Route  resolver.Route // as recorded, so it may have gaps

	LastActive time.Time
	Life       Life
	PID        int // when positive, this process's exit prompts a full look

	Tally     anchor.Tally
	Samples   []anchor.Sample // new since the previous update
	Rejection *Rejection      // the provider error that stands, if any
	Notes     []resolver.Note

	Facts any // immutable, and private to the agent's Rules
}

// FactsOf returns a session's private facts, or none if there is no session.
func FactsOf[F any](s *Session) (facts F) {
	if s != nil {
		facts, _ = s.Facts.(F)
	}
	return facts
}

// A Rejection is a provider's error. Its body is read and then dropped, since
// it may quote the conversation.
type Rejection struct {
	At     time.Time
	Status int
	Body   string
}
