package daemon

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/daemon/store"
	"github.com/ctxd-project/ctxd/ipc"
)

// saveSession saves the reported half of a view that is not yet published. The
// caller holds s.mu.
func (k *keeper) saveSession(s *session, view *sessionView) {
	if view.reported == nil {
		return
	}
	next := *view.reported
	next.Cited, view.reported = citedLimit(view.cited), &next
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
	s.behind = !k.write(func(st *store.Store) error {
		if err != nil {
			return err
		}
		return st.PutSession(s.id, record, s.unsaved)
	})
	if !s.behind {
		s.unsaved = nil
	}
}

// markUnsaved makes the next save replace whatever the store has under the
// session's ID. The caller holds s.mu.
func (s *session) markUnsaved() {
	if s.behind = true; s.ledger != nil {
		s.ledger.Unsave()
		s.unsaved = []store.Segment{{Messages: []byte("[]")}}
	}
}

// ledgerOf returns a session's ledger, reading it from the store if it has not
// been needed lately. The caller holds s.mu.
func (k *keeper) ledgerOf(s *session, stored *report) (*anchor.Ledger, error) {
	switch {
	case s.ledger != nil:
		return s.ledger, nil
	case stored == nil:
		s.ledger = new(anchor.Ledger)
		s.markUnsaved()
		return s.ledger, nil
	}
	var segments []store.Segment
	err := k.read(func(st *store.Store) (err error) {
		segments, err = st.History(s.id)
		return err
	})
	if err != nil && !errors.Is(err, errNoStore) {
		return nil, ipc.Errorf(ipc.CodeBusy, "cannot read the session's history: %v; try again", err)
	}
	if history := replay(segments); len(history) == stored.Tally.Messages {
		s.ledger, s.savedLength = anchor.Restore(stored.Head, history), len(history)
		return s.ledger, nil
	}
	// The history is lost. The provider's last count is still the best figure.
	head := stored.Head
	head.Anchor.Base, head.Anchor.End, head.Partial = 0, 0, true
	s.ledger = anchor.Restore(head, nil)
	s.ledger.Unverify()
	s.markUnsaved()
	return s.ledger, nil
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
