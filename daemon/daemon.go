// Package daemon wires ctxd together: it owns the state, publishes snapshots,
// stores what was learned and talks to systemd.
//
// Readers, reports and probes each publish immutable values: a homeState for a
// home, a sessionView for a session, a knowledge for a route. A query combines
// the current ones into an answer, and reuses that answer until one of them is
// replaced. No query takes a lock that is held across I/O.
//
// Writers lock in this order: the keeper's gate, a session, the routes, the
// keeper's store. Every other lock is a leaf, held only to touch memory.
package daemon

import (
	"context"
	"log/slog"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/claudecode"
	"github.com/ctxd-project/ctxd/profiles/codex"
	"github.com/ctxd-project/ctxd/profiles/hermes"
	"github.com/ctxd-project/ctxd/resolver"
	"github.com/ctxd-project/ctxd/watcher"
)

// Agents lists the agents that ctxd reads. The first is the default: it gets
// the queries that name no home, and the homes that no other agent owns.
func Agents() []profiles.Agent {
	return []profiles.Agent{
		hermes.Agent{},
		claudecode.Agent{},
		codex.Agent{},
	}
}

// Options are what a daemon takes from its process.
type Options struct {
	Version    string
	Socket     string
	Executable string // when this file is replaced, Run returns ErrUpgraded
	Env        profiles.Env
	Agents     []profiles.Agent
	Log        *slog.Logger
}

// StateDir returns the directory of the state file and the log.
func StateDir(env profiles.Env) string {
	return filepath.Join(env.XDGDir("XDG_STATE_HOME", ".local/state"), "ctxd")
}

// LogPath returns the log of a daemon that was started on demand.
func LogPath(env profiles.Env) string { return filepath.Join(StateDir(env), "daemon.log") }

type daemon struct {
	Options
	now        func() time.Time
	started    time.Time // when queries could first be answered
	supervised bool

	ctx      context.Context // ends when the daemon begins to stop
	stop     context.CancelCauseFunc
	released chan struct{} // closed once a successor can take the socket and the state

	watcher     *watcher.Watcher
	homes       *homes
	sessions    *sessions
	routes      *routes
	keeper      *keeper
	subscribers *subscribers
	scout       *scout
	catalog     *catalogCopy
	notices     notices

	refinery refinery
	trimming *time.Timer
}

func newDaemon(ctx context.Context, opts Options) *daemon {
	d := &daemon{Options: opts, now: wallClock, released: make(chan struct{}), watcher: watcher.New()}
	d.ctx, d.stop = context.WithCancelCause(ctx)
	d.trimming = time.AfterFunc(trimDelay, debug.FreeOSMemory)
	d.subscribers = newSubscribers(d)
	d.notices.changed = d.subscribers.changed
	d.scout = newScout(d)
	d.catalog = newCatalogCopy(d)
	d.sessions = newSessions(opts.Env.UserHome)
	d.routes = &routes{d: d, behind: map[resolver.Route]bool{}}
	d.homes = newHomes(d)
	d.keeper = newKeeper(d)
	return d
}

// start restores the state and sets every background job going.
func (d *daemon) start() {
	d.homes.start()
	d.catalog.start()
	d.keeper.start()
	d.started = time.Now()
	go d.homes.settle()
	go d.subscribers.run()
	go d.scout.run()
}

// wallClock leaves out the monotonic clock, which stands still while a laptop
// sleeps and would keep yesterday's sessions live.
func wallClock() time.Time { return time.Now().Round(0) }

// clockSlack is how far ahead a time may be before the clock counts as set back.
const clockSlack = time.Minute

// notAfter brings a time from before the clock was set back into the present.
func notAfter(t, now time.Time) time.Time {
	if t.Sub(now) > clockSlack {
		return now
	}
	return t
}

// guard runs background work so that a bug in it costs that work, not the
// daemon: agents' files and providers' replies change under us. It reports
// whether the work ran to its end.
func (d *daemon) guard(what string, work func()) (finished bool) {
	defer func() {
		if cause := recover(); cause != nil {
			d.Log.Error("background work panicked", "work", what, "cause", cause, "stack", string(debug.Stack()))
		}
	}()
	work()
	return true
}
