package watcher

import "time"

// displaceLocked records that t's path may now lead somewhere else.
func (t *target) displaceLocked() {
	t.group.stale[t] = struct{}{}
	t.group.wakeLocked(t.path)
	t.group.full = true
}

// wakeLocked records a change to path.
func (g *Group) wakeLocked(path string) {
	if len(g.changed) < maxChanged {
		g.changed[path] = struct{}{}
	} else {
		g.full = true
	}
	g.settleLocked()
}

func (g *Group) wakeFullLocked() {
	g.full = true
	g.settleLocked()
}

// settleLocked puts off the announcement until events pause, up to the ceiling.
func (g *Group) settleLocked() {
	now := time.Now()
	if g.since.IsZero() {
		g.since = now
	}
	t := g.watcher.timing
	delay := min(t.settle, t.ceiling-now.Sub(g.since))
	if g.settle == nil {
		g.settle = time.AfterFunc(delay, g.announce)
	} else {
		g.settle.Reset(delay)
	}
}

func (g *Group) announce() {
	g.watcher.mu.Lock()
	defer g.watcher.mu.Unlock()
	if g.closed || g.since.IsZero() { // Take came first.
		return
	}
	g.since = time.Time{}
	select {
	case g.ready <- struct{}{}:
	default:
	}
}

// schedulePollLocked arranges one full look, which also tries the refused
// watches again. Each refusal schedules the next, so polling ends by itself.
func (g *Group) schedulePollLocked() {
	if g.poll != nil {
		return
	}
	g.poll = time.AfterFunc(g.watcher.timing.poll, func() {
		g.watcher.mu.Lock()
		defer g.watcher.mu.Unlock()
		g.poll = nil
		for t := range g.refused {
			g.stale[t] = struct{}{}
			g.wakeFullLocked()
		}
	})
}

// silenceLocked ends announcements. Timers that are still running find the
// group closed.
func (g *Group) silenceLocked() {
	g.closed = true
	delete(g.watcher.groups, g)
}
