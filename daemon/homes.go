package daemon

import (
	"context"
	"maps"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/own"
)

const (
	// firstRead is how long after a home was first named a query waits for it.
	firstRead = 100 * time.Millisecond
	// maxHomes bounds the homes being read. Past it, the one that clients named
	// longest ago is dropped, and read again if it is named again.
	maxHomes = 256
	// maxAliases ends a chase through spellings that changed while we followed.
	maxAliases = 4
)

// homes is the set of directories being read.
type homes struct {
	d       *daemon
	own     *home
	primary string       // the default agent's first home
	clock   atomic.Int64 // counts the homes opened
	newest  atomic.Int64 // when the last was, as time since the daemon started

	writing sync.Mutex
	byDir   atomic.Pointer[map[string]*home] // copied on write
}

func newHomes(d *daemon) *homes {
	hs := &homes{d: d, own: d.newHome(filepath.Dir(own.Path(d.Env)), nil)}
	hs.byDir.Store(&map[string]*home{hs.own.dir: hs.own})
	return hs
}

func (hs *homes) start() {
	for _, agent := range hs.d.Agents {
		for _, dir := range agent.Homes(hs.d.Env) {
			if h := hs.open(dir, agent); hs.primary == "" {
				hs.primary = h.dir
			}
		}
	}
	hs.own.runOwn(own.Path(hs.d.Env))
}

func (hs *homes) all() map[string]*home { return *hs.byDir.Load() }

// settings returns ctxd's own config, which is empty until it has been read.
func (hs *homes) settings() *own.Config {
	if config := hs.own.state.Load().own; config != nil {
		return config
	}
	return &own.Config{}
}

// open returns the home for dir, and begins reading it if it is new.
func (hs *homes) open(dir string, claimed profiles.Agent) *home {
	if h := hs.all()[dir]; h != nil {
		return h
	}
	dir = filepath.Clean(dir)
	hs.writing.Lock()
	defer hs.writing.Unlock()
	if h := hs.all()[dir]; h != nil {
		return h
	}
	return hs.putLocked(dir, claimed)
}

// reopen replaces a home that is no longer what it was.
func (hs *homes) reopen(old *home) {
	hs.writing.Lock()
	defer hs.writing.Unlock()
	if old.close(); hs.all()[old.dir] == old {
		hs.putLocked(old.dir, old.claimed)
	}
}

func (hs *homes) putLocked(dir string, claimed profiles.Agent) *home {
	next := maps.Clone(hs.all())
	if len(next) >= maxHomes {
		var oldest *home
		for _, h := range next {
			if h != hs.own && h.claimed == nil && (oldest == nil || h.asked.Load() < oldest.asked.Load()) {
				oldest = h
			}
		}
		if oldest != nil {
			oldest.close()
			delete(next, oldest.dir)
		}
	}
	h := hs.d.newHome(dir, claimed)
	h.asked.Store(hs.clock.Add(1))
	hs.newest.Store(int64(time.Since(hs.d.started)))
	next[dir] = h
	h.runAgent()
	hs.byDir.Store(&next)
	return h
}

// A patience says how long a request may wait for homes to be read.
type patience struct {
	ctx   context.Context
	never bool      // not even for a first read
	until time.Time // or firstRead after a home was opened, whichever is later
	fresh bool      // each home that is met is read again
	stale bool      // set when such a reading was not in time
}

func (p *patience) deadline(h *home) time.Time {
	if first := h.opened.Add(firstRead); first.After(p.until) {
		return first
	}
	return p.until
}

// get returns the home that dir really is.
func (hs *homes) get(p *patience, dir string, claimed profiles.Agent) *home {
	for hops := 0; ; hops++ {
		h := hs.open(dir, claimed)
		if tick := hs.clock.Load(); h.asked.Load() != tick {
			h.asked.Store(tick)
		}
		switch {
		case p.fresh:
			p.stale = !await(p.ctx, p.until, h.config.ask(errand{})) || p.stale
		case !p.never && h.state.Load().loading:
			await(p.ctx, p.deadline(h), h.config.first)
		}
		alias := h.state.Load().aliasOf
		switch {
		case hops == maxAliases:
			return h
		case hs.all()[h.dir] != h: // it was replaced while we waited
		case alias != "":
			dir, claimed = alias, h.claimed
		default:
			return h
		}
	}
}

// choose returns the home that a selector's home and profile name.
func (hs *homes) choose(p *patience, sel ipc.Selector) (*home, error) {
	dir := hs.primary
	if sel.Home != "" {
		var err error
		if dir, err = hs.d.absolute("home", sel.Home); err != nil {
			return nil, err
		}
	}
	h := hs.get(p, dir, nil)
	state := h.state.Load()
	switch profile := state.profile; {
	case state.loading:
		return h, nil
	case sel.Profile != "":
		named := profile.Named[strings.ToLower(strings.TrimSpace(sel.Profile))]
		if named == "" {
			return nil, ipc.Errorf(ipc.CodeNotFound, "no profile %q in %s", sel.Profile, h.dir)
		}
		return hs.get(p, named, nil), nil
	case profile.Active != "":
		return hs.get(p, profile.Active, nil), nil
	case sel.Home == "" && !profile.Exists:
		return hs.own, nil
	}
	return h, nil
}

// awaitSessions waits until every home's sessions have been read: for the
// first time or, if e is not nil, once more with that errand.
func (hs *homes) awaitSessions(p *patience, e *errand) {
	if p.never || e == nil && time.Since(hs.d.started) > time.Duration(hs.newest.Load())+firstRead {
		return
	}
	// Reading one config can reveal further homes, so go on until none is new.
	for seen := int64(-1); seen != hs.clock.Load(); {
		seen = hs.clock.Load()
		var looks []<-chan struct{}
		deadline := p.until
		for _, h := range hs.all() {
			if !h.config.stalled.Load() {
				looks = append(looks, h.config.first)
				if p.fresh && h.claimed != nil {
					looks = append(looks, h.config.ask(errand{}))
				}
			}
			deadline = maxTime(deadline, p.deadline(h))
		}
		if p.until = deadline; !await(p.ctx, deadline, looks...) {
			break
		}
	}
	var looks []<-chan struct{}
	for _, h := range hs.all() {
		switch sessions := h.sessions.Load(); {
		case sessions == nil || sessions.stalled.Load():
		case e == nil:
			looks = append(looks, sessions.first)
		default:
			looks = append(looks, sessions.ask(*e))
		}
	}
	p.stale = !await(p.ctx, p.until, looks...) && p.fresh || p.stale
}

func maxTime(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// absolute cleans a path that a client sent, without touching the disk.
func (d *daemon) absolute(field, path string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = d.Env.UserHome + path[1:]
	}
	if !filepath.IsAbs(path) {
		return "", ipc.Errorf(ipc.CodeInvalidParams, "%s must be an absolute path", field)
	}
	return filepath.Clean(path), nil
}
