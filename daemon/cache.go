package daemon

import (
	"sync"

	"github.com/ctxd-project/ctxd/resolver"
)

// maxCachedRoutes bounds a home's cached answers; clients can name any route.
const maxCachedRoutes = 256

// answerCache holds a home's answers by the route as it was asked for.
type answerCache struct {
	mu      sync.RWMutex
	byRoute map[resolver.Route]*answer
}

func (c *answerCache) get(asked resolver.Route) *answer {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.byRoute[asked]
}

func (c *answerCache) put(asked resolver.Route, a *answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byRoute == nil || len(c.byRoute) == maxCachedRoutes {
		c.byRoute = map[resolver.Route]*answer{}
	}
	c.byRoute[asked] = a
}

func (d *daemon) basisOf(h *home, view *sessionView) basis {
	return basis{
		home: h.state.Load(), own: d.homes.own.state.Load(), view: view,
		catalog: d.catalog.current.Load(), notices: d.notices.list.Load(),
	}
}

// stands reports whether nothing that a cached answer follows from has changed.
func (d *daemon) stands(a *answer, b basis) bool {
	return a != nil && a.basis == b && a.knowledge == d.routes.get(a.resolution.Route)
}

func (d *daemon) sessionAnswer(p *patience, s *session) *answer {
	view := s.view.Load()
	b := d.basisOf(d.homes.get(p, view.home(), nil), view)
	a := s.answer.Load()
	if !d.stands(a, b) {
		route := b.route(view.route())
		a = newAnswer(b, s.id, route, d.routes.get(route))
		s.answer.Store(a)
	}
	return a
}

func (d *daemon) routeAnswer(h *home, asked resolver.Route) *answer {
	b := d.basisOf(h, nil)
	a := b.home.answers.get(asked)
	if !d.stands(a, b) {
		route := b.route(asked)
		a = newAnswer(b, "", route, d.routes.get(route))
		b.home.answers.put(asked, a)
	}
	return a
}

// routeOf returns the key under which a session's lessons are filed.
func (d *daemon) routeOf(view *sessionView) resolver.Route {
	return d.basisOf(d.homes.get(atOnce(), view.home(), nil), view).route(view.route())
}
