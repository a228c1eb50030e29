package daemon

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/resolver"
)

func TestClockJumpsUnderARunningDaemon(t *testing.T) {
	d := startInProcess(t, profiles.RealPath(t.TempDir()), Agents()...)
	session := ipc.Selector{Session: "s"}
	jump := func(by time.Duration) {
		d.skew.Add(int64(by))
		d.keeper.sweep(d.now())
	}
	rejectAt := func(limit int) {
		t.Helper()
		send(t, d.reportError, ipc.ErrorParams{Session: "s", Status: 400, Body: ipc.Text(fmt.Sprint("maximum context length is ", limit, " tokens"))})
		if got := d.ask(session).Window.Tokens; got != limit {
			t.Fatalf("the window is %d after a rejection at %d", got, limit)
		}
	}
	send(t, d.openSession, ipc.OpenParams{Selector: ipc.Selector{Session: "s", Provider: "custom", Model: "m"}})
	send(t, d.reportUsage, rig.Usage("s", 1000, 0))

	const year = 365 * 24 * time.Hour
	jump(year)
	if s := d.ask(session); s.Live || s.Anchor.Used != 1000 {
		t.Fatalf("a year ahead, the session should be idle but kept: %+v", s)
	}
	rejectAt(70_000)

	jump(-year)
	jump(profiles.IdleLimit)
	if d.ask(session).Live {
		t.Fatal("a session from the future never goes idle")
	}
	rejectAt(80_000)
	send(t, d.reportUsage, rig.Usage("s", 90_000, 0))
	if w := d.ask(session).Window; w.Source != "fallback" {
		t.Fatalf("an accepted prompt did not disprove the limit: %+v", w)
	}
}

func TestReportThatMeetsAStoppingDaemonIsSavedOrRefusedWhole(t *testing.T) {
	userHome, acknowledged := profiles.RealPath(t.TempDir()), int64(0)
	for range 5 {
		d := startInProcess(t, userHome, Agents()...)
		if acknowledged > 0 {
			if got := d.ask(ipc.Selector{Session: "s"}).Anchor.Messages; int64(got) != acknowledged {
				t.Fatalf("%d messages were acknowledged and %d saved", acknowledged, got)
			}
		}
		var clients sync.WaitGroup
		var count atomic.Int64
		for range 4 {
			clients.Go(func() {
				for {
					if _, err := d.reportMessages(t.Context(), &ipc.Call{}, rig.Appending("s", ipc.Raw(`{}`))); err != nil {
						return
					}
					count.Add(1)
				}
			})
		}
		rig.Eventually(t, func() error {
			if count.Load() < 10 {
				return errors.New("too few reports")
			}
			return nil
		})
		d.keeper.close()
		clients.Wait()
		acknowledged += count.Load()
	}
}

// brittleAgent has rules that panic on the model named "bad".
type brittleAgent struct{ gatedAgent }

type brittleHome struct {
	*gatedHome
	profile *profiles.Profile
}

type brittleRules struct{ profiles.NoConfig }

func (brittleAgent) Open(string, profiles.Env) profiles.Home {
	return brittleHome{profile: &profiles.Profile{Exists: true, Rules: brittleRules{}}}
}
func (h brittleHome) Profile(profiles.Watch) *profiles.Profile { return h.profile }

func (brittleRules) Confirmed(route resolver.Route) []resolver.Evidence {
	if route.Model == "bad" {
		panic("a bug in an agent's rules")
	}
	return nil
}

func TestPanicInBackgroundWorkCostsOnlyThatWork(t *testing.T) {
	d := startInProcess(t, profiles.RealPath(t.TempDir()), brittleAgent{})
	// Opening it wakes the scout, which then meets the same bug as the report.
	if d.guard("the report", func() { send(t, d.openSession, ipc.OpenParams{Selector: ipc.Selector{Session: "s", Model: "bad"}}) }) {
		t.Fatal("the rules did not panic")
	}
	send(t, d.openSession, ipc.OpenParams{Selector: ipc.Selector{Session: "t", Model: "good"}})
	rig.Eventually(t, func() error {
		if log, _ := os.ReadFile(d.log); !bytes.Contains(log, []byte("choosing probes")) {
			return errors.New("the scout has not met the bug")
		}
		return nil
	})
	if got := d.ask(ipc.Selector{Session: "t"}).Line; got != "ctx 256K fallback" {
		t.Fatalf("the other session's line is %q", got)
	}
}
