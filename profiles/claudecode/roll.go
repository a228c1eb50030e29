package claudecode

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/transcript"
)

const maxAnnouncement = 64 << 10

// An announcement is a sessions/PID.json, which a running Claude Code keeps.
type announcement struct {
	session, cwd string
	pid          int
	started      uint64 // tells the process from a later one with its ID
	namespace    string // that the ID belongs to
}

func (l *layout) RollDir() string { return filepath.Join(l.home, "sessions") }

func (l *layout) Roll() (map[string]transcript.Writer, bool) {
	entries, err := os.ReadDir(l.RollDir())
	writers, announced := map[string]transcript.Writer{}, map[string]announcement{}
	for _, entry := range entries {
		name := entry.Name()
		if filepath.Ext(name) != ".json" {
			continue
		}
		a, ok := readAnnouncement(filepath.Join(l.RollDir(), name))
		if !ok {
			a = l.announced[name]
		}
		announced[name] = a
		// A session that was killed and then resumed has two files.
		if other, twice := writers[a.session]; a.session != "" && (!twice || other.Life == profiles.Ended) {
			writers[a.session] = a.writer()
		}
	}
	l.announced = announced
	return writers, err == nil
}

func readAnnouncement(path string) (announcement, bool) {
	text, err := profiles.ReadText(path, maxAnnouncement)
	if err != nil {
		return announcement{}, false
	}
	object, err := transcript.ParseJSON(text)
	return announcement{
		session: object.Get("sessionId").Str, cwd: object.Get("cwd").Str, pid: transcript.Count(object.Get("pid")),
		started: object.Get("procStart").Uint(), namespace: object.Get("pidDomain").Str,
	}, err == nil
}

// writer judges the process. Start times and namespaces are Linux's; without
// /proc, the ID alone decides.
func (a announcement) writer() transcript.Writer {
	if ours, err := os.Readlink("/proc/self/ns/pid"); err == nil && strings.Contains(a.namespace, "pid:[") && !strings.HasSuffix(a.namespace, ours) {
		return transcript.Writer{Life: profiles.Unknown} // in a container that shares this home
	}
	if !profiles.ProcessAlive(a.pid) || a.superseded() {
		return transcript.Writer{Life: profiles.Ended}
	}
	return transcript.Writer{Life: profiles.Running, PID: a.pid, Cwd: a.cwd}
}

// superseded reports whether the ID now belongs to another process.
func (a announcement) superseded() bool {
	started := profiles.ProcessStart(a.pid)
	return a.started != 0 && started != 0 && started != a.started
}
