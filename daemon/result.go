package daemon

import (
	"encoding/json"
	"slices"

	"github.com/ctxd-project/ctxd/ipc"
)

type resultKind int

const (
	statusResult resultKind = iota
	windowResult
	anchorResult
	verdictResult
	explainResult
	resultKinds
)

// result returns one query's result as JSON. Callers must not change it.
func (a *answer) result(kind resultKind) []byte {
	if encoded := a.encoded[kind].Load(); encoded != nil {
		return *encoded
	}
	var result any
	switch status := a.status; kind {
	case windowResult:
		result = status.Window
	case anchorResult:
		status.Anchor.Notes = status.Notes
		result = status.Anchor
	case verdictResult:
		status.CompressNow.Notes = status.Notes
		result = status.CompressNow
	case explainResult:
		result = a.explanation()
	default:
		result = status
	}
	encoded, _ := json.Marshal(result) // only a time can fail, and wireTime vets those
	a.encoded[kind].Store(&encoded)
	return encoded
}

func (a *answer) explanation() ipc.Explanation {
	pins, _ := a.pinHolder()
	e := ipc.Explanation{
		Window:  a.status.Window,
		Known:   wireLimit(a.resolution.Known),
		Rungs:   wireRungs(a.resolution.Rungs),
		Session: a.status.Session,
		Agent:   a.home.agent,
		PinFile: pins.File,
	}
	if configured := a.home.profile; configured.Route.Model == a.resolution.Route.Model {
		e.RouteFile, e.RouteLine = configured.RouteOrigin.File, configured.RouteOrigin.Line
	}
	if shown, route := a.status.Window.Limit, a.resolution.Window; shown.Tokens != route.Tokens || shown.Source != string(route.Source) {
		for i := range e.Rungs {
			if e.Rungs[i].Won {
				e.Rungs[i].Won, e.Rungs[i].Why = false, "wins for the route, but this session has a window of its own"
			}
		}
		e.Rungs = slices.Insert(e.Rungs, 0, ipc.Rung{Source: shown.Source, Name: "this session", Tokens: shown.Tokens, Won: true, Why: shown.Detail})
	}
	return e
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
