package daemon

import (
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
	// settled is closed once the homes found at the start have had their
	// sessions read, or have stalled.
	settled chan struct{}

	writing sync.Mutex
	byDir   atomic.Pointer[map[string]*home] // copied on write
}

func newHomes(d *daemon) *homes {
	hs := &homes{d: d, own: d.newHome(filepath.Dir(own.Path(d.Env)), nil), settled: make(chan struct{})}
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
	next[dir] = h
	h.runAgent()
	hs.byDir.Store(&next)
	return h
}

// get returns the home that dir really is.
func (hs *homes) get(p *patience, dir string, claimed profiles.Agent) *home {
	for hops := 0; ; hops++ {
		h := hs.open(dir, claimed)
		if tick := hs.clock.Load(); h.asked.Load() != tick {
			h.asked.Store(tick)
		}
		switch {
		case h.config.stalled.Load(): // its answers have a note already
		case p.fresh:
			p.stale = !await(p.ctx, p.until, h.config.ask(errand{})) || p.stale
		case h.state.Load().loading:
			p.awaitFirst(h.opened, h.config.first)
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

func (hs *homes) settle() {
	hs.lookForSessions(waitUpTo(hs.d.ctx, stallLimit), nil)
	close(hs.settled)
	hs.d.subscribers.changed()
}

// lookForSessions waits until every home's sessions have been read: for the
// first time or, if e is not nil, once more with that errand.
func (hs *homes) lookForSessions(p *patience, e *errand) {
	// Reading one config can reveal further homes, so go on until none is new.
	for seen := int64(-1); seen != hs.clock.Load(); {
		seen = hs.clock.Load()
		var looks []<-chan struct{}
		for _, h := range hs.all() {
			switch {
			case h.config.stalled.Load():
			case p.fresh && h.claimed != nil:
				looks = append(looks, h.config.ask(errand{}))
			default:
				looks = append(looks, h.config.first)
			}
		}
		if !await(p.ctx, p.until, looks...) {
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

// seek asks the readers for a session that the registry lacks. It may be an
// old one that they have left unread, or one whose file was written just now.
func (hs *homes) seek(p *patience, id string) {
	if p.fresh || hs.d.sessions.worthSeeking(id) {
		p.until = maxTime(p.until, time.Now().Add(firstRead))
		hs.lookForSessions(p, &errand{full: p.fresh, want: []string{id}})
	}
}

// absolute cleans a path that a client sent, without touching the disk.
func (d *daemon) absolute(field, path string) (string, error) {
	path = d.Env.ExpandTilde(path)
	if !filepath.IsAbs(path) || strings.ContainsRune(path, 0) {
		return "", ipc.Errorf(ipc.CodeInvalidParams, "%s must be an absolute path", field)
	}
	return filepath.Clean(path), nil
}
