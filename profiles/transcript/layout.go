package transcript

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctxd-project/ctxd/profiles"
)

const (
	// Extension ends the name of every transcript.
	Extension = ".jsonl"
	// UUIDLength is that of the IDs in the names that agents give transcripts.
	UUIDLength = 36
)

// A Layout knows where one home keeps its sessions.
type Layout interface {
	// Tree names the directory of the transcripts, and how many levels of
	// folders lie below it.
	Tree() (root string, depth int)
	// Identify returns the ID of the session in a transcript, or "".
	Identify(path string) string
	// Find returns the transcript of a session, or "". The ID is valid; cwd is
	// where the session started, if that is known.
	Find(id, cwd string) string
	// Open returns the reader of a transcript, which need not exist yet.
	Open(path string) Reader

	// RollDir is where running agents leave a sign of themselves.
	RollDir() string
	// Roll reads those signs, by session ID. kept reports whether the agent has
	// left any here at all, so that the lack of one means something.
	Roll() (writers map[string]Writer, kept bool)
}

// A Writer is the sign of a process that has, or had, a session open.
type Writer struct {
	Life profiles.Life // Unknown for a process that cannot be seen from here
	PID  int
	Cwd  string
}

// A Reader says what one transcript's rows mean.
type Reader interface {
	// Read returns the session as it now stands.
	Read(Request) (Reading, error)
}

// A Request asks for a [Reading].
type Request struct {
	// Watch is for any other file that the reading depends on.
	profiles.Watch
	Reload bool           // one of those files may have changed
	Hint   *profiles.Hint // about this session, if one has just come
}

// A Reading is a session, but for its ID and life, as its transcript tells it.
// With an empty Tally and no hint it is not worth showing yet.
type Reading struct {
	profiles.Session
	// Children is a directory for the transcripts of its sub-agents, if any.
	Children string
	// NeedsWriter means that only a sign in the roll can keep the session live.
	NeedsWriter bool
}

// Search returns the last transcript, by name, that matches within depth levels
// of folders below dir. match gets its path and its name without the extension.
func Search(dir string, depth int, match func(path, name string) bool) string {
	entries, _ := os.ReadDir(dir) // what cannot be listed cannot be followed
	for _, entry := range slices.Backward(entries) {
		if name, ok := strings.CutSuffix(entry.Name(), Extension); ok {
			if path := filepath.Join(dir, entry.Name()); match(path, name) {
				return path
			}
		} else if entry.IsDir() && depth > 0 {
			if found := Search(filepath.Join(dir, entry.Name()), depth-1, match); found != "" {
				return found
			}
		}
	}
	return ""
}

// ValidID reports whether id can be a session's, and so a part of a file name.
func ValidID(id string) bool {
	return id != "" && len(id) <= 128 && !strings.ContainsFunc(id, func(r rune) bool {
		return !Alphanumeric(r) && r != '-' && r != '_'
	})
}

// Alphanumeric reports whether r is an ASCII letter or digit.
func Alphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
