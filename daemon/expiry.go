package daemon

import (
	"slices"
	"time"

	"github.com/ctxd-project/ctxd/daemon/store"
)

const (
	// keepSessions is how long a reported session is kept after its last report.
	keepSessions = 14 * 24 * time.Hour
	// graceAwake must also pass on the monotonic clock, so that a wall clock
	// which leaps ahead by mistake does not delete the sessions in use.
	graceAwake = 24 * time.Hour
	// maxSessions bounds the sessions kept. Past it, the oldest tenth goes.
	maxSessions = 10_000
)

// sweep retires idle sessions, frees their ledgers and expires old ones.
func (k *keeper) sweep(now time.Time) {
	for _, s := range k.d.sessions.list() {
		_, _ = k.d.editSession(s.id, func(s *session, view *sessionView) error {
			switch {
			case view.lastActive().Sub(now) > clockSlack:
				view.redate(now)
			case view.reported == nil:
			case now.Sub(view.lastActive()) > keepSessions && time.Since(s.touched) > graceAwake:
				k.dropReport(s, view)
			case !view.liveAt(now) && !s.behind:
				s.ledger = nil
				s.answer.Store(nil)
			}
			return nil
		})
	}
}

// redate brings a session into the present after the clock was set back.
func (v *sessionView) redate(now time.Time) {
	if v.followed != nil {
		v.followed = new(*v.followed)
		v.followed.LastActive = notAfter(v.followed.LastActive, now)
	}
	if v.reported != nil {
		v.reported = new(*v.reported)
		v.reported.LastActive = notAfter(v.reported.LastActive, now)
	}
}

// makeRoom drops the oldest reported sessions if there are too many.
func (k *keeper) makeRoom() {
	if k.d.sessions.count() < maxSessions || !k.evicting.TryLock() {
		return
	}
	defer k.evicting.Unlock()
	reported := slices.DeleteFunc(k.d.sessions.list(), func(s *session) bool { return s.view.Load().reported == nil })
	if len(reported) < maxSessions {
		return
	}
	slices.SortFunc(reported, byRecency)
	for _, s := range reported[maxSessions*9/10:] {
		_, _ = k.d.editSession(s.id, func(s *session, view *sessionView) error {
			k.dropReport(s, view)
			return nil
		})
	}
}

func (k *keeper) dropReport(s *session, view *sessionView) {
	view.reported, view.outdated, s.ledger, s.unsaved, s.behind = nil, false, nil, nil, false
	k.write(func(st *store.Store) error { return st.DeleteSession(s.id) })
}
