package watcher

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"
)

// maxChanged bounds what a group holds for a reader that has stalled. Past it,
// one full look replaces the list.
const maxChanged = 1024

// A Group is the set of paths that one reader depends on. File, Dir and Take
// touch the file system on the caller's goroutine, so a path that hangs holds up
// its own reader and no other.
type Group struct {
	watcher *Watcher
	ready   chan struct{}

	// The rest is guarded by watcher.mu.
	targets map[key]*target
	stale   map[*target]struct{} // to be followed afresh
	refused map[*target]error    // polled, for want of a watch
	changed map[string]struct{}
	full    bool
	since   time.Time // of the first event not yet announced
	settle  *time.Timer
	poll    *time.Timer
	closed  bool
}

type key struct {
	path string
	dir  bool
}

// A target is one path as its reader named it.
type target struct {
	key
	group *Group
	named bool // since the last Sweep
	hooks []*hook
}

// Group returns a new, empty group.
func (w *Watcher) Group() *Group {
	g := &Group{
		watcher: w,
		ready:   make(chan struct{}, 1),
		targets: map[key]*target{},
		stale:   map[*target]struct{}{},
		refused: map[*target]error{},
		changed: map[string]struct{}{},
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.groups[g] = struct{}{}
	return g
}

// File watches whatever path leads to, now or later. Call it before reading.
// For a path that is already watched it costs a map lookup.
func (g *Group) File(path string) { g.name(key{path, false}) }

// Dir is like File for every direct entry of a directory. An entry that is
// itself a symlink needs File too, if writes to its target matter.
func (g *Group) Dir(path string) { g.name(key{path, true}) }

func (g *Group) name(k key) {
	g.watcher.mu.Lock()
	t, known := g.targets[k]
	if !known {
		t = &target{key: k, group: g}
		g.targets[k] = t
	}
	t.named = true
	_, stale := g.stale[t]
	delete(g.stale, t)
	g.watcher.mu.Unlock()

	if stale || !known {
		g.refresh(t)
	}
}

// refresh follows t afresh. The old hooks go last, so the watches that both
// trails share never lapse.
func (g *Group) refresh(t *target) {
	tr := follow(t)

	g.watcher.mu.Lock()
	unused := tr.hooks
	if !g.closed && g.targets[t.key] == t {
		unused, t.hooks = t.hooks, tr.hooks
		delete(g.refused, t)
		if tr.err != nil {
			g.refused[t] = tr.err
			g.schedulePollLocked()
		}
	}
	g.watcher.mu.Unlock()
	g.watcher.detach(unused)
}

// Sweep drops the paths that were not named since the last Sweep.
func (g *Group) Sweep() {
	var unused []*hook
	g.watcher.mu.Lock()
	for _, t := range g.targets {
		if !t.named || g.closed {
			unused = append(unused, t.hooks...)
			t.hooks = nil
			delete(g.targets, t.key)
			delete(g.stale, t)
			delete(g.refused, t)
		}
		t.named = false
	}
	g.watcher.mu.Unlock()
	g.watcher.detach(unused)
}

// C receives a value when Take has something to report: once events have
// paused for 15 ms, and at most 40 ms after the first.
func (g *Group) C() <-chan struct{} { return g.ready }

// Take returns and clears what has happened so far, settled or not. changed
// holds, sorted and spelled as they were named, the paths given to File, and
// for a Dir its path joined with each entry's name. When full is true anything
// may have changed: events were lost, a directory on some path was replaced,
// or the safety check is due.
func (g *Group) Take() (changed []string, full bool) {
	g.watcher.mu.Lock()
	changed, full = slices.Sorted(maps.Keys(g.changed)), g.full
	stale := slices.Collect(maps.Keys(g.stale))
	clear(g.changed)
	clear(g.stale)
	g.full, g.since = false, time.Time{}
	select {
	case <-g.ready:
	default:
	}
	g.watcher.mu.Unlock()

	for _, t := range stale {
		g.refresh(t)
	}
	return changed, full
}

// Err says why the group is being polled, and is nil when it is not.
func (g *Group) Err() error {
	g.watcher.mu.Lock()
	defer g.watcher.mu.Unlock()
	var first *target
	for t, err := range g.refused {
		// A directory that vanished as it was being watched is no fault. The
		// order keeps the message steady from one call to the next.
		if !errors.Is(err, fs.ErrNotExist) && (first == nil || t.path < first.path) {
			first = t
		}
	}
	return g.refused[first]
}

// Close drops every path. It does not wait for a call that has stalled.
func (g *Group) Close() {
	g.watcher.mu.Lock()
	g.silenceLocked()
	g.watcher.mu.Unlock()
	g.Sweep()
}
