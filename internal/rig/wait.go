package rig

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// Patience bounds every wait. It is long so that a busy machine fails nothing,
// yet short of the daemon's safety check, which would hide a missed event.
const Patience = 25 * time.Second

// Eventually retries check until it returns nil, and fails the test with its
// last error if that takes longer than [Patience].
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("still after %v: %v", Patience, err)
		}
		time.Sleep(pause)
	}
}

// AwaitLine waits until ctxline, with the given arguments, prints want.
func (r *Rig) AwaitLine(want string, args ...string) {
	r.T.Helper()
	Eventually(r.T, func() error {
		if got := r.Ctxline(args...); got != want {
			return fmt.Errorf("ctxline %s printed %q, want %q", strings.Join(args, " "), got, want)
		}
		return nil
	})
}

// Contains fails the test unless text holds every one of the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}
