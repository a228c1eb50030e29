package daemon

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/resolver"
	"github.com/ctxd-project/ctxd/resolver/probe"
)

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
	s.d.routes.learn(target.Route, func(k *knowledge) {
		if err != nil {
			failure := resolver.Failure{At: s.d.now(), Message: err.Error(), Fix: fixOf(err)}
			if last := k.Window.ProbeFailure; last == nil || last.Message != failure.Message || failure.At.Sub(last.At) > restamp {
				k.Window = k.Window.WithProbeFailure(failure)
			}
			return
		}
		if len(finding.BaseModels) > 0 {
			k.Window = k.Window.WithBaseModels(finding.BaseModels)
		}
		if finding.Accepted > 0 {
			k.Window = k.Window.WithAccepted(finding.Accepted, s.d.now())
		}
		switch e := finding.Evidence; {
		case e == nil:
		case e.Kind == resolver.Rejected:
			k.Window = withCited(k.Window, *e)
		case target.Explicit || isNews(k.Window, *e):
			k.Window = k.Window.WithProbe(*e)
		}
	})
}

// isNews spares the disk and the subscribers a probe that only repeats the last.
func isNews(l resolver.Learned, e resolver.Evidence) bool {
	last := l.Probe
	return last == nil || l.ProbeFailure != nil || e.At.Sub(last.At) > restamp ||
		l.Rejection != nil && e.Kind != resolver.Listed || // a later measurement replaces it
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
		if refusal := s.d.keeper.admit(func() error { s.record(target, finding, err); return nil }); refusal != nil {
			// Not "try again": an oversize prompt must never be sent twice unasked.
			return none, ipc.Errorf(ipc.CodeFailed, "the daemon stopped before it could keep the result")
		}
	}
	if err != nil {
		failure := a.home.aim(resolver.Note{Message: err.Error(), Fix: fixOf(err)}, target.Route)
		return none, &ipc.Error{Code: ipc.CodeFailed, Message: failure.Message, Data: &ipc.ErrorData{Fix: failure.Fix}}
	}
	if a, err = s.d.pick(atOnce(), q); err != nil {
		return none, err
	}
	return ipc.Probed{Explanation: a.explanation(), Accepted: finding.Accepted}, nil
}
