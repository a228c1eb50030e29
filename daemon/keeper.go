package daemon

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ctxd-project/ctxd/daemon/store"
	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/resolver"
)

// handOver is how long a new daemon waits for its predecessor's state file.
const handOver = 200 * time.Millisecond

var (
	errStopping = ipc.Errorf(ipc.CodeBusy, "the daemon is stopping; try again")
	errNoStore  = errors.New("the state file is not open")
)

// keeper saves routes and reported sessions before they are acknowledged. When
// it cannot, they live on in memory under a notice, and are saved once it can.
type keeper struct {
	d        *daemon
	path     string
	first    chan struct{} // closed after the first attempt to restore the state
	faltered bell          // rung when saving begins to fail

	// gate is held to read by each change that a client waits for, so that one
	// which meets a stopping daemon is either saved whole or refused whole.
	gate     sync.RWMutex
	stopping bool

	recovering sync.Mutex
	closed     bool
	// adopted says that every session in the file is in the registry too.
	adopted  atomic.Bool
	evicting sync.Mutex

	mu      sync.Mutex
	store   *store.Store
	trouble error // the last failure since a recovery began
}

func newKeeper(d *daemon) *keeper {
	return &keeper{d: d, first: make(chan struct{}), faltered: newBell(), path: filepath.Join(StateDir(d.Env), "state.db")}
}

func (k *keeper) start() {
	defer close(k.first)
	for began := time.Now(); errors.Is(k.restore(), store.ErrLocked) && time.Since(began) < handOver; {
		time.Sleep(handOver / 10)
	}
}

// close lets the changes in hand finish, and makes a last attempt to save
// whatever is only in memory.
func (k *keeper) close() {
	k.gate.Lock()
	k.stopping = true
	k.gate.Unlock()
	if k.saveRoutes(); !k.healthy() {
		_ = k.restore() // it logs a failure
	}
	k.recovering.Lock()
	defer k.recovering.Unlock()
	k.closed = true
	k.mu.Lock()
	defer k.mu.Unlock()
	k.releaseLocked()
}

func (k *keeper) releaseLocked() {
	if k.store != nil {
		k.store.Close()
		k.store = nil
	}
}

// admit runs a change that will be acknowledged, unless it is too late to save it.
func (k *keeper) admit(change func() error) error {
	k.gate.RLock()
	defer k.gate.RUnlock()
	if k.stopping {
		return errStopping
	}
	defer k.saveRoutes()
	return change()
}

// saveRoutes saves what routes have learned, unless that is up to a recovery.
func (k *keeper) saveRoutes() {
	if k.healthy() {
		k.d.routes.catchUp()
	}
}

// healthy reports whether the store holds everything.
func (k *keeper) healthy() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.trouble == nil
}

// write runs work on the store, and reports whether it succeeded.
func (k *keeper) write(work func(*store.Store) error) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.store != nil && k.store.Moved() {
		k.failLocked(store.ErrMoved)
	}
	return k.runLocked(work) == nil
}

// read runs work on the store or, while another daemon is its writer, on a
// read-only view of it.
func (k *keeper) read(work func(*store.Store) error) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if errors.Is(k.trouble, store.ErrLocked) && store.Peek(k.path, work) == nil {
		return nil
	}
	return k.runLocked(work)
}

// runLocked returns errNoStore if the file's content is out of reach for good.
func (k *keeper) runLocked(work func(*store.Store) error) (err error) {
	if k.store != nil {
		if err = work(k.store); err != nil {
			k.failLocked(err)
		}
	}
	if k.store == nil {
		return errNoStore
	}
	return err
}

func (k *keeper) failLocked(cause error) {
	if store.Corrupt(cause) || errors.Is(cause, store.ErrMoved) {
		k.releaseLocked() // the next recovery begins a new file
	}
	k.trouble = cause
	message := fmt.Sprintf("cannot save to %s: %v; what is learned now is kept in memory only", k.path, cause)
	if k.d.notices.set("state_memory", message, k.fixFor(cause)) {
		k.d.Log.Warn("running from memory", "path", k.path, "cause", cause)
		k.faltered.ring()
	}
}

func (k *keeper) fixFor(cause error) string {
	switch dir := filepath.Dir(k.path); {
	case errors.Is(cause, store.ErrLocked):
		return resolver.Command("env", "CTXD_SOCKET="+store.Writer(k.path), "ctxd", "stop")
	case errors.Is(cause, store.ErrNewer):
		return resolver.Command("mv", k.path, k.path+".newer")
	case errors.Is(cause, fs.ErrPermission):
		return resolver.Command("chmod", "-R", "u+rwX", dir)
	default:
		return resolver.Command("df", "-h", dir)
	}
}

func (k *keeper) saveRoute(route resolver.Route, known *knowledge) bool {
	return k.write(func(s *store.Store) (err error) {
		var record []byte
		if known != unknownRoute {
			if record, err = json.Marshal(known); err != nil {
				return err
			}
		}
		return s.PutRoute(fmt.Sprintf("%q %q %q %q", route.Home, route.Provider, route.Model, route.BaseURL), record)
	})
}
