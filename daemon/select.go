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

var (
	staleNote   = ipc.Note{Code: "stale", Message: "the files could not be read again in time; a recent change may be missing"}
	loadingNote = ipc.Note{Code: "loading", Message: "sessions are still being read; one in this directory may be missing"}
)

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
	p.awaitFirst(d.started, d.catalog.looker.first)
	if !q.All && q.Session == "" && (q.Cwd == "" || q.NamesRoute()) {
		return // no session can be meant
	}
	p.awaitFirst(d.started, d.homes.settled)
	if q.Home != "" {
		if h, err := d.homes.choose(p, q.Selector); err == nil { // pick reports any error
			if sessions := h.sessions.Load(); sessions != nil && !sessions.stalled.Load() {
				p.awaitFirst(h.opened, sessions.first)
			}
		}
	}
	switch {
	case q.Session != "" && d.sessions.find(q.Session) == nil:
		d.homes.seek(p, q.Session)
	case p.fresh:
		d.homes.lookForSessions(p, &errand{full: true})
	}
}

// pick chooses what a query is about, and answers it from the snapshots.
func (d *daemon) pick(p *patience, q ipc.Query) (*answer, error) {
	var s *session
	t := tweak{format: q.Format}
	switch {
	case q.Session != "":
		if s = d.sessions.find(q.Session); s == nil {
			return nil, unknownSession(q.Session, p.stale || !isClosed(d.homes.settled))
		}
	case q.Cwd != "" && !q.NamesRoute():
		cwd, err := d.absolute("cwd", q.Cwd)
		if err != nil {
			return nil, err
		}
		if s, t.others = d.sessions.at(cwd); s == nil && !isClosed(d.homes.settled) {
			t.note = loadingNote
		}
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

func unknownSession(id string, stillReading bool) error {
	err := ipc.Errorf(ipc.CodeNotFound, "no session %q", id)
	if stillReading {
		err.Message += " so far; the agents' files are still being read"
	}
	err.Data = &ipc.ErrorData{Fix: "ctxd sessions"}
	return err
}

func routeIn(sel ipc.Selector) resolver.Route {
	return resolver.Route{Provider: sel.Provider, Model: sel.Model, BaseURL: sel.BaseURL}
}
