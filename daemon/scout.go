package daemon

import (
	"cmp"
	"sync"
	"time"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/resolver"
	"github.com/ctxd-project/ctxd/resolver/probe"
)

const (
	// A local server's window changes when it is restarted or reloads a model.
	recheckLocalInUse = 3 * time.Second
	recheckLocalIdle  = 30 * time.Second
	inUseFor          = 5 * time.Minute // after a session's last activity
	// A hosted limit changes a few times a year.
	recheckHosted = 24 * time.Hour
	// A failure is retried after firstRetry, and then ever more slowly.
	firstRetry = time.Second
	lastRetry  = time.Hour
	// restamp is how often an unchanged result is published again with a new time.
	restamp = time.Hour
	// scoutGap merges a burst of changes into one survey.
	scoutGap  = 100 * time.Millisecond
	maxProbes = 8
)

// scout probes the routes in use, in the background. Queries neither wake it
// nor wait for it.
type scout struct {
	d     *daemon
	wake  bell
	slots chan struct{}

	mu     sync.Mutex
	visits map[resolver.Route]*visit
}

// A visit is the history of probing one route.
type visit struct {
	configs  [2]*profiles.Profile // the home's and our own, as the last probe went by them
	last     time.Time
	failures int
	running  bool
}

func newScout(d *daemon) *scout {
	return &scout{d: d, wake: newBell(), slots: make(chan struct{}, maxProbes), visits: map[resolver.Route]*visit{}}
}

func (s *scout) run() {
	for {
		var due <-chan time.Time
		s.d.guard("choosing probes", func() {
			if wait := s.survey(); wait > 0 {
				due = time.After(wait)
			}
		})
		if !pause(s.d.ctx, scoutGap) {
			return
		}
		select {
		case <-s.d.ctx.Done():
			return
		case <-s.wake:
		case <-due:
		}
	}
}

// inUse returns, for each route in use, the answers of its live sessions, the
// most recently active first, and then that of a profile which configures it.
func (d *daemon) inUse() map[resolver.Route][]*answer {
	answers := map[resolver.Route][]*answer{}
	add := func(a *answer) {
		if route := a.resolution.Route; route.Model != "" && !a.home.loading {
			answers[route] = append(answers[route], a)
		}
	}
	for _, s := range d.sessions.listLive() {
		add(d.sessionAnswer(atOnce(), s))
	}
	for _, h := range d.homes.all() {
		if h.state.Load().profile.Route.Model != "" {
			add(d.routeAnswer(h, resolver.Route{}))
		}
	}
	return answers
}

// survey starts the probes that are due, and returns the time until the next.
func (s *scout) survey() (next time.Duration) {
	if s.d.homes.own.state.Load().loading {
		return 0 // it may say offline
	}
	answers := s.d.inUse()
	s.mu.Lock()
	defer s.mu.Unlock()
	for route, v := range s.visits {
		if answers[route] == nil && !v.running && time.Since(v.last) > lastRetry {
			delete(s.visits, route)
		}
	}
	for route, users := range answers {
		a := users[0]
		if source := a.resolution.Window.Source; source == resolver.Family || source == resolver.Fallback {
			s.d.catalog.refreshIfOld()
		}
		target, unasked := s.d.targetOf(a)
		if mapped := len(a.knowledge.Window.BaseModels) > 0; mapped || !unasked || !probe.Possible(target) {
			continue
		}
		v := s.visits[route]
		if v == nil {
			v = &visit{}
			s.visits[route] = v
		}
		switch wait := v.interval(a) - time.Since(v.last); {
		case v.running:
		case wait > 0:
			next = min(cmp.Or(next, wait), wait)
		default:
			v.running, v.configs = true, configsOf(a)
			go s.visit(v, target)
		}
	}
	return next
}

func configsOf(a *answer) [2]*profiles.Profile {
	return [2]*profiles.Profile{a.home.profile, a.own.profile}
}

// interval is how long after the last probe the next one is due.
func (v *visit) interval(a *answer) time.Duration {
	local := probe.Local(a.resolution.Route)
	interval := recheckHosted
	switch {
	case v.configs != configsOf(a) && (local || v.failures > 0):
		return firstRetry // an edit may have mended the key, moved the server or ended offline
	case local && a.view != nil && time.Since(a.view.lastActive()) < inUseFor:
		interval = recheckLocalInUse
	case local:
		interval = recheckLocalIdle
	}
	if v.failures > 0 {
		return min(interval, lastRetry, firstRetry<<min(v.failures-1, 12))
	}
	return interval
}

func (s *scout) visit(v *visit, target probe.Target) {
	s.slots <- struct{}{}
	succeeded := false
	s.d.guard("probing", func() {
		defer func() { <-s.slots }()
		target.Offline = s.d.offline() // it may have changed while we queued
		if finding, err := probe.Run(s.d.ctx, target); s.d.ctx.Err() == nil {
			s.record(target, finding, err)
			succeeded = err == nil
		}
	})

	s.mu.Lock()
	defer s.mu.Unlock()
	v.running, v.last = false, time.Now()
	if v.failures++; succeeded {
		v.failures = 0
	}
	s.wake.ring()
}

// reconsider makes a route due at once.
func (s *scout) reconsider(route resolver.Route) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.visits, route)
	s.wake.ring()
}
