package watcher

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"syscall"

	"github.com/fsnotify/fsnotify"
)

// A fileID tells directories apart as the kernel does, whatever their names.
type fileID struct{ device, inode uint64 }

func identify(info fs.FileInfo) fileID {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return fileID{uint64(stat.Dev), stat.Ino} //nolint:unconvert // Dev is narrower on macOS.
}

// A watch is one directory known to fsnotify. It lives while it has hooks.
type watch struct {
	id    fileID
	path  string                        // the name that its events carry
	hooks map[string]map[*hook]struct{} // by entry name
}

// anyEntry is the name under which a hook hears of every entry.
const anyEntry = ""

// A hook is one target's interest in an entry of a watched directory.
type hook struct {
	target *target
	watch  *watch
	name   string
	leaf   bool // the entry is the file itself, not a step on the way to it
}

func (d *watch) all() iter.Seq[*hook] {
	return func(yield func(*hook) bool) {
		for _, hooks := range d.hooks {
			for h := range hooks {
				if !yield(h) {
					return
				}
			}
		}
	}
}

// attach connects h to the directory id, now found at path. The hook must be
// detached later, even if the kernel refused the watch.
//
// The caller has just examined path, so a mount that hangs has stopped it
// there, before it holds the lock that other groups need.
func (w *Watcher) attach(h *hook, path string, id fileID) error {
	w.kernel.Lock()
	defer w.kernel.Unlock()

	w.mu.Lock()
	obsolete := w.enterLocked(h, path, id)
	w.mu.Unlock()
	w.unwatch(obsolete)

	if w.closed {
		return nil
	}
	if w.notify == nil {
		notify, err := fsnotify.NewWatcher()
		if err != nil {
			return explain(path, err)
		}
		w.notify = notify
		go w.drain(notify)
	}
	// Adding again is harmless, and revives a watch that the kernel dropped: a
	// directory that is deleted and made again often gets its old inode number.
	if err := w.add(w.notify, path); err != nil {
		return explain(path, err)
	}
	return nil
}

// enterLocked files h under its directory. fsnotify allows a directory one
// name and a name one directory, so it returns the names that must go first.
func (w *Watcher) enterLocked(h *hook, path string, id fileID) (obsolete []string) {
	if old := w.byPath[path]; old != nil && old.id != id {
		w.forgetLocked(old)
		obsolete = append(obsolete, path)
		for other := range old.all() {
			if other.target != h.target {
				other.target.displaceLocked()
			}
		}
	}
	d := w.byID[id]
	switch {
	case d == nil:
		d = &watch{id: id, hooks: map[string]map[*hook]struct{}{}}
	case d.path != path:
		// It moved, or is mounted twice. Events are lost while it changes name.
		// Its other users only look again: were they to follow their own paths
		// afresh, two names would displace each other for ever.
		w.forgetLocked(d)
		obsolete = append(obsolete, d.path)
		for other := range d.all() {
			other.target.group.wakeFullLocked()
		}
	}
	d.path = path
	w.byID[id], w.byPath[path] = d, d
	if d.hooks[h.name] == nil {
		d.hooks[h.name] = map[*hook]struct{}{}
	}
	d.hooks[h.name][h] = struct{}{}
	h.watch = d
	return obsolete
}

// detach undoes attach, and gives back the watches that nobody needs now.
func (w *Watcher) detach(hooks []*hook) {
	if len(hooks) == 0 {
		return
	}
	w.kernel.Lock()
	defer w.kernel.Unlock()

	var unused []string
	w.mu.Lock()
	for _, h := range hooks {
		d := h.watch
		delete(d.hooks[h.name], h)
		if len(d.hooks[h.name]) == 0 {
			delete(d.hooks, h.name)
		}
		if len(d.hooks) == 0 && w.byID[d.id] == d {
			w.forgetLocked(d)
			unused = append(unused, d.path)
		}
	}
	w.mu.Unlock()
	w.unwatch(unused)
}

func (w *Watcher) forgetLocked(d *watch) {
	delete(w.byID, d.id)
	delete(w.byPath, d.path)
}

// unwatch is called with the kernel lock held.
func (w *Watcher) unwatch(paths []string) {
	if w.notify == nil {
		return
	}
	for _, path := range paths {
		_ = w.notify.Remove(path) // It fails only when the watch has already gone.
	}
}

// explain names the limit that was met, which inotify's error numbers disguise.
func explain(path string, err error) error {
	switch {
	case errors.Is(err, syscall.ENOSPC):
		return fmt.Errorf("cannot watch %s: no inotify watches are left (fs.inotify.max_user_watches)", path)
	case errors.Is(err, syscall.EMFILE):
		return fmt.Errorf("cannot watch %s: no descriptors or inotify instances are left (ulimit -n, fs.inotify.max_user_instances)", path)
	}
	return fmt.Errorf("cannot watch %s: %w", path, err)
}
