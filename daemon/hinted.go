package daemon

import (
	"context"
	"slices"
	"time"

	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/profiles"
)

// maxHint bounds what a status-line command may forward.
const maxHint = 1 << 20

// hinted answers an agent's status-line command about its own session, after
// that agent's reader has taken in the hint and the newest rows.
func (d *daemon) hinted(ctx context.Context, req ipc.LineRequest) (*answer, error) {
	i := slices.IndexFunc(d.Agents, func(agent profiles.Agent) bool {
		_, takesHints := agent.(profiles.Hinted)
		return takesHints && agent.Name() == req.Agent
	})
	if i < 0 || len(req.Input) > maxHint {
		return nil, ipc.Errorf(ipc.CodeInvalidParams, "not the status-line input of a known agent")
	}
	hint := profiles.Hint{Input: req.Input, Env: req.Env}
	dir, id, err := d.Agents[i].(profiles.Hinted).Locate(hint, d.Env)
	if err != nil {
		return nil, ipc.Errorf(ipc.CodeInvalidParams, "%v", err)
	}
	q := req.Query
	q.Selector = ipc.Selector{Session: id, Home: dir}
	if err := checkQuery(q); err != nil {
		return nil, err
	}

	p := patienceOf(ctx, q)
	p.fresh, p.until = false, maxTime(p.until, time.Now().Add(firstRead))
	d.prepare(p, ipc.Query{})
	if sessions := d.homes.get(p, dir, d.Agents[i]).sessions.Load(); sessions != nil {
		p.stale = !await(ctx, p.until, sessions.ask(errand{hints: []profiles.Hint{hint}}))
	}
	return d.pick(p, q)
}
