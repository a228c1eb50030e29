package daemon

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ctxd-project/ctxd/ipc"
)

const (
	// minNotifyGap merges a burst of changes into one notification.
	minNotifyGap = 2 * time.Millisecond
	// maxNotifyGap keeps a round that only seemed long, because the process was
	// suspended in the middle of it, from silencing subscribers as long again.
	maxNotifyGap = time.Second
)

// subscribers tells each subscriber when its status changes. One goroutine
// serves them all, so a report only rings a bell, however many there are.
type subscribers struct {
	d    *daemon
	wake bell

	mu  sync.Mutex
	all map[*subscriber]struct{}
}

type subscriber struct {
	query  ipc.Query
	stream *ipc.Stream
	sent   []byte // owned by run once the subscriber is registered
}

func newSubscribers(d *daemon) *subscribers {
	return &subscribers{d: d, wake: newBell(), all: map[*subscriber]struct{}{}}
}

// changed says that any status may have changed. With nobody subscribed it
// wakes no thread, which would cost a status line more than its own work.
func (ss *subscribers) changed() {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if len(ss.all) > 0 {
		ss.wake.ring()
	}
}

// add returns the status now. No change falls between that and the first
// notification, because the subscriber is looked at again once registered.
func (ss *subscribers) add(ctx context.Context, call *ipc.Call, q ipc.Query) ([]byte, error) {
	if err := checkQuery(q); err != nil {
		return nil, err
	}
	p := patienceOf(ctx, q)
	ss.d.prepare(p, q)
	status, err := ss.status(p, q)
	if err != nil {
		return nil, err
	}
	sub := &subscriber{query: q, stream: call.Subscribe(), sent: status}
	ss.mu.Lock()
	defer ss.mu.Unlock()
	ss.all[sub] = struct{}{}
	sub.stream.OnEnd(func() {
		ss.mu.Lock()
		defer ss.mu.Unlock()
		delete(ss.all, sub)
	})
	ss.wake.ring()
	return status, nil
}

// status gives a blank line and a note for a session or profile that is not
// there, since it may appear later.
func (ss *subscribers) status(p *patience, q ipc.Query) ([]byte, error) {
	a, err := ss.d.pick(p, q)
	if missing, ok := errors.AsType[*ipc.Error](err); ok && missing.Code == ipc.CodeNotFound {
		notes := []ipc.Note{{Code: "not_found", Message: ipc.Printable(missing.Message)}}
		a, err = &answer{status: ipc.Status{
			Window: ipc.Window{Notes: notes}, Anchor: ipc.Anchor{State: "empty"},
			Level: "ok", Details: []ipc.Detail{}, Notes: notes,
		}}, nil
	}
	if err != nil {
		return nil, err
	}
	return ss.d.statusOf(a, q), nil
}

func (ss *subscribers) run() {
	for {
		select {
		case <-ss.d.ctx.Done():
			return
		case <-ss.wake:
		}
		began := time.Now()
		ss.mu.Lock()
		subs := slices.Collect(maps.Keys(ss.all))
		ss.mu.Unlock()
		for _, sub := range subs {
			ss.d.guard("notifying", func() { ss.update(sub) })
		}
		// However busy the sessions are, notifying takes a fifth of a core at most.
		if len(subs) > 0 && !pause(ss.d.ctx, min(max(4*time.Since(began), minNotifyGap), maxNotifyGap)) {
			return
		}
	}
}

func (ss *subscribers) update(sub *subscriber) {
	// An unchanged answer is the same bytes, which compare at once.
	if status, err := ss.status(atOnce(), sub.query); err == nil && !bytes.Equal(status, sub.sent) {
		sub.sent = status
		sub.stream.Send(status)
	}
}
