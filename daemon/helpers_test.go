package daemon

import (
	"context"
	"log/slog"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/profiles"
)

// testDaemon is a daemon inside the test's process, for the faults that nothing
// outside can cause: a clock that jumps, or a reader that hangs or panics.
type testDaemon struct {
	*daemon
	t    *testing.T
	skew *atomic.Int64 // added to the wall clock
	log  string        // the file
}

func startInProcess(t *testing.T, userHome string, agents ...profiles.Agent) testDaemon {
	env := map[string]string{"CTXD_OFFLINE": "1", "HERMES_MANAGED_DIR": userHome + "/etc"}
	log, err := os.CreateTemp(t.TempDir(), "log")
	rig.Must(t, err)
	d := testDaemon{t: t, log: log.Name(), skew: new(atomic.Int64), daemon: newDaemon(t.Context(), Options{
		Env:    profiles.Env{UserHome: userHome, Getenv: func(name string) string { return env[name] }},
		Agents: agents, Log: slog.New(slog.NewTextHandler(log, nil)),
	})}
	d.now = func() time.Time { return wallClock().Add(time.Duration(d.skew.Load())) }
	t.Cleanup(func() {
		d.keeper.close()
		d.watcher.Close()
		log.Close()
	})
	d.start()
	<-d.homes.settled
	return d
}

func (d testDaemon) ask(sel ipc.Selector) ipc.Status {
	d.t.Helper()
	a, err := d.query(d.t.Context(), ipc.Query{Selector: sel, FreshMS: 10_000})
	rig.Must(d.t, err)
	return a.status
}

// send makes a report through one of the daemon's methods.
func send[P, R any](t *testing.T, method func(context.Context, *ipc.Call, P) (R, error), params P) {
	t.Helper()
	_, err := method(t.Context(), &ipc.Call{}, params)
	rig.Must(t, err)
}
