package daemon

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/profiles"
)

// gatedAgent reads a home named "slow" only when let through, as on a hung
// network mount. No local file can be made to do that to the real readers.
type gatedAgent struct{ gate chan struct{} }

func (gatedAgent) Name() string                  { return "gated" }
func (gatedAgent) Owns(string) bool              { return true }
func (gatedAgent) Homes(e profiles.Env) []string { return []string{e.UserHome + "/quick"} }
func (a gatedAgent) Open(dir string, _ profiles.Env) profiles.Home {
	return &gatedHome{agent: a, slow: filepath.Base(dir) == "slow"}
}

type gatedHome struct {
	agent gatedAgent
	slow  bool
}

func (h *gatedHome) Profile(profiles.Watch) *profiles.Profile {
	if h.slow {
		<-h.agent.gate
	}
	return &profiles.Profile{Exists: true, Rules: profiles.NoConfig{}}
}
func (*gatedHome) Sessions(profiles.Look) profiles.Update { return profiles.Update{} }
func (*gatedHome) Close()                                 {}

func TestStalledReadIsNotedAndHoldsUpNothing(t *testing.T) {
	userHome, agent := profiles.RealPath(t.TempDir()), gatedAgent{make(chan struct{})}
	d := startInProcess(t, userHome, agent)
	codes := func(home string, freshMS int) (codes []string) {
		a, err := d.query(t.Context(), ipc.Query{Selector: ipc.Selector{Home: userHome + home, Model: "claude-opus-5"}, FreshMS: freshMS})
		rig.Must(t, err)
		for _, note := range a.status.Notes {
			codes = append(codes, note.Code)
		}
		return codes
	}
	await := func(home string, want ...string) {
		t.Helper()
		rig.Eventually(t, func() error {
			if got := codes(home, 0); !slices.Equal(got, want) {
				return ipc.Errorf(0, "%s has notes %v, want %v", home, got, want)
			}
			return nil
		})
	}

	await("/slow", "loading")
	await("/quick")
	agent.gate <- struct{}{}
	await("/slow")

	if got := codes("/slow", 20); !slices.Equal(got, []string{"stale"}) {
		t.Fatalf("fresh_ms that ran out gave %v", got)
	}
	await("/slow", "stale")
	await("/quick")
	close(agent.gate)
	await("/slow")
}
