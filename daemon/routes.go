package daemon

import (
	"reflect"
	"sync"
	"time"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/resolver"
	"github.com/ctxd-project/ctxd/resolver/rejection"
)

// maxRoutes bounds the routes that are remembered. Past it, the one that has
// gone longest without news is forgotten.
const maxRoutes = 4096

// knowledge is all that a route has taught us. It is immutable once published,
// and its JSON form is part of the state file's schema.
type knowledge struct {
	Route  resolver.Route   `json:"route"`
	At     time.Time        `json:"at"`
	Window resolver.Learned `json:"window"`
	Ratio  *anchor.Ratio    `json:"ratio,omitempty"`
	Bytes  byteEvidence     `json:"bytes,omitzero"`
}

// unknownRoute is the knowledge of a route that has taught nothing.
var unknownRoute = &knowledge{}

func (k *knowledge) ratio(model string) anchor.Ratio {
	if k.Ratio != nil {
		return *k.Ratio
	}
	return anchor.PriorRatio(model)
}

// standing returns a limit that a session met, unless its route has since seen
// it disproved, superseded or forgotten.
func (k *knowledge) standing(cited resolver.Limit, route resolver.Route) resolver.Limit {
	if r := k.Window.Rejection; route.Model == "" || r != nil && (r.Tokens == cited.Tokens || r.InputTokens == cited.Tokens) {
		return cited
	}
	return resolver.Limit{}
}

// routes holds each route's knowledge. A route's key includes its home, so one
// profile's evidence never labels another's window.
type routes struct {
	d     *daemon
	known sync.Map // resolver.Route to *knowledge

	mu     sync.Mutex // orders the writers; held while saving
	count  int
	behind map[resolver.Route]bool // the store lacks these routes' latest state
}

func (r *routes) get(route resolver.Route) *knowledge {
	if k, ok := r.known.Load(route); ok {
		return k.(*knowledge)
	}
	return unknownRoute
}

// learn publishes and saves whatever change makes of a route's knowledge.
func (r *routes) learn(route resolver.Route, change func(*knowledge)) {
	if route.Model == "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.get(route)
	next := *old
	if change(&next); reflect.DeepEqual(&next, old) {
		return
	}
	if old == unknownRoute && r.count >= maxRoutes {
		r.putLocked(r.stalest(), nil)
	}
	next.Route, next.At = route, now()
	r.putLocked(route, &next)
}

// forget reports whether there was anything to forget.
func (r *routes) forget(route resolver.Route) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	known := r.get(route) != unknownRoute
	if known {
		r.putLocked(route, nil)
	}
	return known
}

func (r *routes) putLocked(route resolver.Route, k *knowledge) {
	if k == nil {
		r.known.Delete(route)
		r.count--
	} else if _, replaced := r.known.Swap(route, k); !replaced {
		r.count++
	}
	r.d.subscribers.wake.ring()
	r.saveLocked(route)
}

func (r *routes) saveLocked(route resolver.Route) {
	if r.d.keeper.saveRoute(route, r.get(route)) {
		delete(r.behind, route)
	} else if len(r.behind) < 2*maxRoutes {
		r.behind[route] = true
	}
}

// catchUp saves what the store missed, and adopts the stored routes that
// memory has no newer word on.
func (r *routes) catchUp(stored []*knowledge) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, k := range stored {
		if !r.behind[k.Route] && r.get(k.Route) == unknownRoute {
			r.known.Store(k.Route, k)
			r.count++
		}
	}
	for route := range r.behind {
		r.saveLocked(route)
	}
}

// markBehind notes that the store has lost everything.
func (r *routes) markBehind() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for route := range r.known.Range {
		r.behind[route.(resolver.Route)] = true
	}
}

func (r *routes) stalest() resolver.Route {
	var oldest *knowledge
	for _, value := range r.known.Range {
		if k := value.(*knowledge); oldest == nil || k.At.Before(oldest.At) {
			oldest = k
		}
	}
	return oldest.Route
}

// learnFromResponse notes that the provider accepted a request. Either size
// is 0 if unknown.
func (d *daemon) learnFromResponse(view *sessionView, route resolver.Route, prompt int, requestBytes int64) {
	if prompt > view.cited.Tokens {
		view.cited = resolver.Limit{}
	}
	d.routes.learn(route, func(k *knowledge) {
		if k.Bytes = k.Bytes.accepted(requestBytes); prompt > 0 {
			k.Window = k.Window.WithAccepted(prompt, now())
		}
	})
}

func (d *daemon) learnRatio(route resolver.Route, samples []anchor.Sample) {
	if len(samples) > 0 {
		d.routes.learn(route, func(k *knowledge) { k.Ratio = new(k.ratio(route.Model).Learn(samples...)) })
	}
}

// learnFromRejection adopts only a limit that the provider really cited, or
// the size of a request that it really refused.
func (d *daemon) learnFromRejection(view *sessionView, route resolver.Route, found rejection.Diagnosis, at time.Time, requestBytes int64) {
	inputOnly := found.Scope == rejection.Input
	if found.LimitTokens > 0 {
		view.cited = resolver.Limit{Tokens: found.LimitTokens, InputOnly: inputOnly}
	}
	d.routes.learn(route, func(k *knowledge) {
		switch {
		case at.Before(k.At) && at.Before(d.started):
			// A transcript replays its last error at every start.
		case found.LimitTokens > 0:
			k.Window = k.Window.WithRejection(found.LimitTokens, inputOnly, at)
		case found.Kind == rejection.Overflow:
			k.Window = k.Window.WithOverflow()
		case found.Kind == rejection.TooLarge && found.Scope != rejection.Part:
			k.Bytes = k.Bytes.rejected(requestBytes, found.LimitBytes)
		}
	})
}
