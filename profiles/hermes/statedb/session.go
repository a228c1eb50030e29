package statedb

import (
	"cmp"
	"time"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/resolver"
)

// How many bytes of one session's rows a look may read. The rest waits for the
// next look, so that neither the first answer nor Hermes waits for a long history.
const (
	firstBudget   = 1 << 20
	catchUpBudget = 4 << 20
)

// A session follows one conversation.
type session struct {
	record  record
	history history
	anchor  placement
	hashed  prefix
	counter counter

	// superseded is the route last used before a /model, until a call follows it.
	superseded resolver.Route

	reading reading
	behind  bool // there are rows left to read
}

// A reading is all that the database says of a session.
type reading struct {
	parent, cwd string
	kind        profiles.Kind
	route       resolver.Route
	activeAt    time.Time
	ended       bool
	tally       anchor.Tally
	facts       Facts
}

// read catches up with the session's record and rows, within a budget.
func (s *session) read(db *snapshot, now record) {
	was, first := s.record, s.record.id == ""
	if now.config.broken {
		now.config = was.config
	}
	s.record = now
	var parent record
	if now.parent != "" {
		parent, _ = db.record(now.parent)
	}
	route := s.route(was, db.usedRoute(now.id))
	rerouted := route != s.reading.route
	s.reading = reading{
		parent: now.parent, cwd: cmp.Or(now.cwd, parent.cwd), kind: now.kind(parent), route: route,
		activeAt: latest(s.reading.activeAt, now.activeAt), ended: now.ended, facts: Facts{now.config.maxTokens},
	}

	budget, before, kept := catchUpBudget, len(s.history.ids), 0
	watched := s.history.listed
	switch {
	case watched:
		kept = s.history.update(db, was, now)
	case first:
		budget = firstBudget
		s.history = history{db.list(now.id, longHistory+1), true, db.newestRow}
		if len(s.history.ids) > longHistory {
			s.history = history{}
			s.glance(db)
			return
		}
	default:
		s.history = history{db.list(now.id, -1), true, db.newestRow}
	}
	ids := s.history.ids
	if len(ids) > 0 {
		s.reading.activeAt = latest(s.reading.activeAt, db.writtenAt(ids[len(ids)-1]))
	}

	cut, rewritten := kept < before, watched && now.revision != was.revision
	if rewritten || kept < s.hashed.rows {
		s.hashed = prefix{}
	}
	stored := now.config.anchor
	if !stored.exists() && !cut && watched && (now.chosenRoute() != was.chosenRoute() || !was.config.anchor.exists()) {
		stored = s.anchor.storedAnchor // /model may clear it, yet the history is the same
	}
	switch {
	case stored != s.anchor.storedAnchor:
		s.place(db, stored, kept, cut || !watched)
		// A child starts with a copy of its parent's anchor, and a branch with its rows too.
		s.anchor.outlived = s.anchor.outlived || stored == parent.config.anchor && !stored.fits(db, ids)
	case kept < s.anchor.base:
		s.anchor = placement{storedAnchor: stored, outlived: true}
	case rewritten || !s.anchor.verified && len(ids) != kept:
		s.anchor.checked = false
	}
	s.anchor.verify(db, ids, &s.hashed, budget)

	if rerouted {
		s.counter.ledger.Rerouted()
	}
	s.count(db, !watched || rewritten || kept < s.counter.next)
}

// route returns the chosen route, unless a failover has since used another.
func (s *session) route(was record, used resolver.Route) resolver.Route {
	chosen := s.record.chosenRoute()
	switched := chosen != was.chosenRoute()
	if was.id == "" {
		switched = s.record.config.switched != resolver.Route{}
	}
	if switched {
		s.superseded = used
	}
	if used.Model == "" || used == s.superseded {
		return chosen
	}
	s.superseded = resolver.Route{}
	if used.Provider == "" && used.BaseURL == "" {
		used.Provider, used.BaseURL = chosen.Provider, chosen.BaseURL
	}
	return used
}

// place takes on a new anchor. The first floor rows were there before it, and
// uncertain says that it may be older than a compaction or rewind.
func (s *session) place(db *snapshot, a storedAnchor, floor int, uncertain bool) {
	ids := s.history.ids
	s.anchor = placement{storedAnchor: a}
	switch {
	case !a.exists():
	case a.fits(db, ids):
		s.anchor.base = a.count
	default:
		base, matched := a.locate(db, ids, floor)
		s.anchor.base, s.anchor.outlived = base, uncertain && a.predatesCut(db, s.record.id, len(ids), matched)
	}
}

// count brings the tally up to date. stale says that rows already measured have changed.
func (s *session) count(db *snapshot, stale bool) {
	c, ids, meter := &s.counter, s.history.ids, anchor.Meter{Model: s.reading.route.Model}
	p := s.anchor
	if p.state() == anchor.Estimated {
		p = placement{}
	}
	if moved := p.storedAnchor != c.anchor || p.base != c.base; stale || moved && !c.follow(db, meter, ids, p) {
		c.restart(p.storedAnchor, p.base)
	}
	if !p.exists() && c.next == 0 && len(ids) > 0 {
		c.addSystemPrompt(db, meter, s.record.id)
	}
	c.verified = p.verified
	c.advance(db, meter, ids)
	s.reading.tally = c.tally(len(ids) - c.next)
	s.behind = c.next < len(ids) || !s.anchor.checked
}

// glance gives the first answer for a long history from its last rows alone.
func (s *session) glance(db *snapshot) {
	id, stored := s.record.id, s.record.config.anchor
	tail := db.since(id, db.newestRow-nearEnd, tailRows)
	if len(tail) > 0 {
		s.reading.activeAt = latest(s.reading.activeAt, db.writtenAt(tail[len(tail)-1]))
	}
	var c counter
	rows := len(tail)
	if stored.exists() {
		base, _ := stored.locate(db, tail, 0)
		c.restart(stored, base)
	} else {
		rows = int(db.number(`SELECT count(*) FROM messages WHERE session_id = ? AND {messages.active|1} = 1`, id))
		if len(tail) == 0 {
			tail = db.list(id, tailRows) // any rows will do for an average
		}
	}
	c.advance(db, anchor.Meter{Model: s.reading.route.Model}, tail)
	s.reading.tally, s.behind = c.tally(rows-c.next), true
	if stored.exists() {
		s.reading.tally.Messages = stored.count + len(tail) - c.base
	}
}
