package daemon

import (
	"reflect"
	"sync"
	"time"

	"github.com/ctxd-project/ctxd/resolver"
)

// maxRoutes bounds the routes that are remembered. Past it, the one that has
// gone longest without news is forgotten.
const maxRoutes = 4096

// saveDelay is how long a lesson that no client waits for stays unsaved.
const saveDelay = 250 * time.Millisecond

// routes holds each route's knowledge. A route's key includes its home, so one
// profile's evidence never labels another's window.
type routes struct {
	d     *daemon
	known sync.Map // resolver.Route to *knowledge

	mu     sync.Mutex // orders the writers; held while saving
	count  int
	saving bool                    // saveLate is due
	behind map[resolver.Route]bool // the store lacks these routes' latest state
}

func (r *routes) get(route resolver.Route) *knowledge {
	if k, ok := r.known.Load(route); ok {
		return k.(*knowledge)
	}
	return unknownRoute
}

// learn publishes whatever change makes of a route's knowledge. Saving is left
// to [keeper.admit] if a client waits for it, and else follows shortly: a status
// line that has just brought in a new row must not wait for the disk.
func (r *routes) learn(route resolver.Route, change func(*knowledge)) {
	if route.Model == "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	old, now := r.get(route), r.d.now()
	next := *old
	next.redate(now)
	if change(&next); reflect.DeepEqual(&next, old) {
		return
	}
	next.Route, next.At = route, now
	r.putLocked(&next)
	if r.behind[route] = true; !r.saving {
		r.saving = true
		time.AfterFunc(saveDelay, r.saveLate)
	}
}

func (r *routes) saveLate() {
	r.mu.Lock()
	r.saving = false
	r.mu.Unlock()
	r.d.keeper.saveRoutes()
}

// forget reports whether there was anything to forget.
func (r *routes) forget(route resolver.Route) (forgot bool) {
	r.learn(route, func(k *knowledge) {
		forgot, *k = k.taught(), knowledge{Forgotten: r.d.now()}
	})
	return forgot
}

func (r *routes) putLocked(k *knowledge) {
	if _, replaced := r.known.Swap(k.Route, k); !replaced {
		r.count++
	}
	if r.count > maxRoutes {
		stalest := r.stalest()
		r.known.Delete(stalest)
		r.count--
		r.saveLocked(stalest)
	}
	r.d.subscribers.changed()
}

func (r *routes) saveLocked(route resolver.Route) {
	known := r.get(route)
	if r.d.keeper.saveRoute(route, known) || known == unknownRoute {
		delete(r.behind, route) // a row that outlives its eviction is evicted again
	} else {
		r.behind[route] = true
	}
}

// adopt joins a state file that has just been opened with what is in memory.
func (r *routes) adopt(stored []*knowledge) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for route := range r.known.Range {
		r.behind[route.(resolver.Route)] = true
	}
	for _, k := range stored {
		if ours := r.get(k.Route); ours != unknownRoute {
			k = merged(k, ours)
		}
		r.putLocked(k)
	}
}

// catchUp saves what the store has missed.
func (r *routes) catchUp() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for route := range r.behind {
		r.saveLocked(route)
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
