package daemon

import (
	"cmp"
	"context"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/resolver"
)

// maxTokens is far above any window, and keeps sums from overflowing.
const maxTokens = 1 << 31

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
	realCwd := profiles.RealPath(cwd) // before any lock is taken: the mount may hang
	var named *home
	if params.Home != "" || params.Profile != "" {
		if named, err = d.homes.choose(waitUpTo(ctx, reportPatience), params.Selector); err != nil {
			return nil, err
		}
		if named.state.Load().loading {
			return nil, ipc.Errorf(ipc.CodeBusy, "%s has not been read yet, so the session's route is unknown; try again", named.dir)
		}
	}
	return asStatus(d.applyReport(ctx, params.Session, func(r *reporting) error {
		if named != nil || params.NamesRoute() {
			d.reroute(r, named, routeIn(params.Selector))
		}
		if cwd != "" {
			r.report.Cwd, r.report.RealCwd = cwd, realCwd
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
		h = d.homes.get(atOnce(), r.view.home(), nil)
	}
	asked := r.report.Asked
	if given.Provider != "" || given.BaseURL != "" {
		asked.Provider, asked.BaseURL = given.Provider, resolver.NormalizeURL(given.BaseURL)
	}
	asked.Model = cmp.Or(given.Model, asked.Model)
	if asked == r.report.Asked && h.dir == r.report.Route.Home {
		return
	}
	r.report.Asked, r.report.Route = asked, d.basisOf(h, nil).route(asked)
	if route := d.routeOf(r.view); route != r.route {
		r.route, r.report.AgentWindow, r.view.cited = route, 0, resolver.Limit{}
		r.ledger.Rerouted()
	}
}

func measureIfGiven(meter anchor.Meter, raw ipc.Raw) *anchor.Message {
	if len(raw) == 0 {
		return nil
	}
	return new(meter.Measure(raw))
}

func (d *daemon) closeSession(ctx context.Context, _ *ipc.Call, sel ipc.Selector) ([]byte, error) {
	d.keeper.fetch(sel.Session)
	if sel.Session != "" && d.sessions.find(sel.Session) == nil {
		return []byte("{}"), nil // closing twice, or after it expired, is no mistake
	}
	_, err := d.applyReport(ctx, sel.Session, func(r *reporting) error {
		r.closes = true
		return nil
	})
	return []byte("{}"), err
}
