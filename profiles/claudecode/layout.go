package claudecode

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ctxd-project/ctxd/profiles/transcript"
)

const (
	subagentPrefix = "agent-"
	subagentFolder = "subagents"
)

// layout knows that a session is projects/FOLDER/ID.jsonl, and that its
// sub-agents are projects/FOLDER/ID/subagents/agent-ID.jsonl.
type layout struct {
	home string
	// announced has the last whole content of each file in the roll, since
	// Claude Code rewrites them in place.
	announced map[string]announcement
}

func (l *layout) Tree() (string, int) { return filepath.Join(l.home, "projects"), 1 }

func (l *layout) Identify(path string) string {
	name := stem(path)
	if id, ok := strings.CutPrefix(name, subagentPrefix); ok || len(name) == transcript.UUIDLength {
		return id
	}
	return cmp.Or(recordedSession(path), name) // a copy under another name
}

func (l *layout) Find(id, cwd string) (found string) {
	root, _ := l.Tree()
	name := id + transcript.Extension
	if dir := filepath.Join(root, folderName(cwd)); cwd != "" && transcript.HoldsAny(dir, name) {
		return filepath.Join(dir, name)
	}
	var newest time.Time
	folders, _ := os.ReadDir(root) // with no folders there is no such session
	for _, folder := range folders {
		path := filepath.Join(root, folder.Name(), name)
		if info, err := os.Stat(path); err == nil && (found == "" || info.ModTime().After(newest)) {
			found, newest = path, info.ModTime()
		}
	}
	// A running session, which has a directory, is never a copy.
	if found == "" && cwd == "" && len(id) == transcript.UUIDLength {
		return transcript.Search(root, 1, func(path, name string) bool {
			return !strings.HasPrefix(name, subagentPrefix) && l.Identify(path) == id
		})
	}
	return found
}

func (l *layout) Open(path string) transcript.Reader {
	r := &reader{home: l.home, log: transcript.Log[row]{Path: path, Parse: parseRow}}
	switch dir := filepath.Dir(path); {
	case path == "":
	case filepath.Base(dir) == subagentFolder:
		r.parent = filepath.Base(filepath.Dir(dir))
	case strings.HasPrefix(stem(path), subagentPrefix):
		r.parent = recordedSession(path) // older versions keep it beside its parent
	default:
		r.children = filepath.Join(dir, stem(path), subagentFolder)
	}
	return r
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), transcript.Extension) }

func recordedSession(path string) string {
	return transcript.Name(transcript.FirstRow(path).Get("sessionId"))
}

// folderName is what Claude Code calls the folder of a directory's sessions.
func folderName(dir string) string {
	return strings.Map(func(r rune) rune {
		if transcript.Alphanumeric(r) {
			return r
		}
		return '-'
	}, dir)
}
