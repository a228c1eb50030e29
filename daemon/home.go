package daemon

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/own"
	"github.com/ctxd-project/ctxd/resolver"
)

// A home is one spelling of a directory that holds an agent's config, or
// ctxd's own. What it is (an alias of another spelling, or some agent's) is
// settled at its first look; if that changes, a new home takes its place.
type home struct {
	d       *daemon
	dir     string
	opened  time.Time
	claimed profiles.Agent // the agent that listed it, if one did
	asked   atomic.Int64   // when a client last named it, by homes.clock
	close   context.CancelFunc

	config   *looker
	sessions atomic.Pointer[looker] // nil until an agent's config has been read

	publishing sync.Mutex
	state      atomic.Pointer[homeState]
}

// homeState is what is known of a home at one moment. It is immutable, apart
// from a cache of the answers that follow from it.
type homeState struct {
	homeFacts
	answers answerCache
}

type homeFacts struct {
	dir     string
	aliasOf string            // the real directory, if dir leads through a symlink
	agent   string            // empty for ctxd's own config
	profile *profiles.Profile // never nil
	own     *own.Config       // only for ctxd's own config
	loading bool

	configTrouble, sessionTrouble resolver.Note
	sessionNotes                  []resolver.Note
}

// notes returns what the user should know about the home.
func (f *homeFacts) notes() []resolver.Note {
	notes := append(append([]resolver.Note(nil), f.profile.Notes...), f.sessionNotes...)
	if f.loading {
		notes = append(notes, resolver.Note{Code: "loading", Message: f.dir + " is still being read"})
	}
	for _, trouble := range []resolver.Note{f.configTrouble, f.sessionTrouble} {
		if trouble.Code != "" {
			notes = append(notes, trouble)
		}
	}
	return notes
}

// aim rewrites the flags that select route in a note's commands. The home's own
// route needs only the home; and a root must be named as a profile, or the
// command would be handed on to the active one and change another config.
func (f *homeFacts) aim(note resolver.Note, route resolver.Route) resolver.Note {
	flags, configured := route.Flags(), f.profile.Route
	if configured.Home = f.dir; route == configured {
		flags = []string{"--home", f.dir}
	}
	if f.profile.Active != "" {
		flags = append(flags, "--profile", "default")
	}
	spelt, aimed := resolver.Command(route.Flags()...), resolver.Command(flags...)
	note.Message, note.Fix = strings.ReplaceAll(note.Message, spelt, aimed), strings.ReplaceAll(note.Fix, spelt, aimed)
	return note
}

// newHome returns a home that is read once run is called.
func (d *daemon) newHome(dir string, claimed profiles.Agent) *home {
	h := &home{d: d, dir: dir, opened: time.Now(), claimed: claimed}
	h.state.Store(&homeState{homeFacts: homeFacts{dir: dir, loading: true, profile: &profiles.Profile{Rules: profiles.NoConfig{}}}})
	h.config = d.newLooker(dir, nil, func(trouble resolver.Note) {
		h.publish(func(f *homeFacts) { f.configTrouble = trouble })
	})
	h.config.alwaysFull = true
	return h
}

func (h *home) publish(change func(*homeFacts)) {
	h.publishing.Lock()
	defer h.publishing.Unlock()
	next := &homeState{homeFacts: h.state.Load().homeFacts}
	change(&next.homeFacts)
	h.state.Store(next)
	h.d.subscribers.changed()
}

func (h *home) publishProfile(profile *profiles.Profile, change func(*homeFacts)) {
	if profile == h.state.Load().profile {
		return
	}
	h.publish(func(f *homeFacts) {
		f.profile, f.loading = profile, false
		change(f)
	})
	h.d.scout.wake.ring()
}

// runOwn reads ctxd's own config.
func (h *home) runOwn(path string) {
	var ctx context.Context
	ctx, h.close = context.WithCancel(h.d.ctx)
	file := own.Open(path, h.d.Env)
	h.config.look = func(look profiles.Look) time.Duration {
		config := file.Read(look)
		for _, dir := range config.Homes {
			h.d.homes.open(dir, nil)
		}
		h.publishProfile(config.Profile, func(f *homeFacts) { f.own = config })
		return config.Again
	}
	go h.config.run(ctx)
}

// An identity is what a directory turned out to be.
type identity struct {
	real  string
	agent string
}

// runAgent reads an agent's home.
func (h *home) runAgent() {
	var (
		ctx       context.Context
		settled   identity
		reader    profiles.Home
		following sync.WaitGroup
	)
	ctx, h.close = context.WithCancel(h.d.ctx)
	h.config.look = func(look profiles.Look) time.Duration {
		look.File(h.dir)
		agent, found := h.identify()
		switch {
		case settled == identity{}:
			settled = found
		case settled != found:
			h.d.homes.reopen(h)
			return 0
		}
		if found.real != h.dir { // only an alias
			h.d.homes.open(found.real, h.claimed)
			if h.state.Load().aliasOf == "" {
				h.publish(func(f *homeFacts) { f.aliasOf = found.real })
			}
			return 0
		}
		if reader == nil {
			reader = agent.Open(h.dir, h.d.Env)
			sessions := h.newFollower(reader, agent.Name())
			h.sessions.Store(sessions.looker)
			following.Go(func() { sessions.run(ctx) })
		}
		profile := reader.Profile(look)
		for _, dir := range profile.Named {
			h.d.homes.open(dir, agent)
		}
		h.publishProfile(profile, func(f *homeFacts) { f.agent = agent.Name() })
		return profile.Again
	}
	go func() {
		h.config.run(ctx)
		if following.Wait(); reader != nil {
			reader.Close()
		}
	}()
}

func (h *home) identify() (profiles.Agent, identity) {
	resolved := profiles.RealPath(h.dir)
	// ctxd's own directory is often a symlink into someone's dotfiles.
	if own := h.d.homes.own.dir; resolved == profiles.RealPath(own) {
		resolved = own
	}
	agent := h.claimed
	for _, candidate := range h.d.Agents {
		if agent == nil && candidate.Owns(resolved) {
			agent = candidate
		}
	}
	if agent == nil {
		agent = h.d.Agents[0]
	}
	return agent, identity{resolved, agent.Name()}
}
