package ipc

import (
	"context"
	"sync/atomic"
	"time"
)

// hangUpCheck is how often a subscriber that has closed its sending side is
// checked for having gone altogether.
const hangUpCheck = 30 * time.Second

// A Stream carries status notifications to one subscriber. Each is a whole
// state, so it holds only the latest and Send never waits.
type Stream struct {
	latest  atomic.Pointer[[]byte]
	wake    chan struct{}
	ctx     context.Context
	end     context.CancelFunc
	started bool // owned by the connection's goroutine
}

// Subscribe opens the connection's stream, ending any earlier one. Nothing is
// sent on it before the call's own result.
func (c *Call) Subscribe() *Stream {
	c.conn.endStream()
	ctx, end := context.WithCancel(context.Background())
	c.conn.stream = &Stream{wake: make(chan struct{}, 1), ctx: ctx, end: end}
	return c.conn.stream
}

// Send queues a status, given as JSON, in place of any not yet written.
func (s *Stream) Send(status []byte) {
	s.latest.Store(&status)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// OnEnd arranges for f to be called when the subscriber has gone.
func (s *Stream) OnEnd(f func()) { context.AfterFunc(s.ctx, f) }

func (c *conn) startStream() {
	if s := c.stream; s != nil && !s.started {
		s.started = true
		go c.pump(s)
	}
}

func (c *conn) endStream() {
	if c.stream != nil {
		c.stream.end()
	}
}

func (c *conn) pump(s *Stream) {
	defer s.end()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-s.wake:
		}
		if c.writeLatest(s) != nil {
			return
		}
	}
}

// writeLatest checks the stream under the write lock, so that a replaced
// subscription cannot slip a status in after its successor's first.
func (c *conn) writeLatest(s *Stream) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	status := s.latest.Swap(nil)
	if status == nil || s.ctx.Err() != nil {
		return s.ctx.Err()
	}
	_, err := c.socket.Write(notification("status", *status))
	return err
}

// outlastInput keeps a subscription going after its client stops sending, as
// in `echo ... | nc -U`. An empty write fails only once the client has gone.
func (c *conn) outlastInput(ctx context.Context) {
	for c.stream != nil && c.write(nil) == nil {
		select {
		case <-ctx.Done():
			return
		case <-c.stream.ctx.Done():
			return
		case <-time.After(hangUpCheck):
		}
	}
}
