package daemon

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/ctxd-project/ctxd/anchor"
)

// maxRefining bounds the messages that are held for an exact count. Any beyond
// it keep their sampled one.
const maxRefining = 96 << 20

// refinery queues exact counts, so that they never take more than one core.
type refinery struct {
	waiting atomic.Int64 // bytes
	turn    sync.Mutex
}

// refineLater swaps the sampled counts of the messages from at on for exact ones.
func (d *daemon) refineLater(id string, at, size int, refine func(context.Context) []anchor.Message) {
	if d.refinery.waiting.Add(int64(size)) > maxRefining {
		d.refinery.waiting.Add(-int64(size))
		return
	}
	go d.guard("counting", func() {
		defer d.trimSoon()
		defer d.refinery.waiting.Add(-int64(size))
		d.refinery.turn.Lock()
		defer d.refinery.turn.Unlock()
		exact := refine(d.ctx)
		_, _ = d.editSession(id, func(s *session, view *sessionView) error {
			if view.reported == nil || exact == nil {
				return nil
			}
			r, err := d.beginReport(s, view)
			if err == nil {
				r.ledger.Refine(at, exact)
				d.finishReport(s, r)
			}
			return err
		})
	})
}
