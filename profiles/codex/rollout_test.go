package codex

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/internal/scribe"
	"github.com/ctxd-project/ctxd/profiles"
)

const id = "01a2d740-0000-7000-8000-000000000001"

type (
	object = scribe.Object
	counts = scribe.Counts
)

func start(t testing.TB) (h *scribe.Home, c *scribe.Codex, path string) {
	h, c = scribe.NewHome(t, Agent{}), scribe.NewCodex(id, "/work/app")
	return h, c, c.Path(h.Dir, "")
}

func firstTurn(c *scribe.Codex) string {
	return c.Meta() + c.Turn("Hello.") + c.Reply(30_000, 200) + c.Count(30_000, 200)
}

func overflow(c *scribe.Codex) string {
	return c.Event("task_complete", object{"error": object{"codex_error_info": "context_window_exceeded"}})
}

func TestLabelledRollouts(t *testing.T) {
	scribe.Labelled(t, "codex", func(t *testing.T, want scribe.Case) {
		for seed := range 3 {
			h, _, path := start(t)
			day := filepath.Dir(path)
			bases, _ := filepath.Glob(filepath.Join(filepath.Dir(want.Path), "rollout-*"))
			for _, base := range bases {
				if base != want.Path {
					h.Write(filepath.Join(day, filepath.Base(base)), scribe.Read(t, base))
					h.Look(profiles.Look{})
				}
			}
			s := h.Feed(readMeta(want.Path).id, filepath.Join(day, filepath.Base(want.Path)), want.Text, scribe.Pieces(seed))
			if scribe.Expect(t, s, want.Counts); s.Route.Model != want.Model || s.Cwd != "/home/dev/app" {
				t.Errorf("%s in %s, want %s", s.Route.Model, s.Cwd, want.Model)
			}
			if got := s.Facts.(facts).window; got != usable(lookUpModel(want.Model).budget) {
				t.Errorf("the recorded window is %d", got)
			}
		}
	})
}

func TestRows(t *testing.T) {
	words := rig.Words(1000)
	history := object{"replacement_history": []object{{"type": "message", "role": "user", "content": words}}}
	tests := map[string]struct {
		rows        func(c *scribe.Codex) string // after a first turn of 30,000 + 200
		want        counts
		least, most int
	}{
		"an output that a count follows": {func(c *scribe.Codex) string {
			return c.Turn("Go.") + c.Reply(40_000, 90) + c.Event("item_completed", object{"item": words}) + c.Output(words) + c.Count(40_000, 90)
		}, counts{Prompt: 40_000, Completion: 90, Messages: 1}, 950, 1100},
		"no usage": {func(c *scribe.Codex) string { return c.Turn(words) + c.Reply(0, 0) },
			counts{Prompt: 30_000, Completion: 200, Messages: 2}, 950, 1100},
		"overflow": {func(c *scribe.Codex) string { return c.Turn("Go.") + c.Count(0, 228_200) + overflow(c) },
			counts{Prompt: 30_000, Completion: 200, Messages: 1, Overflow: true}, 1, 20},
		"an overflow that is answered": {func(c *scribe.Codex) string { return overflow(c) + c.Turn("Go.") + c.Reply(20_000, 1) },
			counts{Prompt: 20_000, Completion: 1}, 0, 0},
		"an overflow on another model": {func(c *scribe.Codex) string {
			rows := overflow(c)
			c.Model, c.Window = "gpt-6.1-terra", 475_000
			return rows + c.Turn("Go.")
		}, counts{Prompt: 30_000, Completion: 200, Messages: 1}, 1, 20},
		"a server error": {func(c *scribe.Codex) string {
			return c.Event("task_complete", object{"error": object{"message": "unexpected status 500 Internal Server Error"}})
		}, counts{Prompt: 30_000, Completion: 200}, 0, 0},
		"413": {func(c *scribe.Codex) string {
			return c.Event("task_complete", object{"error": object{"message": "unexpected status 413 Payload Too Large"}})
		}, counts{Prompt: 30_000, Completion: 200, TooLarge: true}, 0, 0},
		"compaction with an estimate": {func(c *scribe.Codex) string {
			return c.Reply(150_000, 700) + c.Count(150_000, 700) + c.Row("compacted", history) + c.Count(0, 9000) + c.Turn(words)
		}, counts{Messages: 1}, 9950, 10_100},
		"compaction without one": {func(c *scribe.Codex) string { return overflow(c) + c.Row("compacted", history) },
			counts{}, preambleTokens + 950, preambleTokens + 1100},
		"a count that only repeats one from before a compaction": {func(c *scribe.Codex) string {
			return c.Row("compacted", history) + c.Turn("Go.") + c.Count(30_000, 200)
		}, counts{Messages: 1}, preambleTokens + 950, preambleTokens + 1100},
		"a rollback": {func(c *scribe.Codex) string {
			return c.Turn("Two.") + c.Reply(40_000, 1) + c.Turn("Three.") + c.Reply(50_000, 1) +
				c.Event("thread_rolled_back", object{"num_turns": 2}) + c.Turn("Instead.")
		}, counts{Prompt: 30_000, Completion: 200, Messages: 1}, 1, 20},
		"counts with no records": {func(c *scribe.Codex) string {
			return c.Turn("Go.") + c.Message("assistant", "Reading.") + c.Output(words) + c.Count(40_000, 90) + c.Turn("More.")
		}, counts{Prompt: 40_000, Completion: 90, Messages: 2}, 950, 1100},
		"unknown rows, garbage and a partial line": {func(c *scribe.Codex) string {
			return c.Row("novelty") + "{\n" + c.Event("token_count", object{"info": nil}) + strings.TrimSpace(c.Output(words))
		}, counts{Prompt: 30_000, Completion: 200}, 0, 0},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			h, c, path := start(t)
			s := h.Feed(id, path, firstTurn(c)+test.rows(c), scribe.Pieces(len(name)))
			scribe.Expect(t, s, test.want)
			scribe.ExpectEstimate(t, s, test.least, test.most)
			if s.Route.Model != c.Model || profiles.FactsOf[facts](&s).window != c.Window {
				t.Errorf("%s with %+v", s.Route.Model, s.Facts)
			}
		})
	}
}

func TestRewindsAndForks(t *testing.T) {
	h, c, path := start(t)
	continuing := func(rollout, kept string) object {
		return object{"history_base": object{"thread_id": rollout, "end_byte_offset": len(kept)}}
	}
	kept := firstTurn(c)
	h.Write(path, kept+c.Turn("Two.")+c.Reply(90_000, 5))
	scribe.Expect(t, h.Session(id), counts{Prompt: 90_000, Completion: 5})

	second := c.Meta(continuing(id, kept)) + c.Turn("Instead.")
	h.Write(c.Path(h.Dir, "_2"), second+c.Reply(50_000, 5))
	scribe.Expect(t, h.Session(id), counts{Prompt: 50_000, Completion: 5})

	h.Write(c.Path(h.Dir, "_3"), c.Meta(continuing("2", second)))
	h.Append(path, c.Row("world_state"))
	for _, reader := range []*scribe.Home{h, h.Reopen()} {
		scribe.Expect(t, reader.Session(id), counts{Prompt: 30_000, Completion: 200, Messages: 1})
	}

	fork := scribe.NewCodex("fork", c.Cwd)
	h.Write(filepath.Join("sessions", "2027", "02", "01", "rollout-fork.jsonl"), fork.Meta(continuing(id, kept))+fork.Turn("Aside."))
	scribe.Expect(t, h.Session("fork"), counts{Prompt: 30_000, Completion: 200, Messages: 1})

	h.Remove(path)
	s := h.Reopen().Session("fork")
	if scribe.Expect(t, s, counts{Messages: 1}); len(s.Notes) != 1 {
		t.Errorf("with its base gone: %v", s.Notes)
	}
}

func TestTruncation(t *testing.T) {
	h, c, path := start(t)
	h.Write(path, firstTurn(c))
	h.Session(id)
	h.Write(path, "")
	scribe.Expect(t, h.Session(id), counts{Prompt: 30_000, Completion: 200, State: anchor.Unverified})
}

func TestSubagent(t *testing.T) {
	h, c, path := start(t)
	h.Write(path, c.Meta(object{"thread_source": "subagent", "parent_thread_id": "p", "session_id": "p"})+c.Turn("Scan."))
	if s := h.Session(id); s.Kind != profiles.Subagent || s.Parent != "p" {
		t.Errorf("%+v", s)
	}
}

func TestLife(t *testing.T) {
	h, c, path := start(t)
	expect := func(h *scribe.Home, want profiles.Life) {
		t.Helper()
		if h.Look(profiles.Look{Full: true}); h.Session(id).Life != want {
			t.Errorf("life is %v, want %v", h.Session(id).Life, want)
		}
	}
	h.Write(path, firstTurn(c))
	expect(h, profiles.Unknown)

	name := filepath.Join(h.Dir, lockFolder, id+".lock")
	h.Write(name, "")
	lock, err := os.Open(name)
	rig.Must(t, err)
	rig.Must(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	h.Age(path)
	expect(h, profiles.Running)
	expect(h.Reopen(), profiles.Running)

	lock.Close()
	expect(h, profiles.Ended)

	h.Remove(name)
	h.Append(path, c.Row("world_state"))
	h.Write(filepath.Join(lockFolder, coordinationLock+".lock"), "")
	expect(h.Reopen(), profiles.Ended)
}

func FuzzRollout(f *testing.F) {
	c := scribe.NewCodex(id, "/work/app")
	f.Add(c.Turn("Go.") + c.Reply(9, 1) + c.Output("ok") + c.Count(9, 1) + overflow(c))
	f.Add(c.Row("compacted", object{"message": "m"}) + c.Count(0, 5) + c.Event("thread_rolled_back", object{"num_turns": 1}))
	f.Fuzz(func(t *testing.T, text string) {
		h, c, path := start(t)
		for _, piece := range []string{firstTurn(c), text[:len(text)/2], text[len(text)/2:]} {
			h.Append(path, piece)
			h.Judge(id)
		}
		pieces, whole := h.Session(id).Tally, h.Reopen().Session(id).Tally
		if pieces.Prompt != whole.Prompt || pieces.AppendedMessages != whole.AppendedMessages || whole.Used(anchor.Ratio{}) <= 0 {
			t.Errorf("in pieces %+v, whole %+v", pieces, whole)
		}
	})
}

func BenchmarkAttach(b *testing.B) {
	c := scribe.NewCodex(id, "/work/app")
	scribe.BenchmarkAttach(b, Agent{}, func(home string) string { return c.Path(home, "") }, c.Meta(), func() string {
		return c.Turn(rig.Words(2000)) + c.Reply(30_000, 200) + c.Count(30_000, 200)
	})
}

func TestOldCopiesAreFoundByTheirThreadsID(t *testing.T) {
	h, c, _ := start(t)
	base, fork := firstTurn(c), scribe.NewCodex("fork", c.Cwd)
	for name, text := range map[string]string{
		"a.jsonl": base,
		"b.jsonl": fork.Meta(object{"history_base": object{"thread_id": id, "end_byte_offset": len(base)}}),
	} {
		path := filepath.Join(h.Dir, "sessions", name)
		h.Write(path, text)
		h.Age(path)
	}
	h.Look(profiles.Look{Want: []string{id, "fork"}})
	if original, copied := h.Session(id).Tally, h.Session("fork").Tally; original.Prompt == 0 || copied != original {
		t.Errorf("the thread has %+v, and its fork %+v", original, copied)
	}
}
