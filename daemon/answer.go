package daemon

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/daemon/render"
	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/resolver"
	"github.com/ctxd-project/ctxd/resolver/catalog"
)

// A basis is the snapshots that an answer follows from, apart from its route's
// knowledge. While they compare equal, the answer stands.
type basis struct {
	home, own *homeState
	view      *sessionView // nil without a session
	catalog   *catalog.Catalog
	notices   *[]resolver.Note
}

// An answer is everything that queries say about one route or session. It is
// immutable, apart from caches of what follows from it.
type answer struct {
	basis
	knowledge  *knowledge
	resolution resolver.Resolution
	status     ipc.Status
	blank      bool // there is nothing for a line to show

	tweak   tweak
	variant atomic.Pointer[answer] // the last one asked for
	encoded [resultKinds]atomic.Pointer[[]byte]
}

// A tweak is what one query adds to an answer that many share.
type tweak struct {
	format string
	others int
	note   ipc.Note
}

// route completes a route as the home's agent would.
func (b basis) route(asked resolver.Route) resolver.Route {
	route := b.home.profile.Rules.Complete(asked, b.view.read())
	route.Home = b.home.dir
	return route
}

// pinHolder returns the profile whose pins serve the home's routes.
func (b basis) pinHolder() (profile *profiles.Profile, isOwn bool) {
	if b.home.agent != "" && b.home.profile.HoldsPins && b.home.profile.Exists {
		return b.home.profile, false
	}
	return b.own.profile, true
}

// newAnswer is the pure core of the daemon: snapshots in, three answers out.
func newAnswer(b basis, id string, route resolver.Route, k *knowledge) *answer {
	rules := b.home.profile.Rules
	facts := resolver.Facts{
		Route:     route,
		Confirmed: rules.Confirmed(route),
		Learned:   k.Window,
		Catalogs:  []*catalog.Catalog{b.catalog, b.home.profile.Catalog},
	}
	pins, ownPins := b.pinHolder()
	if !b.home.loading {
		facts.Pins = pins.Rules.Pins(route)
	}
	a := &answer{basis: b, knowledge: k, resolution: resolver.Resolve(facts)}

	tally, cited := anchor.Tally{State: anchor.Empty}, resolver.Limit{}
	if b.view != nil {
		tally, cited = b.view.tally(), k.standing(b.view.cited, route)
		a.describeSession(id)
	}
	belief := rules.Belief(a.resolution, b.view.read(), b.view.agentWindow())
	belief.Agent = cmp.Or(belief.Agent, a.status.Agent)
	window, beliefNotes := resolver.Reconcile(a.resolution, belief, cited)
	if !belief.Predicted {
		a.status.AgentWindow = belief.Tokens
	}

	ratio := k.ratio(route.Model)
	used := tally.Used(ratio)
	limitBytes, _ := k.Bytes.limit(route)
	trigger := rules.Trigger(route, cmp.Or(a.status.AgentWindow, window.Tokens), b.view.read())
	verdict := anchor.Decide(tally, used, anchor.Limits{Window: window.Tokens, Input: window.InputTokens, Bytes: limitBytes}, trigger)

	windowNotes := a.windowNotes(window, beliefNotes, ownPins)
	a.status.Window = ipc.Window{Limit: wireLimit(window), Route: wireRoute(route), Notes: wireNotes(windowNotes)}
	a.status.Anchor = wireAnchor(tally, used, tally.Appended(ratio))
	a.status.CompressNow = wireVerdict(verdict, limitBytes)
	if verdict.Reason == anchor.Bytes && b.view.followed == nil {
		a.status.CompressNow.Plan = wirePlan(b.view.reported.Plan)
	}
	a.status.Level = string(verdict.Level)
	a.status.Notes = wireNotes(slices.Concat(windowNotes, a.otherNotes(tally)))

	unconfigured := route.Model == "" && window.Source != resolver.Pinned
	a.blank = b.view == nil && (b.home.loading || unconfigured && (b.home.agent == "" || !b.home.profile.Exists))
	a.render()
	return a
}

func (a *answer) describeSession(id string) {
	s, view := &a.status, a.view
	s.Session, s.Agent, s.Live, s.LastActive = id, a.home.agent, view.live, wireTime(view.lastActive())
	s.Cwd, _ = view.cwd()
	if view.followed != nil {
		s.Kind, s.Parent = string(view.followed.Kind), view.followed.Parent
	} else {
		s.Agent = cmp.Or(view.reported.Agent, s.Agent)
	}
}

func (a *answer) render() {
	a.status.Details = render.Details(&a.status)
	format := a.tweak.format
	if format == "" && a.own.own != nil {
		format = a.own.own.Format
	}
	if a.status.Line = ""; !a.blank {
		a.status.Line = render.Line(&a.status, format)
	}
}

// with returns the answer as one query sees it.
func (a *answer) with(t tweak) *answer {
	if t == (tweak{}) {
		return a
	}
	if last := a.variant.Load(); last != nil && last.tweak == t {
		return last
	}
	v := &answer{basis: a.basis, knowledge: a.knowledge, resolution: a.resolution, status: a.status, blank: a.blank, tweak: t}
	if v.status.Others = t.others; t.note.Code != "" {
		v.status.Notes = append(slices.Clip(a.status.Notes), t.note)
		v.status.Window.Notes = append(slices.Clip(a.status.Window.Notes), t.note)
	}
	v.render()
	a.variant.Store(v)
	return v
}
