package claudecode

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/internal/scribe"
	"github.com/ctxd-project/ctxd/profiles"
)

func announce(h *scribe.Home, fields object) (path string) {
	path = filepath.Join(h.Dir, "sessions", "1.json")
	fields["sessionId"] = id
	h.Write(path, scribe.Line(fields))
	return path
}

func expectLife(h *scribe.Home, id string, want profiles.Life) {
	h.T.Helper()
	if got := h.Session(id).Life; got != want {
		h.T.Errorf("the life of %s is %v, want %v", id, got, want)
	}
}

func TestLife(t *testing.T) {
	h, c, path := start(t)
	h.Append(path, c.Reply(30_000, 200))
	helper := scribe.NewClaude(id, c.Cwd)
	h.Append(filepath.Join(filepath.Dir(path), id, "subagents", "agent-a1.jsonl"), helper.Reply(9000, 1, object{"isSidechain": true}))
	expectLife(h, id, profiles.Unknown)
	if s := h.Session("a1"); s.Kind != profiles.Subagent || s.Parent != id || s.Tally.Prompt != 9000 {
		t.Errorf("the sub-agent: %+v", s)
	}

	file := announce(h, object{"pid": os.Getpid()})
	if expectLife(h, id, profiles.Running); h.Session(id).PID != os.Getpid() {
		t.Error("no process to wait for")
	}
	h.Write(file, `{"pid":`)
	expectLife(h, id, profiles.Running)

	h.Remove(file)
	expectLife(h, id, profiles.Ended)
	expectLife(h, "a1", profiles.Ended)
	h.Append(path, c.Result("written on the way out"))
	expectLife(h, id, profiles.Ended)

	// A restarted daemon never saw the process, but does see its last row.
	expectLife(h.Reopen(), id, profiles.Unknown)
	h.Append(path, `{"type":"cost-state"}`+"\n")
	restarted := h.Reopen()
	expectLife(restarted, id, profiles.Ended)
	restarted.Hint(c.Status(h.Dir, 200_000, 30_000, 200), nil)
	expectLife(restarted, id, profiles.Unknown)

	h.Append(path, c.User("Resumed."))
	rig.Must(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Minute)))
	expectLife(h, id, profiles.Unknown)
}

func TestAnnouncementsOfOtherProcesses(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("start times and namespaces are Linux's")
	}
	for _, test := range []struct {
		fields object
		want   profiles.Life
	}{
		{object{"pid": 1 << 29}, profiles.Ended},
		{object{"pid": os.Getpid(), "procStart": "1"}, profiles.Ended},
		{object{"pid": 1 << 29, "pidDomain": "linux:x:pid:[1]"}, profiles.Unknown},
	} {
		h, c, path := start(t)
		h.Append(path, c.Reply(30_000, 200))
		announce(h, test.fields)
		expectLife(h, id, test.want)
	}
}

// writeHistory leaves old transcripts in 20 folders, and returns one of them.
func writeHistory(h *scribe.Home, n int) (c *scribe.Claude) {
	for i := range n {
		c = scribe.NewClaude(fmt.Sprintf("%036d", i), fmt.Sprint("/old/", i%20))
		c.At = c.At.Add(-24 * time.Hour)
		h.Write(c.Path(h.Dir), c.Reply(50_000, 1))
		h.Age(c.Path(h.Dir))
	}
	return c
}

func TestOldSessions(t *testing.T) {
	h, c, path := start(t)
	c.At = c.At.Add(-time.Hour)
	h.Append(path, c.Reply(30_000, 200))
	h.Age(path)
	announce(h, object{"pid": os.Getpid(), "cwd": c.Cwd})
	old := writeHistory(h, 1200)
	if first := h.Step(profiles.Look{}); len(first.Sessions) != 1 || first.Again == 0 {
		t.Fatalf("the first look must find the running session and leave the rest: %+v", first)
	}
	h.Look(profiles.Look{})
	if update := h.Step(profiles.Look{Full: true}); len(h.Sessions) != 1 || len(h.Files) > 3 || update.Again > 0 || update.Sessions != nil {
		t.Fatalf("history is followed, watched or listed again: %+v, %v", update, h.Files)
	}

	wanted := fmt.Sprintf("%036d", 7)
	h.Write("outside.jsonl", c.Reply(1, 1))
	h.Look(profiles.Look{Want: []string{wanted, "../../outside", "unknown"}})
	if s := h.Session(wanted); len(h.Sessions) != 2 || time.Since(s.LastActive) < profiles.IdleLimit {
		t.Errorf("wanted: %+v", h.Sessions)
	}

	h.Append(old.Path(h.Dir), old.User("Resumed."))
	if s := h.Session(old.ID); s.Tally.Prompt != 50_000 || time.Since(s.LastActive) > time.Minute {
		t.Errorf("resumed: %+v", s)
	}

	h.Ahead = profiles.IdleLimit + time.Minute
	if h.Look(profiles.Look{Full: true}); len(h.Sessions) != 1 {
		t.Errorf("only the running session should stay: %v", h.Sessions)
	}
}

func TestAnOldCopyIsFoundByItsSessionsID(t *testing.T) {
	h, c, _ := start(t)
	path := filepath.Join(h.Dir, "projects", "saved", "copy.jsonl")
	h.Write(path, c.Reply(30_000, 200))
	h.Age(path)
	h.Look(profiles.Look{Want: []string{id}})
	scribe.Expect(t, h.Session(id), scribe.Counts{Prompt: 30_000, Completion: 200})
}

func BenchmarkHistory(b *testing.B) {
	h, c, path := start(b)
	writeHistory(h, 10_000)
	h.Append(path, c.Reply(30_000, 200))
	announce(h, object{"pid": os.Getpid(), "cwd": c.Cwd})
	b.Run("first look", func(b *testing.B) {
		for b.Loop() {
			h.Reopen().Step(profiles.Look{})
		}
	})
	b.Run("safety check", func(b *testing.B) {
		h.Look(profiles.Look{})
		for b.Loop() {
			h.Step(profiles.Look{Full: true})
		}
	})
}
