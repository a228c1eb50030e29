// Package daemon wires ctxd together: it owns the state, publishes snapshots,
// stores what was learned and talks to systemd.
//
// Readers, reports and probes each publish immutable values: a homeState for a
// home, a sessionView for a session, a knowledge for a route. A query combines
// the current ones into an answer, and reuses that answer until one of them is
// replaced. No query takes a lock that is held across I/O.
package daemon

import (
	"context"
	"log/slog"
	"maps"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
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
	return filepath.Join(xdgDir(env, "XDG_STATE_HOME", ".local/state"), "ctxd")
}

func xdgDir(env profiles.Env, variable, standard string) string {
	if dir := env.Getenv(variable); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(env.UserHome, standard)
}

type daemon struct {
	Options
	started    time.Time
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

	refining   atomic.Int64 // bytes of messages that wait for an exact count
	refineTurn sync.Mutex
	trimming   *time.Timer
}

func newDaemon(ctx context.Context, opts Options) *daemon {
	d := &daemon{Options: opts, started: time.Now(), released: make(chan struct{}), watcher: watcher.New()}
	d.ctx, d.stop = context.WithCancelCause(ctx)
	d.trimming = time.AfterFunc(trimDelay, debug.FreeOSMemory)
	d.subscribers = newSubscribers(d)
	d.notices.changed = d.subscribers.wake.ring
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
	go d.subscribers.run()
	go d.scout.run()
}

// trimDelay lets a burst of large inputs end before memory is handed back.
const trimDelay = 250 * time.Millisecond

// trimSoon returns free memory to the system, which an idle Go program would
// otherwise hold for minutes.
func (d *daemon) trimSoon() { d.trimming.Reset(trimDelay) }

// now is the wall clock alone. The monotonic one stands still while a laptop
// sleeps, which would keep yesterday's sessions live.
func now() time.Time { return time.Now().Round(0) }

// A bell wakes one goroutine. Rings that come while it is busy count as one.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// pause waits for d to pass, and reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// notices are the notes about the daemon itself, which every answer carries.
type notices struct {
	changed func()
	list    atomic.Pointer[[]resolver.Note]

	mu     sync.Mutex
	byCode map[string]resolver.Note
}

// set puts up the notice with this code, or takes it down if message is empty.
// It reports whether that changed anything.
func (n *notices) set(code, message, fix string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.byCode[code].Message == message {
		return false
	}
	if n.byCode == nil {
		n.byCode = map[string]resolver.Note{}
	}
	if n.byCode[code] = (resolver.Note{Code: code, Message: message, Fix: fix}); message == "" {
		delete(n.byCode, code)
	}
	var list []resolver.Note
	for _, code := range slices.Sorted(maps.Keys(n.byCode)) {
		list = append(list, n.byCode[code])
	}
	n.list.Store(&list)
	n.changed()
	return true
}
