package daemon

import (
	"encoding/json"
	"errors"

	"github.com/ctxd-project/ctxd/daemon/store"
	"github.com/ctxd-project/ctxd/resolver"
)

// contents is what a state file held when it was opened.
type contents struct {
	routes   []*knowledge
	sessions []*report
	setAside string // where a damaged file went
}

// restore opens the store if need be, then brings it and memory into step.
func (k *keeper) restore() error {
	k.recovering.Lock()
	defer k.recovering.Unlock()
	if k.closed {
		return nil
	}
	found, err := k.open()
	if err != nil {
		return err
	}
	if found != nil {
		k.adopt(found)
	}
	k.d.routes.catchUp()
	for _, s := range k.d.sessions.list() {
		if s.mu.Lock(); !s.removed && s.behind {
			k.saveSession(s, new(*s.view.Load()))
		}
		s.mu.Unlock()
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.trouble == nil {
		k.d.notices.set("state_memory", "", "")
	}
	return nil
}

// open returns nil if the store was open already. It reads the file before any
// writer can reach it, so that none overwrites what it never saw.
func (k *keeper) open() (*contents, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.trouble = nil; k.store != nil {
		return nil, nil
	}
	k.adopted.Store(false)
	opened, err := store.Open(k.path, k.d.Socket)
	if err != nil {
		k.failLocked(err)
		return nil, err
	}
	routes, routesErr := opened.Routes()
	sessions, sessionsErr := opened.Sessions()
	if err := errors.Join(routesErr, sessionsErr); err != nil {
		opened.Close()
		k.failLocked(err)
		return nil, err
	}
	k.store = opened
	return &contents{decodeAll[knowledge](routes), decodeAll[report](sessions), opened.SetAside}, nil
}

// decodeAll passes over any record of the wrong shape.
func decodeAll[T any](records [][]byte) (values []*T) {
	for _, record := range records {
		if value := new(T); json.Unmarshal(record, value) == nil {
			values = append(values, value)
		}
	}
	return values
}

// adopt takes in a file that has just been opened. Of two accounts of a session
// the later holds, and one from memory is written out whole.
func (k *keeper) adopt(found *contents) {
	if found.setAside != "" {
		k.d.notices.set("state_corrupt", "the state file was damaged and is set aside as "+found.setAside+"; limits will be learned again", "ctxd stop")
		k.d.Log.Warn("set a damaged state file aside", "path", found.setAside)
	}
	k.d.routes.adopt(found.routes)
	for _, s := range k.d.sessions.list() {
		if s.mu.Lock(); s.view.Load().reported != nil {
			s.markUnsaved()
		}
		s.mu.Unlock()
	}
	for _, stored := range found.sessions {
		_, _ = k.d.editSession(stored.ID, func(s *session, view *sessionView) error {
			if view.reported == nil || view.reported.LastActive.Before(stored.LastActive) {
				s.ledger, s.unsaved, s.behind = nil, nil, false
				k.d.resume(view, stored)
			}
			return nil
		})
	}
	k.adopted.Store(true)
}

// resume gives a view the report that was stored for it.
func (d *daemon) resume(view *sessionView, stored *report) {
	view.reported, view.cited = stored, resolver.Limit(stored.Cited)
	view.outdated = d.readerDisagrees(view)
}

// fetch brings in a session that is in a file which this daemon has not taken
// over, so that a report continues it instead of beginning it again.
func (k *keeper) fetch(id string) {
	if k.adopted.Load() {
		return
	}
	var records [][]byte
	_ = k.read(func(st *store.Store) (err error) { // a failure has its notice
		records, err = st.Session(id)
		return err
	})
	for _, stored := range decodeAll[report](records) {
		_, _ = k.d.editSession(id, func(_ *session, view *sessionView) error {
			if view.reported == nil {
				k.d.resume(view, stored)
			}
			return nil
		})
	}
}
