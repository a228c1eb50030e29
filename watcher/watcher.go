// Package watcher makes fsnotify dependable. It never says what happened to a
// file, only that its reader should look again.
//
// A reader owns a Group and names paths in it before reading them. A path may
// be missing or lead through symlinks: every directory that decides where it
// leads is watched, and the path is followed afresh when one of them changes.
package watcher

import (
	"path/filepath"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

// timing is a value so that tests can shorten it.
type timing struct {
	settle  time.Duration // quiet that ends a burst; a save is several events
	ceiling time.Duration // longest delay, so steady writes cannot postpone a look
	poll    time.Duration // between looks while a group cannot be watched
	safety  time.Duration // covers what raises no event: NFS, FUSE, mounts
}

// A Watcher shares one fsnotify instance among its groups.
type Watcher struct {
	timing timing
	safety *time.Timer

	// kernel orders calls into fsnotify and is taken before mu. The goroutine
	// that drains fsnotify never takes it: fsnotify can hold its own lock while
	// it waits for us to receive.
	kernel sync.Mutex
	notify *fsnotify.Watcher // nil until the first watch, or while none can be made
	add    func(*fsnotify.Watcher, string) error
	closed bool

	// mu guards the tables below and the state of every group and target.
	// It is never held across a system call.
	mu     sync.Mutex
	groups map[*Group]struct{}
	byID   map[fileID]*watch
	byPath map[string]*watch
}

// New returns a running Watcher. It cannot fail: a group whose paths cannot be
// watched is polled instead, and its Err says why.
func New() *Watcher {
	return newWatcher(timing{
		settle:  15 * time.Millisecond,
		ceiling: 40 * time.Millisecond,
		poll:    2 * time.Second,
		safety:  30 * time.Second,
	})
}

func newWatcher(t timing) *Watcher {
	w := &Watcher{
		timing: t,
		add:    (*fsnotify.Watcher).Add,
		groups: map[*Group]struct{}{},
		byID:   map[fileID]*watch{},
		byPath: map[string]*watch{},
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.safety = time.AfterFunc(t.safety, w.Rescan)
	return w
}

// Rescan asks every group for a full look, with every path followed afresh.
func (w *Watcher) Rescan() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.safety == nil {
		return
	}
	w.safety.Reset(w.timing.safety)
	for g := range w.groups {
		for _, t := range g.targets {
			g.stale[t] = struct{}{}
		}
		g.wakeFullLocked()
	}
}

// Close releases every watch. No group fires afterwards.
func (w *Watcher) Close() error {
	w.mu.Lock()
	if w.safety != nil {
		w.safety.Stop()
		w.safety = nil
	}
	for g := range w.groups {
		g.silenceLocked()
	}
	w.mu.Unlock()

	w.kernel.Lock()
	defer w.kernel.Unlock()
	w.closed = true
	if w.notify == nil {
		return nil
	}
	return w.notify.Close()
}

// drain runs until notify is closed.
func (w *Watcher) drain(notify *fsnotify.Watcher) {
	for {
		select {
		case event, ok := <-notify.Events:
			if !ok {
				return
			}
			w.route(event)
		case _, ok := <-notify.Errors:
			if !ok {
				return
			}
			// An overflow or a failed read: either way events were lost.
			w.Rescan()
		}
	}
}

// route wakes the groups that an event concerns, and no others.
func (w *Watcher) route(event fsnotify.Event) {
	path := filepath.Clean(event.Name)
	name := filepath.Base(path)
	// Anything but a write can change where a name leads, or who may follow it.
	structural := event.Op != fsnotify.Write

	w.mu.Lock()
	defer w.mu.Unlock()
	if self := w.byPath[path]; self != nil && structural {
		for h := range self.all() {
			h.target.displaceLocked()
		}
	}
	parent := w.byPath[filepath.Dir(path)]
	if parent == nil {
		return
	}
	for h := range parent.hooks[anyEntry] {
		h.target.group.wakeLocked(filepath.Join(h.target.path, name))
	}
	for h := range parent.hooks[name] {
		switch t := h.target; {
		case h.leaf && structural:
			t.group.stale[t] = struct{}{}
			fallthrough
		case h.leaf:
			t.group.wakeLocked(t.path)
		case structural:
			t.displaceLocked()
		}
	}
}
