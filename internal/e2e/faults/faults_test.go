// Package faults kills, starves and floods the real daemon. The tests are short
// and seeded; CTXD_TEST_LONG=1 (`make soak`) runs them at full length.
package faults

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

func length[T any](short, long T) T {
	if os.Getenv("CTXD_TEST_LONG") == "1" {
		return long
	}
	return short
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

const (
	configFile = ".hermes/config.yaml"
	stateFile  = ".local/state/ctxd/state.db"
	config     = "# kept\nmodel:\n  default: acme.unknown-v1:0\n  provider: bedrock\n"
)

func newRig(t *testing.T) *rig.Rig {
	r := rig.New(t)
	r.Write(configFile, config)
	return r
}

func pin(r *rig.Rig, tokens int) {
	r.Write(configFile, config+fmt.Sprintf("  context_length: %d\n", tokens))
}

// awaitNote waits until answers carry the note, or until they no longer do.
func awaitNote(r *rig.Rig, code string, present bool) {
	r.T.Helper()
	r.AwaitStatus(ipc.Selector{}, func(s ipc.Status) bool { return (rig.FindNote(s.Notes, code) != nil) == present })
}

func wantUsed(r *rig.Rig, session string, want int) {
	r.T.Helper()
	if got := r.Status(ipc.Selector{Session: session}).Anchor.Used; got != want {
		r.T.Fatalf("session %s has %d used, want %d", session, got, want)
	}
}

// descriptors counts a process's open files.
func descriptors(t *testing.T, pid int) int {
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	if err != nil {
		t.Skipf("no process figures here: %v", err)
	}
	return len(entries)
}
