package codex

import (
	"path/filepath"
	"strings"

	"github.com/ctxd-project/ctxd/profiles/transcript"
)

// layout knows that a thread is sessions/YYYY/MM/DD/rollout-TIME-ID.jsonl, and
// that each rewind moves it on to a rollout-TIME-ID_ROLLOUT.jsonl.
type layout struct {
	home    string
	holders map[string]int // the process behind each lock that was held at the last roll
}

const treeDepth = 3

func (l *layout) Tree() (string, int) { return filepath.Join(l.home, "sessions"), treeDepth }

func (l *layout) Identify(path string) string { return readMeta(path).id }

func (l *layout) Open(path string) transcript.Reader {
	return &reader{layout: l, rollout: newRollout(path, 0)}
}

// Find returns the thread's latest rollout.
func (l *layout) Find(id, _ string) string {
	root, _ := l.Tree()
	return transcript.Search(root, treeDepth, func(path, name string) bool {
		if !namedByCodex(name) {
			return l.Identify(path) == id
		}
		return strings.HasSuffix(name, "-"+id) || strings.Contains(name, "-"+id+"_")
	})
}

// findBase returns the file that another continues, or nil. The rollout's ID is
// the last one in its name.
func (l *layout) findBase(of *rollout) *rollout {
	id := of.meta.base
	root, _ := l.Tree()
	match := func(path, name string) bool {
		if !namedByCodex(name) {
			m := readMeta(path)
			return m.id == id && m.base != id
		}
		return strings.HasSuffix(name, "-"+id) || strings.HasSuffix(name, "_"+id)
	}
	for _, dir := range [...]string{filepath.Dir(of.log.Path), root, filepath.Join(l.home, "archived_sessions")} {
		if path := transcript.Search(dir, treeDepth, match); path != "" && path != of.log.Path {
			return newRollout(path, of.meta.baseBytes)
		}
	}
	return nil
}

// namedByCodex reports whether a name tells its thread. That of a copy may not.
func namedByCodex(name string) bool {
	return strings.HasPrefix(name, "rollout-") && len(name) >= len("rollout-2027-01-02T10-00-00-")+transcript.UUIDLength
}
