package codex

import (
	"os"
	"path/filepath"
	"slices"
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
	return search(root, func(name string) bool {
		return strings.HasSuffix(name, "-"+id) || strings.Contains(name, "-"+id+"_")
	})
}

// findBase returns the file that another continues, or nil. The rollout's ID is
// the last one in its name.
func (l *layout) findBase(of *rollout) *rollout {
	id := of.meta.base
	root, _ := l.Tree()
	match := func(name string) bool { return strings.HasSuffix(name, "-"+id) || strings.HasSuffix(name, "_"+id) }
	for _, dir := range [...]string{filepath.Dir(of.log.Path), root, filepath.Join(l.home, "archived_sessions")} {
		if path := search(dir, match); path != "" && path != of.log.Path {
			return newRollout(path, of.meta.baseBytes)
		}
	}
	return nil
}

// search returns the newest rollout under dir whose name matches. It reads
// names alone, from the latest day back.
func search(dir string, match func(name string) bool) string {
	entries, _ := os.ReadDir(dir) // what cannot be listed cannot be followed
	for _, entry := range slices.Backward(entries) {
		if name, ok := strings.CutSuffix(entry.Name(), transcript.Extension); ok {
			if match(name) {
				return filepath.Join(dir, entry.Name())
			}
		} else if entry.IsDir() {
			if found := search(filepath.Join(dir, entry.Name()), match); found != "" {
				return found
			}
		}
	}
	return ""
}
