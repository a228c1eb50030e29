package daemon

import (
	"context"
	"time"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/resolver"
)

// reportPatience is how long a report waits for a first reading. Unlike a query
// it is kept, so it is worth filing under the right route.
const reportPatience = 2 * time.Second

// reporting is one report being applied to a session.
type reporting struct {
	view   *sessionView
	report *report // view.reported, which is not yet published
	ledger *anchor.Ledger
	route  resolver.Route
	closes bool // every other report opens a closed session again
}

// applyReport changes a session, opening it on the default route if it is new.
// What it returns has been saved, unless the answer has a note to say otherwise.
// If apply fails, it must have left the ledger alone.
func (d *daemon) applyReport(ctx context.Context, id string, apply func(*reporting) error) (*answer, error) {
	if id == "" || len(id) > maxField {
		return nil, ipc.Errorf(ipc.CodeInvalidParams, "session must be an ID of 1 to %d bytes", maxField)
	}
	p := waitUpTo(ctx, reportPatience)
	d.locate(p, id)
	var s *session
	err := d.keeper.admit(func() (err error) {
		s, err = d.editSession(id, func(s *session, view *sessionView) error {
			r, err := d.beginReport(s, view)
			if err == nil {
				err = apply(r)
			}
			if err != nil {
				return err
			}
			s.touched = time.Now()
			r.report.LastActive, r.report.Closed = d.now(), r.closes
			d.finishReport(s, r)
			return nil
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	return d.sessionAnswer(p, s), nil
}

// locate waits for whatever decides a session's route. An unknown session may
// be an agent's that has not been read yet, whose route is not the default one.
func (d *daemon) locate(p *patience, id string) {
	d.prepare(p, ipc.Query{})
	d.keeper.fetch(id)
	if d.sessions.find(id) == nil {
		p.awaitFirst(d.started, d.homes.settled)
		d.homes.seek(waitUpTo(p.ctx, firstRead), id)
	}
	if s := d.sessions.find(id); s != nil {
		d.homes.get(p, s.view.Load().home(), nil)
		return
	}
	_, _ = d.homes.choose(p, ipc.Selector{}) // the default home cannot be refused
	d.keeper.makeRoom()
}

// beginReport gives view a report of its own to change. The caller holds s.mu.
func (d *daemon) beginReport(s *session, view *sessionView) (*reporting, error) {
	ledger, err := d.keeper.ledgerOf(s, view.reported)
	if err != nil {
		return nil, err
	}
	r := &reporting{view: view, report: &report{ID: s.id}, ledger: ledger}
	switch {
	case view.reported != nil:
		*r.report = *view.reported
	case view.followed == nil:
		h, _ := d.homes.choose(atOnce(), ipc.Selector{}) // as above
		r.report.Route = d.basisOf(h, nil).route(resolver.Route{})
	}
	view.reported = r.report
	r.route = d.routeOf(view)
	// Catch up with what the reader has seen since the last report.
	if view.movedOn() {
		ledger.Answered(0)
	}
	if view.outdated {
		view.outdated, r.report.Asked, r.report.AgentWindow = false, resolver.Route{}, 0
		ledger.Rerouted()
	}
	if view.followed != nil && r.report.Asked == (resolver.Route{}) {
		r.report.Route = r.route
	}
	return r, nil
}

// finishReport brings a report up to date with its ledger, and saves it.
func (d *daemon) finishReport(s *session, r *reporting) {
	// A followed session's ratio comes from its reader, which sees every message.
	if samples := r.ledger.TakeSamples(); r.view.followed == nil {
		d.learnRatio(r.route, samples)
	}
	tally, evidence := r.ledger.Tally(), d.routes.get(r.route).Bytes
	r.report.Tally, r.report.Plan = tally, nil
	if limit, _ := evidence.limit(r.route); tally.Messages > 0 && (tally.TooLarge || limit > 0 && tally.Bytes >= limit) {
		r.report.Plan = new(r.ledger.Plan(evidence.target(r.route, max(tally.Bytes, tally.RejectedBytes))))
	}
	d.keeper.saveSession(s, r.view)
}
