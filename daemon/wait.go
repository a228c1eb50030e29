package daemon

import (
	"context"
	"time"
)

// A bell wakes one goroutine. Rings that come while it is busy count as one.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// pause waits for d to pass, and reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// await reports whether every channel was closed before the deadline.
func await(ctx context.Context, deadline time.Time, channels ...<-chan struct{}) bool {
	var timeUp <-chan time.Time
	for _, done := range channels {
		if isClosed(done) {
			continue
		}
		if timeUp == nil {
			wait := time.Until(deadline)
			if wait <= 0 {
				return false
			}
			timeUp = time.After(wait)
		}
		select {
		case <-done:
		case <-timeUp:
			return false
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func maxTime(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// A patience says how long a request may wait for files to be read.
type patience struct {
	ctx   context.Context
	never bool      // not even for a first read
	until time.Time // or firstRead after a reading began, whichever is later
	fresh bool      // each home that is met is read again
	stale bool      // set when such a reading was not in time
}

// atOnce is the patience of work that must never wait.
func atOnce() *patience { return &patience{never: true} }

func waitUpTo(ctx context.Context, limit time.Duration) *patience {
	return &patience{ctx: ctx, until: time.Now().Add(limit)}
}

// awaitFirst waits for a first reading that began at the given time.
func (p *patience) awaitFirst(began time.Time, done <-chan struct{}) {
	if !p.never && !isClosed(done) {
		await(p.ctx, maxTime(p.until, began.Add(firstRead)), done)
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
