package daemon

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/ctxd-project/ctxd/profiles"
)

// sessions finds sessions by ID and by directory, at a cost that does not
// depend on how many there are. Its lock is never held across I/O.
type sessions struct {
	// A session started in one of these would otherwise match everything.
	exactOnly []string

	mu    sync.RWMutex
	byID  map[string]*session
	live  map[*session]struct{}
	byDir map[string]*occupants
	// sought holds when readers were last asked for an ID that none had.
	sought map[string]time.Time
}

// occupants are the live, interactive sessions of one directory.
type occupants struct {
	all    map[*session]struct{}
	latest *session
}

func newSessions(userHome string) *sessions {
	return &sessions{
		exactOnly: []string{"/", filepath.Clean(userHome), profiles.RealPath(userHome)},
		byID:      map[string]*session{},
		live:      map[*session]struct{}{},
		byDir:     map[string]*occupants{},
		sought:    map[string]time.Time{},
	}
}

// find returns the session with this ID, or nil.
func (r *sessions) find(id string) *session {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if s := r.byID[id]; s != nil && s.view.Load() != nil {
		return s
	}
	return nil
}

// lock returns the session with this ID, new if need be, with its mu held.
func (r *sessions) lock(id string) *session {
	for {
		r.mu.Lock()
		s := r.byID[id]
		if s == nil {
			s = &session{id: id}
			r.byID[id] = s
		}
		r.mu.Unlock()
		if s.mu.Lock(); !s.removed {
			return s
		}
		s.mu.Unlock()
	}
}

// publish makes view current. The caller holds s.mu.
func (r *sessions) publish(s *session, view *sessionView) {
	var dirs []string
	if given, resolved := view.cwd(); view.live && given != "" && (view.followed == nil || view.followed.Kind == profiles.Interactive) {
		dirs = slices.Compact([]string{resolved, filepath.Clean(given)})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if old := s.view.Load(); !slices.Equal(dirs, s.listedIn) || old != nil && view.lastActive().Before(old.lastActive()) {
		r.unlistLocked(s)
	}
	s.view.Store(view)
	if delete(r.live, s); view.live {
		r.live[s] = struct{}{}
	}
	s.listedIn = dirs
	for _, dir := range dirs {
		here := r.byDir[dir]
		if here == nil {
			here = &occupants{all: map[*session]struct{}{}, latest: s}
			r.byDir[dir] = here
		}
		if here.all[s] = struct{}{}; byRecency(s, here.latest) < 0 {
			here.latest = s
		}
	}
}

// remove forgets a session. The caller holds s.mu.
func (r *sessions) remove(s *session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s.removed = true
	r.unlistLocked(s)
	delete(r.live, s)
	delete(r.byID, s.id)
}

func (r *sessions) unlistLocked(s *session) {
	for _, dir := range s.listedIn {
		here := r.byDir[dir]
		if delete(here.all, s); len(here.all) == 0 {
			delete(r.byDir, dir)
		} else if here.latest == s {
			here.latest = slices.MinFunc(slices.Collect(maps.Keys(here.all)), byRecency)
		}
	}
	s.listedIn = nil
}

// byRecency puts the most recently active session first.
func byRecency(a, b *session) int {
	return cmp.Or(b.view.Load().lastActive().Compare(a.view.Load().lastActive()), cmp.Compare(a.id, b.id))
}

// at returns the most recently active live session for a clean, absolute
// directory, and how many more match there.
func (r *sessions) at(cwd string) (latest *session, others int) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for dir := cwd; len(r.byDir) > 0; dir = filepath.Dir(dir) {
		if here := r.byDir[dir]; here != nil && (dir == cwd || !slices.Contains(r.exactOnly, dir)) {
			if others += len(here.all); latest == nil || byRecency(here.latest, latest) < 0 {
				latest = here.latest
			}
		}
		if dir == "/" {
			break
		}
	}
	return latest, max(others-1, 0)
}

// listLive returns the live sessions, the most recently active first.
func (r *sessions) listLive() []*session {
	r.mu.RLock()
	live := slices.Collect(maps.Keys(r.live))
	r.mu.RUnlock()
	// Not under the lock: a report waiting for it would hold up every query.
	slices.SortFunc(live, byRecency)
	return live
}

// list returns every session, in no order.
func (r *sessions) list() []*session {
	r.mu.RLock()
	all := slices.Collect(maps.Values(r.byID))
	r.mu.RUnlock()
	return slices.DeleteFunc(all, func(s *session) bool { return s.view.Load() == nil })
}

func (r *sessions) count() int {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return len(r.byID)
}

const (
	// seekPause keeps a client that polls for an unknown ID from waiting, and
	// readers from searching, at every query.
	seekPause = 10 * time.Second
	maxSought = 1024
)

// worthSeeking reports whether readers should be asked for an unknown ID.
func (r *sessions) worthSeeking(id string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.sought[id]) < seekPause {
		return false
	}
	if len(r.sought) == maxSought {
		clear(r.sought)
	}
	r.sought[id] = time.Now()
	return true
}
