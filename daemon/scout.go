package daemon

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/ctxd-project/ctxd/ipc"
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
	profile  *profiles.Profile // the config that the last probe went by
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
		if wait := s.survey(); wait > 0 {
			due = time.After(wait)
		}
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

// inUse returns an answer for each live session's route and each profile's.
func (d *daemon) inUse() map[resolver.Route]*answer {
	answers := map[resolver.Route]*answer{}
	for _, h := range d.homes.all() {
		if h.state.Load().profile.Route.Model != "" {
			a := d.routeAnswer(h, resolver.Route{})
			answers[a.resolution.Route] = a
		}
	}
	for _, s := range slices.Backward(d.sessions.listLive()) {
		if a := d.sessionAnswer(atOnce(), s); a.resolution.Route.Model != "" && !a.home.loading {
			answers[a.resolution.Route] = a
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
	for route, a := range answers {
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
			v.running, v.profile = true, a.home.profile
			go s.visit(v, target)
		}
	}
	return next
}

// interval is how long after the last probe the next one is due.
func (v *visit) interval(a *answer) time.Duration {
	local := probe.Local(a.resolution.Route)
	interval := recheckHosted
	switch {
	case v.profile != a.home.profile && (local || v.failures > 0):
		return firstRetry // an edit may have mended the key or moved the server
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
	finding, err := probe.Run(s.d.ctx, target)
	<-s.slots
	s.record(target, finding, err)

	s.mu.Lock()
	defer s.mu.Unlock()
	v.running, v.last = false, time.Now()
	if v.failures++; err == nil {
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

func (d *daemon) offline() bool {
	setting := d.Env.Getenv("CTXD_OFFLINE")
	return setting != "" && setting != "0" || d.homes.settings().Offline
}

// targetOf says how to probe an answer's route, and whether that may be done
// unasked. A URL that only a query, a report or a repository named may not.
func (d *daemon) targetOf(a *answer) (target probe.Target, unasked bool) {
	route := a.resolution.Route
	access := a.home.profile.Rules.Access(route)
	if own := a.own.profile.Rules.Access(route); !access.Configured && own.Configured {
		access = own
	}
	target = probe.Target{
		Route: route, Key: access.Key, Getenv: access.Getenv,
		Offline: d.offline(), InstanceMetadata: d.homes.settings().InstanceMetadata,
	}
	if access.Configured {
		target.URL = cmp.Or(access.URL, route.BaseURL)
	}
	if target.Getenv == nil {
		target.Getenv = d.Env.Getenv
	}
	// Bedrock is asked through its own control plane, whatever the route's URL.
	return target, access.Configured || route.IsBedrock() || slices.Contains(resolver.StockURLs(route.Provider), route.BaseURL)
}

// record files a probe's outcome. A failure keeps the last result.
func (s *scout) record(target probe.Target, finding probe.Finding, err error) {
	if s.d.ctx.Err() != nil {
		return
	}
	s.d.routes.learn(target.Route, func(k *knowledge) {
		if err != nil {
			failure := resolver.Failure{At: now(), Message: err.Error(), Fix: fixOf(err)}
			if last := k.Window.ProbeFailure; last == nil || last.Message != failure.Message || failure.At.Sub(last.At) > restamp {
				k.Window = k.Window.WithProbeFailure(failure)
			}
			return
		}
		if len(finding.BaseModels) > 0 {
			k.Window = k.Window.WithBaseModels(finding.BaseModels)
		}
		if finding.Accepted > 0 {
			k.Window = k.Window.WithAccepted(finding.Accepted, now())
		}
		switch e := finding.Evidence; {
		case e == nil:
		case e.Kind == resolver.Rejected:
			k.Window = k.Window.WithRejection(cmp.Or(e.Tokens, e.InputTokens), e.Tokens == 0, e.At)
		case target.Explicit || isNews(k.Window, *e):
			k.Window = k.Window.WithProbe(*e)
		}
	})
}

// isNews spares the disk and the subscribers a probe that only repeats the last.
func isNews(l resolver.Learned, e resolver.Evidence) bool {
	last := l.Probe
	return last == nil || l.ProbeFailure != nil || e.At.Sub(last.At) > restamp ||
		last.Kind != e.Kind || last.Tokens != e.Tokens || last.InputTokens != e.InputTokens
}

func fixOf(err error) string {
	if failure, ok := errors.AsType[*probe.Error](err); ok {
		return failure.Fix
	}
	return ""
}

// probeNow is the probe method: the user asked, so any URL will do.
func (s *scout) probeNow(ctx context.Context, _ *ipc.Call, params ipc.ProbeParams) (none ipc.Probed, err error) {
	q := ipc.Query{Selector: params.Selector, FreshMS: int(reportPatience.Milliseconds())}
	a, err := s.d.query(ctx, q)
	if err != nil {
		return none, err
	}
	if a.resolution.Route.Model == "" {
		return none, ipc.Errorf(ipc.CodeInvalidParams, "no model is known here; name the one to probe")
	}
	target, _ := s.d.targetOf(a)
	target.Explicit = true
	var finding probe.Finding
	if params.Oversize > 0 {
		finding, err = probe.Oversize(ctx, target, params.Oversize)
	} else {
		finding, err = probe.Run(ctx, target)
	}
	if err == nil || probe.Possible(target) {
		s.record(target, finding, err)
	}
	if err != nil {
		return none, &ipc.Error{Code: ipc.CodeFailed, Message: err.Error(), Data: &ipc.ErrorData{Fix: fixOf(err)}}
	}
	if a, err = s.d.pick(atOnce(), q); err != nil {
		return none, err
	}
	return ipc.Probed{Explanation: a.explanation(), Accepted: finding.Accepted}, s.d.keeper.acknowledge()
}
