package scribe

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/resolver"
)

// A Home stands in for the daemon before one reader. Like the watcher, it tells
// the reader only of writes to paths that it has asked about.
type Home struct {
	T        testing.TB
	Dir      string
	Sessions map[string]profiles.Session
	Notes    []resolver.Note
	Ahead    time.Duration // how far the reader's clock is ahead of the real one
	Env      map[string]string

	Files, Dirs map[string]bool // the watched paths

	agent           profiles.Agent
	reader          profiles.Home
	changed         []string
	started, shaken bool
}

// NewHome opens an empty home.
func NewHome(t testing.TB, agent profiles.Agent) *Home {
	return (&Home{T: t, Dir: t.TempDir(), agent: agent}).Reopen()
}

// Reopen returns a second reader of the same directory, as after a restart.
func (h *Home) Reopen() *Home {
	next := &Home{
		T: h.T, Dir: h.Dir, agent: h.agent, Sessions: map[string]profiles.Session{},
		Env:   map[string]string{"CLAUDE_CODE_MANAGED_SETTINGS_PATH": filepath.Join(h.Dir, "managed")},
		Files: map[string]bool{}, Dirs: map[string]bool{},
	}
	next.reader = h.agent.Open(h.Dir, profiles.Env{Getenv: func(name string) string { return next.Env[name] }})
	h.T.Cleanup(next.reader.Close)
	return next
}

type watch struct{ files, dirs map[string]bool }

func (w watch) File(path string) { w.files[path] = true }
func (w watch) Dir(path string)  { w.dirs[path] = true }

// Write replaces a file's content. A relative path is in the home.
func (h *Home) Write(path, text string) { h.write(path, text, os.O_TRUNC) }

// Append adds to a file.
func (h *Home) Append(path, text string) { h.write(path, text, os.O_APPEND) }

func (h *Home) write(path, text string, mode int) {
	h.T.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(h.Dir, path)
	}
	h.changing(path)
	rig.Must(h.T, os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o600)
	rig.Must(h.T, err)
	defer file.Close()
	_, err = file.WriteString(text)
	rig.Must(h.T, err)
}

// Remove deletes a file.
func (h *Home) Remove(path string) {
	h.changing(path)
	rig.Must(h.T, os.Remove(path))
}

// Age sets a file's time to a day ago.
func (h *Home) Age(path string) {
	rig.Must(h.T, os.Chtimes(path, time.Time{}, time.Now().Add(-24*time.Hour)))
}

// changing notes the events of a write, and of the directories made for it.
func (h *Home) changing(path string) {
	for {
		dir := filepath.Dir(path)
		if h.Files[path] || h.Dirs[dir] {
			h.changed = append(h.changed, path)
		}
		if _, err := os.Stat(dir); err == nil {
			return
		}
		h.shaken, path = h.shaken || h.Dirs[dir], dir
	}
}

// Step makes one look.
func (h *Home) Step(look profiles.Look) profiles.Update {
	look.Full = look.Full || !h.started || h.shaken
	if look.Full {
		clear(h.Files)
		clear(h.Dirs)
	}
	look.Watch, look.Now, look.Changed = watch{h.Files, h.Dirs}, time.Now().Add(h.Ahead), h.changed
	h.changed, h.started, h.shaken = nil, true, false
	update := h.reader.Sessions(look)
	for _, id := range update.Gone {
		delete(h.Sessions, id)
	}
	for _, s := range update.Sessions {
		h.Sessions[s.ID] = s
	}
	h.Notes = update.Notes
	return update
}

// Look makes a look, and any further ones that the reader asks for.
func (h *Home) Look(look profiles.Look) {
	for h.Step(look).Again > 0 {
		look = profiles.Look{}
	}
}

// Session looks, and returns a session that must be followed.
func (h *Home) Session(id string) profiles.Session {
	h.T.Helper()
	h.Look(profiles.Look{})
	s, ok := h.Sessions[id]
	if !ok {
		h.T.Fatalf("session %s is not followed; these are: %v", id, h.Sessions)
	}
	return s
}

// Hint passes on a status line's input.
func (h *Home) Hint(input string, env map[string]string) {
	h.Step(profiles.Look{Hints: []profiles.Hint{{Input: []byte(input), Env: env}}})
}

// Profile reads the home's config.
func (h *Home) Profile() *profiles.Profile {
	return h.reader.Profile(watch{map[string]bool{}, map[string]bool{}})
}

// A Judgement is what a home's rules make of a session.
type Judgement struct {
	Route   resolver.Route
	Belief  resolver.Belief
	Trigger anchor.Trigger
}

// Judge applies the rules in the daemon's order.
func (h *Home) Judge(id string) (j Judgement) {
	h.T.Helper()
	s, rules := h.Session(id), h.Profile().Rules
	j.Route = rules.Complete(s.Route, &s)
	j.Belief = rules.Belief(resolver.Resolve(resolver.Facts{Route: j.Route}), &s, 0)
	j.Trigger = rules.Trigger(j.Route, j.Belief.Tokens, &s)
	return j
}
