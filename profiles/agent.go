// Package profiles defines how ctxd reads an agent's home: its config, its
// sessions and its compression rule. Each agent implements [Agent] in a
// subpackage. Readers only observe: they never write to a home.
package profiles

// Env is the part of the process environment that readers may depend on.
type Env struct {
	UserHome string
	Getenv   func(string) string
}

// An Agent is a program whose homes ctxd can read.
type Agent interface {
	// Name identifies the agent in answers, as in "claude-code".
	Name() string
	// Homes lists the directories to read unasked, the preferred one first.
	// They need not exist.
	Homes(Env) []string
	// Owns reports whether dir looks like one of this agent's homes.
	Owns(dir string) bool
	// Open returns a reader for dir, which need not exist yet.
	Open(dir string, env Env) Home
}

// A Home reads one directory. Profile and Sessions run on two goroutines, so
// that a stall in one leaves the other working; neither overlaps itself.
type Home interface {
	// Profile reads the config again. A broken file keeps the last good values
	// and adds a note. When nothing changed it returns the same pointer, which
	// keeps every answer built on it valid.
	Profile(Watch) *Profile
	// Sessions reports what changed since the previous call.
	Sessions(Look) Update
	Close()
}

// Watch is told of each path before a reader reads it, so that no change can
// fall between the read and the watch. Paths may be missing or symlinks. A
// path that a full look does not name again is dropped.
type Watch interface {
	// File asks for another look when path changes.
	File(path string)
	// Dir asks for another look when any direct entry of path changes.
	Dir(path string)
}

// A Hint is what an agent's status-line command was given: facts about a
// session that its files do not hold.
type Hint struct {
	Input []byte
	Env   map[string]string
}

// Hinted is an [Agent] that understands hints.
type Hinted interface {
	// Locate says which home and session a hint is about. It does no I/O.
	Locate(h Hint, env Env) (home, session string, err error)
}
