package daemon

import (
	"context"
	"time"

	"github.com/ctxd-project/ctxd/daemon/render"
	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/resolver"
)

const (
	// maxFresh bounds fresh_ms.
	maxFresh = 30 * time.Second
	// maxField bounds each field of a selector. It fits any path or ARN.
	maxField = 4096
)

var staleNote = ipc.Note{Code: "stale", Message: "the files could not be read again in time; a recent change may be missing"}

// atOnce is the patience of work that must never wait.
func atOnce() *patience { return &patience{never: true} }

func patienceOf(ctx context.Context, q ipc.Query) *patience {
	p := &patience{ctx: ctx, fresh: q.FreshMS > 0}
	if p.fresh {
		p.until = time.Now().Add(time.Duration(min(q.FreshMS, int(maxFresh.Milliseconds()))) * time.Millisecond)
	}
	return p
}

func checkSelector(sel ipc.Selector) error {
	if max(len(sel.Session), len(sel.Cwd), len(sel.Home), len(sel.Profile), len(sel.Provider), len(sel.Model), len(sel.BaseURL)) > maxField {
		return ipc.Errorf(ipc.CodeInvalidParams, "a field of the selector is longer than %d bytes", maxField)
	}
	return nil
}

func checkQuery(q ipc.Query) error {
	if err := render.CheckFormat(q.Format); err != nil {
		return ipc.Errorf(ipc.CodeInvalidParams, "%v", err)
	}
	return checkSelector(q.Selector)
}

// query answers a client's query.
func (d *daemon) query(ctx context.Context, q ipc.Query) (*answer, error) {
	if err := checkQuery(q); err != nil {
		return nil, err
	}
	p := patienceOf(ctx, q)
	d.prepare(p, q)
	return d.pick(p, q)
}

// prepare waits, as far as p allows, for what any answer to q depends on.
func (d *daemon) prepare(p *patience, q ipc.Query) {
	d.homes.get(p, d.homes.own.dir, nil)
	d.catalog.await(p)
	var e *errand
	if p.fresh {
		e = &errand{full: true}
	}
	switch {
	case q.Session != "" && d.sessions.find(q.Session) == nil && (p.fresh || d.sessions.worthSeeking(q.Session)):
		// It may be an old session that a reader has left unread.
		p.until = maxTime(p.until, time.Now().Add(firstRead))
		d.homes.awaitSessions(p, &errand{full: p.fresh, want: []string{q.Session}})
	case q.All || q.Session != "" || q.Cwd != "" && !q.NamesRoute():
		if q.Home != "" {
			_, _ = d.homes.choose(p, q.Selector) // so that its sessions are read; pick reports any error
		}
		d.homes.awaitSessions(p, e)
	}
}

// pick chooses what a query is about, and answers it from the snapshots.
func (d *daemon) pick(p *patience, q ipc.Query) (*answer, error) {
	var s *session
	t := tweak{format: q.Format}
	switch {
	case q.Session != "":
		if s = d.sessions.find(q.Session); s == nil {
			return nil, unknownSession(q.Session)
		}
	case q.Cwd != "" && !q.NamesRoute():
		cwd, err := d.absolute("cwd", q.Cwd)
		if err != nil {
			return nil, err
		}
		s, t.others = d.sessions.at(cwd)
	}

	var a *answer
	if s != nil {
		a = d.sessionAnswer(p, s)
	} else {
		h, err := d.homes.choose(p, q.Selector)
		if err != nil {
			return nil, err
		}
		a = d.routeAnswer(h, routeIn(q.Selector))
	}
	if p.stale {
		t.note = staleNote
	}
	return a.with(t), nil
}

func unknownSession(id string) error {
	err := ipc.Errorf(ipc.CodeNotFound, "no session %q", id)
	err.Data = &ipc.ErrorData{Fix: "ctxd sessions"}
	return err
}

func routeIn(sel ipc.Selector) resolver.Route {
	return resolver.Route{Provider: sel.Provider, Model: sel.Model, BaseURL: sel.BaseURL}
}

func (d *daemon) basisOf(h *home, view *sessionView) basis {
	return basis{
		home: h.state.Load(), own: d.homes.own.state.Load(), view: view,
		catalog: d.catalog.current.Load(), notices: d.notices.list.Load(),
	}
}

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

// appendSessions appends the JSON list of every live session's status.
func (d *daemon) appendSessions(list []byte, format string) []byte {
	list = append(list, '[')
	for i, s := range d.sessions.listLive() {
		if i > 0 {
			list = append(list, ',')
		}
		list = append(list, d.sessionAnswer(atOnce(), s).with(tweak{format: format}).result(statusResult)...)
	}
	return append(list, ']')
}

// statusOf returns the result of status or subscribe.
func (d *daemon) statusOf(a *answer, q ipc.Query) []byte {
	status := a.result(statusResult)
	if !q.All {
		return status
	}
	open := len(status) - len("}")
	return append(d.appendSessions(append(status[:open:open], `,"sessions":`...), q.Format), '}')
}
