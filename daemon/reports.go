package daemon

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/resolver"
	"github.com/ctxd-project/ctxd/resolver/rejection"
)

const (
	// reportPatience is how long a report waits for a home's first read. Unlike
	// a query it is kept, so it is worth filing under the right route.
	reportPatience = 2 * time.Second
	// maxRefining bounds the messages that are held for an exact count. Any
	// beyond it keep their sampled one.
	maxRefining = 96 << 20
	// maxTokens is far above any window, and keeps sums from overflowing.
	maxTokens = 1 << 31
)

// reporting is one report being applied to a session.
type reporting struct {
	view   *sessionView
	report *report
	ledger *anchor.Ledger
	route  resolver.Route
}

// applyReport changes a session, opening it on the default route if it is new.
// What it returns has been saved, unless the answer has a note to say otherwise.
func (d *daemon) applyReport(ctx context.Context, id string, apply func(*reporting) error) (*answer, error) {
	if id == "" || len(id) > maxField {
		return nil, ipc.Errorf(ipc.CodeInvalidParams, "session must be an ID of 1 to %d bytes", maxField)
	}
	p := &patience{ctx: ctx, until: time.Now().Add(reportPatience)}
	d.homes.get(p, d.homes.own.dir, nil)
	if s := d.sessions.find(id); s != nil {
		d.homes.get(p, s.view.Load().home(), nil)
	} else {
		_, _ = d.homes.choose(p, ipc.Selector{}) // the default home cannot be refused
		d.keeper.makeRoom()
	}
	s, err := d.editSession(id, func(s *session, view *sessionView) error {
		next := d.reportOf(id, view)
		next.LastActive, next.Closed = now(), false
		r := &reporting{view: view, report: &next, ledger: d.keeper.ledgerOf(s, view.reported)}
		view.reported = &next
		r.route = d.routeOf(view)
		if err := apply(r); err != nil {
			return err
		}
		d.settle(s, r)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return d.sessionAnswer(p, s), d.keeper.acknowledge()
}

// reportOf returns a copy of a session's report, or the one to begin with.
func (d *daemon) reportOf(id string, view *sessionView) report {
	switch {
	case view.reported != nil:
		return *view.reported
	case view.followed != nil:
		return report{ID: id, Route: d.routeOf(view)}
	}
	h, _ := d.homes.choose(atOnce(), ipc.Selector{})
	return report{ID: id, Route: d.basisOf(h, nil).route(resolver.Route{})}
}

// settle brings a report up to date with its ledger, and saves it.
func (d *daemon) settle(s *session, r *reporting) {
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

func asStatus(a *answer, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return a.result(statusResult), nil
}

func (d *daemon) openSession(ctx context.Context, _ *ipc.Call, params ipc.OpenParams) ([]byte, error) {
	if err := checkSelector(params.Selector); err != nil {
		return nil, err
	}
	if params.AgentWindow < 0 || params.AgentWindow > maxTokens || len(params.Agent) > maxField {
		return nil, ipc.Errorf(ipc.CodeInvalidParams, "agent or agent_window is out of range")
	}
	var cwd string
	var err error
	if params.Cwd != "" {
		if cwd, err = d.absolute("cwd", params.Cwd); err != nil {
			return nil, err
		}
	}
	var named *home
	if params.Home != "" || params.Profile != "" {
		if named, err = d.homes.choose(&patience{ctx: ctx, until: time.Now().Add(reportPatience)}, params.Selector); err != nil {
			return nil, err
		}
	}
	return asStatus(d.applyReport(ctx, params.Session, func(r *reporting) error {
		if named != nil || params.NamesRoute() {
			d.reroute(r, named, routeIn(params.Selector))
		}
		if cwd != "" && cwd != r.report.Cwd {
			r.report.Cwd, r.report.RealCwd = cwd, realPath(cwd)
		}
		r.report.Agent = cmp.Or(params.Agent, r.report.Agent)
		r.report.AgentWindow = cmp.Or(params.AgentWindow, r.report.AgentWindow)
		meter := anchor.Meter{Model: r.route.Model}
		r.ledger.SetPreamble(measureIfGiven(meter, params.System), measureIfGiven(meter, params.Tools))
		return nil
	}))
}

// reroute moves a session. A new model alone stays with the provider and URL
// that were given before; a new provider or URL replaces both.
func (d *daemon) reroute(r *reporting, h *home, given resolver.Route) {
	if h == nil {
		h = d.homes.get(atOnce(), r.report.Route.Home, nil)
	}
	asked := r.report.Asked
	if given.Provider != "" || given.BaseURL != "" {
		asked.Provider, asked.BaseURL = given.Provider, resolver.NormalizeURL(given.BaseURL)
	}
	asked.Model = cmp.Or(given.Model, asked.Model)
	if asked == r.report.Asked && h.dir == r.report.Route.Home {
		r.view.routeFollowed = r.view.routeFollowed && asked == resolver.Route{}
		return
	}
	r.report.Asked = asked
	if route := d.basisOf(h, nil).route(asked); route != r.report.Route {
		r.report.Route, r.report.AgentWindow, r.view.cited = route, 0, resolver.Limit{}
		r.ledger.Rerouted()
	}
	r.view.routeFollowed = r.view.followed != nil && asked == resolver.Route{}
	r.route = d.routeOf(r.view)
}

func measureIfGiven(meter anchor.Meter, raw ipc.Raw) *anchor.Message {
	if len(raw) == 0 {
		return nil
	}
	return new(meter.Measure(raw))
}

func measure(r *reporting, messages ipc.Messages) ([]anchor.Message, func(context.Context) []anchor.Message) {
	raws := make([][]byte, len(messages))
	for i, message := range messages {
		raws[i] = message
	}
	return anchor.Meter{Model: r.route.Model}.MeasureAll(raws)
}

func (d *daemon) reportMessages(ctx context.Context, call *ipc.Call, params ipc.MessagesParams) ([]byte, error) {
	return asStatus(d.applyReport(ctx, params.Session, func(r *reporting) error {
		length := r.ledger.Len()
		at := *cmp.Or(params.At, &length)
		if at < 0 || at > length {
			err := ipc.Errorf(ipc.CodeInvalidParams, "at is %d, but the session has %d messages", at, length)
			err.Data = &ipc.ErrorData{Messages: &length}
			return err
		}
		if at+len(params.Messages) > ipc.MaxMessages {
			return ipc.Errorf(ipc.CodeInvalidParams, "a session holds at most %d messages", ipc.MaxMessages)
		}
		measured, refine := measure(r, params.Messages)
		if params.At == nil {
			r.ledger.Append(measured...)
		} else if err := r.ledger.Replace(at, measured...); err != nil {
			return err
		}
		if refine != nil && call.Keepable() {
			d.refineLater(params.Session, at, call.Size(), refine)
		}
		return nil
	}))
}

// refineLater swaps sampled counts for exact ones, one report at a time so that
// counting never takes more than one core.
func (d *daemon) refineLater(id string, at, size int, refine func(context.Context) []anchor.Message) {
	if d.refining.Add(int64(size)) > maxRefining {
		d.refining.Add(-int64(size))
		return
	}
	go func() {
		defer d.trimSoon()
		defer d.refining.Add(-int64(size))
		d.refineTurn.Lock()
		exact := refine(d.ctx)
		d.refineTurn.Unlock()
		_, _ = d.editSession(id, func(s *session, view *sessionView) error {
			if view.reported == nil || s.ledger == nil || exact == nil {
				return nil
			}
			s.ledger.Refine(at, exact)
			view.reported = new(*view.reported)
			d.settle(s, &reporting{view: view, report: view.reported, ledger: s.ledger, route: d.routeOf(view)})
			return nil
		})
	}()
}

func (d *daemon) reportUsage(ctx context.Context, _ *ipc.Call, params ipc.UsageParams) ([]byte, error) {
	usage, usageErr := anchor.Usage{}, anchor.ErrNoUsage
	if len(params.Usage) > 0 {
		usage, usageErr = anchor.ParseUsage(params.Usage)
	}
	if usageErr != nil && !errors.Is(usageErr, anchor.ErrNoUsage) && !errors.Is(usageErr, anchor.ErrSummed) {
		return nil, ipc.Errorf(ipc.CodeInvalidParams, "usage: %v", usageErr)
	}
	if usageErr != nil {
		usage = anchor.Usage{}
	}
	if params.RequestBytes < 0 {
		return nil, ipc.Errorf(ipc.CodeInvalidParams, "request_bytes must not be negative")
	}
	reply, err := replyItems(params.Message)
	if err != nil {
		return nil, err
	}
	a, err := d.applyReport(ctx, params.Session, func(r *reporting) error {
		measured, _ := measure(r, reply)
		r.ledger.Answered(params.RequestBytes)
		r.ledger.Observe(usage, measured...)
		d.learnFromResponse(r.view, r.route, usage.Prompt, params.RequestBytes)
		return nil
	})
	if err == nil && usageErr != nil {
		a = a.with(tweak{note: ipc.Note{Code: "usage_ignored", Message: usageErr.Error() + "; any earlier anchor stands"}})
	}
	return asStatus(a, err)
}

// replyItems reads a reply that is one message or, from Responses, a list.
func replyItems(raw ipc.Raw) (items ipc.Messages, err error) {
	switch {
	case len(raw) == 0:
		return nil, nil
	case raw[0] == '{':
		return ipc.Messages{raw}, nil
	}
	if items.UnmarshalJSON(raw) != nil {
		return nil, ipc.Errorf(ipc.CodeInvalidParams, "message must be an object or a list of objects")
	}
	return items, nil
}

func (d *daemon) reportError(ctx context.Context, _ *ipc.Call, params ipc.ErrorParams) (ipc.Diagnosis, error) {
	if params.RequestBytes < 0 {
		return ipc.Diagnosis{}, ipc.Errorf(ipc.CodeInvalidParams, "request_bytes must not be negative")
	}
	found := rejection.Read(params.Status, string(params.Body))
	a, err := d.applyReport(ctx, params.Session, func(r *reporting) error {
		switch {
		case found.Kind == rejection.TooLarge:
			r.ledger.TooLarge(params.RequestBytes)
		case found.Compress:
			r.ledger.Overflowed(found.InputTokens)
		}
		d.learnFromRejection(r.view, r.route, found, now(), params.RequestBytes)
		return nil
	})
	if err != nil {
		return ipc.Diagnosis{}, err
	}
	diagnosis := wireDiagnosis(found)
	diagnosis.Plan = a.status.CompressNow.Plan
	return diagnosis, nil
}

func (d *daemon) closeSession(ctx context.Context, _ *ipc.Call, sel ipc.Selector) ([]byte, error) {
	if sel.Session != "" && d.sessions.find(sel.Session) == nil {
		return []byte("{}"), nil // closing twice, or after it expired, is no mistake
	}
	_, err := d.applyReport(ctx, sel.Session, func(r *reporting) error {
		r.report.Closed = true
		return nil
	})
	return []byte("{}"), err
}
