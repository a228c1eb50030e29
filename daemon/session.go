package daemon

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/daemon/store"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/resolver"
)

// A session is one conversation. A reader may follow it, a client may report
// it, or both: Hermes's database and its plugin describe the same sessions.
type session struct {
	id     string
	view   atomic.Pointer[sessionView]
	answer atomic.Pointer[answer] // the last one given

	// mu orders the writers. It is held while saving, so queries never take it.
	mu          sync.Mutex
	removed     bool           // no longer in the registry; writers must look it up again
	ledger      *anchor.Ledger // of the reports; nil while it is only in the store
	savedLength int            // of the ledger, when its changes were last taken
	unsaved     []store.Segment
	behind      bool        // the store lacks the latest report
	touched     time.Time   // by the last report, on the monotonic clock
	copies      []*followed // one for each home that holds it

	listedIn []string // its keys in the registry's byDir, under the registry's lock
}

// sessionView is a session at one moment. It is immutable once published.
type sessionView struct {
	reported *report
	followed *followed
	// outdated says that the reader has seen a switch of model since the last report.
	outdated bool
	// readerCounted says that the reader has had an anchor since the last usage.
	// If it has none now, the history was rewritten, and that usage is void.
	readerCounted bool
	cited         resolver.Limit // by a rejection that this session met
	live          bool
}

// report is what a client has said of a session: counts, never text. Its JSON
// form is part of the state file's schema.
type report struct {
	ID      string `json:"id"`
	Agent   string `json:"agent,omitempty"`
	Cwd     string `json:"cwd,omitempty"`
	RealCwd string `json:"real_cwd,omitempty"`
	// Asked is the route as the client gave it. Route is that completed when the
	// session opened, since a later edit of the config does not move a session.
	Asked       resolver.Route `json:"asked"`
	Route       resolver.Route `json:"route"`
	AgentWindow int            `json:"agent_window,omitempty"`
	LastActive  time.Time      `json:"last_active"`
	Closed      bool           `json:"closed,omitempty"`
	Cited       citedLimit     `json:"cited,omitzero"`
	Refused     refusal        `json:"refused,omitzero"`
	// ReaderMessages is the length of the reader's history at the last usage.
	ReaderMessages int          `json:"reader_messages,omitempty"`
	Head           anchor.Head  `json:"head"`
	Tally          anchor.Tally `json:"tally"`
	Plan           *anchor.Plan `json:"plan,omitempty"`
}

// citedLimit is a [resolver.Limit] as it is stored.
type citedLimit struct {
	Tokens    int  `json:"tokens"`
	InputOnly bool `json:"input_only,omitempty"`
}

// A refusal places the last reported overflow or 413 in a followed session, so
// that the reader can tell when the agent has moved on from it.
type refusal struct {
	At     time.Time `json:"at"`
	Prompt int       `json:"prompt,omitempty"` // of the reader's anchor then
}

// followed is what a home's reader found.
type followed struct {
	profiles.Session
	by      *follower
	realCwd string
	// rejectedAt dates the rejection that stands, which is learned from once.
	rejectedAt time.Time
}

func (v *sessionView) home() string {
	if v.followed != nil {
		return v.followed.by.home.dir
	}
	return v.reported.Route.Home
}

// route is the one that a client named, until the reader sees a switch.
func (v *sessionView) route() resolver.Route {
	if v.followed != nil && (v.reported == nil || v.outdated || v.reported.Asked == resolver.Route{}) {
		return v.followed.Route
	}
	return v.reported.Route
}

// read returns the reader's session, if there is one, for an agent's rules.
func (v *sessionView) read() *profiles.Session {
	if v == nil || v.followed == nil {
		return nil
	}
	return &v.followed.Session
}

// agentWindow is the reported window, unless the session has left that route.
func (v *sessionView) agentWindow() int {
	if v == nil || v.reported == nil || v.outdated {
		return 0
	}
	return v.reported.AgentWindow
}

// tally takes the counts from the reader where there is one, so that nothing
// is counted twice, and from reports what files do not hold.
func (v *sessionView) tally() anchor.Tally {
	if v.followed == nil {
		return v.reported.Tally
	}
	tally := v.followed.Tally
	if v.reportCountsBetter() {
		counted := v.reported.Tally
		// What was appended since is in the files, but not where it begins.
		tally = anchor.Tally{State: anchor.Unverified, Prompt: counted.Prompt, Completion: counted.Completion, Messages: tally.Messages}
	}
	if v.reported != nil && !v.outdated && !v.movedOn() {
		reported := v.reported.Tally
		tally.Overflow = tally.Overflow || reported.Overflow
		tally.TooLarge = tally.TooLarge || reported.TooLarge
		tally.RejectedBytes = max(tally.RejectedBytes, reported.RejectedBytes)
		tally.Bytes = max(tally.Bytes, reported.Bytes)
	}
	return tally
}

// reportCountsBetter reports whether the files hold no provider's count while a
// report does, for a history that has neither shrunk since nor outgrown it.
func (v *sessionView) reportCountsBetter() bool {
	read, r := v.followed.Tally, v.reported
	return r != nil && read.Prompt == 0 && r.Tally.Prompt > 0 && !v.readerCounted && read.Messages >= r.ReaderMessages &&
		read.Used(anchor.Ratio{}) < r.Tally.Prompt+r.Tally.Completion
}

// movedOn reports whether the reader has seen a response or a compaction since
// a reported refusal. A script that reports only errors never says so itself.
func (v *sessionView) movedOn() bool {
	if v.followed == nil || !v.reported.Tally.Overflow && !v.reported.Tally.TooLarge {
		return false
	}
	refused := v.reported.Refused
	return v.followed.LastActive.After(refused.At) && v.followed.Tally.Prompt != refused.Prompt
}

// cwd returns the session's directory as given and with symlinks resolved.
func (v *sessionView) cwd() (given, resolved string) {
	if v.followed != nil && (v.followed.Cwd != "" || v.reported == nil) {
		return v.followed.Cwd, v.followed.realCwd
	}
	return v.reported.Cwd, v.reported.RealCwd
}

func (v *sessionView) lastActive() (at time.Time) {
	if v.followed != nil {
		at = v.followed.LastActive
	}
	if v.reported != nil {
		at = maxTime(at, v.reported.LastActive)
	}
	return at
}

func (v *sessionView) liveAt(now time.Time) bool {
	life := profiles.Unknown
	if v.followed != nil {
		life = v.followed.Life
	}
	closed := v.reported != nil && v.reported.Closed && !v.lastActive().After(v.reported.LastActive)
	if closed || life == profiles.Ended {
		return false
	}
	return life == profiles.Running || now.Sub(v.lastActive()) < profiles.IdleLimit
}

// editSession gives edit a copy of a session's view, making the session if it
// is new, and publishes the result unless edit fails. A view left with neither
// half removes the session.
func (d *daemon) editSession(id string, edit func(*session, *sessionView) error) (*session, error) {
	s := d.sessions.lock(id)
	defer s.mu.Unlock()
	var view sessionView
	old := s.view.Load()
	if old != nil {
		view = *old
	}
	err := edit(s, &view)
	switch {
	case err != nil && old != nil:
		return nil, err
	case err != nil || view.reported == nil && view.followed == nil:
		d.sessions.remove(s)
	default:
		view.live = view.liveAt(d.now())
		if old != nil && view == *old {
			return s, nil
		}
		d.sessions.publish(s, &view)
		if old == nil || old.live != view.live || old.route() != view.route() || view.lastActive().Sub(old.lastActive()) > inUseFor {
			d.scout.wake.ring()
		}
	}
	d.subscribers.changed()
	return s, err
}
