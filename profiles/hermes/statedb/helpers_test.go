package statedb_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/internal/e2e/hermes/standin"
	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/hermes/statedb"
)

// An observer applies a reader's updates, as the daemon does.
type observer struct {
	t        testing.TB
	reader   *statedb.Reader
	later    time.Duration // added to the clock
	sessions map[string]profiles.Session
	samples  []anchor.Sample
	watched  map[string]bool
}

func observe(t testing.TB, home string) *observer {
	o := &observer{t: t, reader: statedb.Open(home), sessions: map[string]profiles.Session{}, watched: map[string]bool{}}
	t.Cleanup(o.reader.Close)
	return o
}

// setUp starts a writer on a new home and runs a script. The home's name needs
// escaping in a URI.
func setUp(t testing.TB, script string) (home string, hermes *standin.Hermes) {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	rig.Must(t, err)
	home = filepath.Join(dir, "a home?#%41")
	hermes = standin.Start(t, home)
	hermes.Do(script)
	return home, hermes
}

func (o *observer) File(path string) { o.watched[path] = true }
func (o *observer) Dir(path string)  { o.watched[path] = true }

func (o *observer) look(full bool, want ...string) profiles.Update {
	update := o.reader.Sessions(profiles.Look{Watch: o, Now: time.Now().Add(o.later), Full: full, Want: want})
	for _, id := range update.Gone {
		delete(o.sessions, id)
	}
	for _, s := range update.Sessions {
		o.sessions[s.ID], o.samples = s, append(o.samples, s.Samples...)
	}
	return update
}

// settle looks until the reader has caught up.
func (o *observer) settle(want ...string) map[string]profiles.Session {
	o.t.Helper()
	for range 1000 {
		update := o.look(false, want...)
		if want = nil; len(update.Notes) > 0 {
			o.t.Fatalf("notes: %v", update.Notes)
		}
		if update.Again == 0 || update.Again > time.Second { // a lease has yet to run out
			return o.sessions
		}
	}
	o.t.Fatal("the reader never catches up")
	return nil
}

// counts is the part of a tally that is exact.
type counts struct {
	state            anchor.State
	prompt, appended int
}

func countsOf(s profiles.Session) counts {
	return counts{s.Tally.State, s.Tally.Prompt, s.Tally.AppendedMessages}
}

func used(s profiles.Session) int { return s.Tally.Used(anchor.PriorRatio(s.Route.Model)) }

func fileNames(t testing.TB, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	rig.Must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
