package daemon

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/daemon/store"
	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/resolver"
)

const (
	// keepSessions is how long a reported session is kept after its last report.
	keepSessions = 14 * 24 * time.Hour
	// maxSessions bounds the sessions kept. Past it, the oldest tenth goes.
	maxSessions = 10_000
	// handOver is how long a new daemon waits for its predecessor's state file.
	handOver = 200 * time.Millisecond
)

// keeper saves routes and reported sessions before they are acknowledged. When
// it cannot, they live on in memory under a notice, and are saved once it can.
type keeper struct {
	d        *daemon
	path     string
	faltered bell // rung when saving begins to fail

	mu     sync.Mutex // taken after a session's or the routes'
	store  *store.Store
	failed bool // a write has failed since the last recovery began
	closed bool

	evicting sync.Mutex
}

func newKeeper(d *daemon) *keeper {
	return &keeper{d: d, faltered: newBell(), path: filepath.Join(StateDir(d.Env), "state.db")}
}

func (k *keeper) start() {
	for errors.Is(k.recover(), store.ErrLocked) && time.Since(k.d.started) < handOver {
		time.Sleep(handOver / 10)
	}
}

// close makes acknowledge fail from now on.
func (k *keeper) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.closed = true; k.store != nil {
		k.store.Close()
		k.store = nil
	}
}

// acknowledge refuses to vouch for a change that came as the daemon stopped.
func (k *keeper) acknowledge() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.closed {
		return ipc.Errorf(ipc.CodeBusy, "the daemon is stopping; try again")
	}
	return nil
}

// with runs work on the store, and reports whether it succeeded.
func (k *keeper) with(work func(*store.Store) error) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.store == nil {
		return false
	}
	err := work(k.store)
	if store.Corrupt(err) {
		k.store.Close() // the next recovery sets it aside
		k.store = nil
	}
	if err != nil {
		k.degradeLocked(err)
	}
	return err == nil
}

func (k *keeper) degradeLocked(cause error) {
	k.failed = true
	message := fmt.Sprintf("cannot save to %s: %v; what is learned now is kept in memory only", k.path, cause)
	if k.d.notices.set("state_memory", message, "") {
		k.d.Log.Warn("running from memory", "path", k.path, "cause", cause)
		k.faltered.ring()
	}
}

// recover opens the store if need be, then brings it and memory into step.
func (k *keeper) recover() error {
	opened, setAside, err := k.open()
	if err != nil {
		return err
	}
	if setAside != "" {
		k.d.notices.set("state_corrupt", "the state file was damaged and is set aside as "+setAside+"; limits will be learned again", "ctxd stop")
		k.d.Log.Warn("set a damaged state file aside", "path", setAside)
		k.d.routes.markBehind()
	}
	var known []*knowledge
	var reports []*report
	if opened {
		known, reports = load[knowledge](k, (*store.Store).Routes), load[report](k, (*store.Store).Sessions)
	}
	k.d.routes.catchUp(known)
	for _, stored := range reports {
		_, _ = k.d.editSession(stored.ID, func(_ *session, view *sessionView) error {
			if view.reported == nil {
				view.reported, view.cited = stored, stored.Cited
				view.routeFollowed = view.followed != nil && view.followed.Route.Model != stored.Route.Model
			}
			return nil
		})
	}
	for _, s := range k.d.sessions.list() {
		if s.mu.Lock(); !s.removed && (s.behind || setAside != "") {
			k.saveSession(s, new(*s.view.Load()))
		}
		s.mu.Unlock()
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.failed {
		k.d.notices.set("state_memory", "", "")
	}
	return nil
}

func (k *keeper) open() (opened bool, setAside string, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.failed = false; k.store != nil || k.closed {
		return false, "", nil
	}
	if k.store, err = store.Open(k.path); err != nil {
		k.degradeLocked(err)
		return false, "", err
	}
	return true, k.store.SetAside, nil
}

// healthy reports whether the store holds everything.
func (k *keeper) healthy() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return !k.failed
}

// load decodes a table's records, passing over any of the wrong shape.
func load[T any](k *keeper, table func(*store.Store) ([][]byte, error)) (values []*T) {
	k.with(func(s *store.Store) error {
		records, err := table(s)
		for _, record := range records {
			if value := new(T); json.Unmarshal(record, value) == nil {
				values = append(values, value)
			}
		}
		return err
	})
	return values
}

func (k *keeper) saveRoute(route resolver.Route, known *knowledge) bool {
	return k.with(func(s *store.Store) (err error) {
		var record []byte
		if known != unknownRoute {
			if record, err = json.Marshal(known); err != nil {
				return err
			}
		}
		return s.PutRoute(fmt.Sprintf("%q %q %q %q", route.Home, route.Provider, route.Model, route.BaseURL), record)
	})
}

// saveSession saves the reported half of a view that is not yet published. The
// caller holds s.mu.
func (k *keeper) saveSession(s *session, view *sessionView) {
	if view.reported == nil {
		return
	}
	next := *view.reported
	next.Cited, view.reported = view.cited, &next
	if s.ledger != nil {
		head, from, tail := s.ledger.Changes()
		if next.Head = head; len(tail) > 0 || from < s.savedLength {
			messages, _ := json.Marshal(tail) // numbers always encode
			s.unsaved = slices.DeleteFunc(s.unsaved, func(old store.Segment) bool { return old.Start >= from })
			s.unsaved = append(s.unsaved, store.Segment{Start: from, Messages: messages})
		}
		s.savedLength = s.ledger.Len()
	}
	record, err := json.Marshal(next)
	s.behind = !k.with(func(st *store.Store) error {
		if err != nil {
			return err
		}
		return st.PutSession(s.id, record, s.unsaved)
	})
	if !s.behind {
		s.unsaved = nil
	}
}

// ledgerOf returns a session's ledger, reading it from the store if it has not
// been needed lately. The caller holds s.mu.
func (k *keeper) ledgerOf(s *session, stored *report) *anchor.Ledger {
	if s.ledger != nil {
		return s.ledger
	}
	var history []anchor.Message
	whole := stored != nil && k.with(func(st *store.Store) error {
		segments, err := st.History(s.id)
		history = replay(segments)
		return err
	}) && len(history) == stored.Tally.Messages
	if whole {
		s.ledger, s.savedLength = anchor.Restore(stored.Head, history), len(history)
	} else {
		// The first segment clears whatever the store has under this ID.
		s.ledger, s.savedLength, s.unsaved = new(anchor.Ledger), 0, []store.Segment{{Messages: []byte("[]")}}
	}
	return s.ledger
}

// replay rebuilds a history, as far as its segments join up.
func replay(segments []store.Segment) (history []anchor.Message) {
	for _, segment := range segments {
		var tail []anchor.Message
		if segment.Start < 0 || segment.Start > len(history) || json.Unmarshal(segment.Messages, &tail) != nil {
			break
		}
		history = append(history[:segment.Start], tail...)
	}
	return history
}

// sweep retires idle sessions, frees their ledgers and expires old ones.
func (k *keeper) sweep(at time.Time) {
	for _, s := range k.d.sessions.list() {
		_, _ = k.d.editSession(s.id, func(s *session, view *sessionView) error {
			switch r := view.reported; {
			case r == nil:
			case r.LastActive.After(at.Add(time.Minute)): // the clock was set back
				view.reported = new(*r)
				view.reported.LastActive = at
			case at.Sub(view.lastActive()) > keepSessions:
				k.dropReport(s, view)
			case !view.liveAt(at) && !s.behind:
				s.ledger = nil
				s.answer.Store(nil)
			}
			return nil
		})
	}
}

// makeRoom drops the oldest reported sessions if there are too many.
func (k *keeper) makeRoom() {
	if k.d.sessions.count() < maxSessions || !k.evicting.TryLock() {
		return
	}
	defer k.evicting.Unlock()
	all := k.d.sessions.list()
	for _, s := range all[min(len(all), maxSessions*9/10):] {
		_, _ = k.d.editSession(s.id, func(s *session, view *sessionView) error {
			k.dropReport(s, view)
			return nil
		})
	}
}

func (k *keeper) dropReport(s *session, view *sessionView) {
	view.reported, s.ledger, s.unsaved, s.behind = nil, nil, nil, false
	k.with(func(st *store.Store) error { return st.DeleteSession(s.id) })
}
