package daemon

import (
	"net"
	"sync"

	"github.com/ctxd-project/ctxd/ipc"
)

// door is the listening socket: systemd's, or our own.
type door struct {
	activated *net.UnixListener
	serve     func(*net.UnixListener)
	serving   sync.WaitGroup

	mu     sync.Mutex
	owned  *ipc.Listener // nil while it is lost
	closed bool
}

func (o *door) listener() *net.UnixListener {
	if o.activated != nil {
		return o.activated
	}
	return o.owned.UnixListener
}

// mend binds again if our socket was deleted.
func (o *door) mend(path string) (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.activated != nil || o.closed || o.owned != nil && o.owned.Reachable() {
		return nil
	}
	if o.owned != nil {
		o.owned.Close()
	}
	if o.owned, err = ipc.Listen(path); err == nil {
		o.serve(o.listener())
	}
	return err
}

func (o *door) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed = true; o.activated != nil {
		o.activated.Close()
	} else if o.owned != nil {
		o.owned.Close()
	}
	o.serving.Wait()
}
