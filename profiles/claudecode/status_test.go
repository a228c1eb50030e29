package claudecode

import (
	"fmt"
	"testing"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/internal/scribe"
	"github.com/ctxd-project/ctxd/profiles"
)

func TestStatusBeforeTheTranscriptExists(t *testing.T) {
	h, c, _ := start(t)
	elsewhere := t.TempDir()
	h.Hint(c.Status(elsewhere, 200_000, 0, 0), nil)
	scribe.Expect(t, h.Session(id), counts{State: anchor.Empty})
	h.Hint(c.Status(elsewhere, 200_000, 30_000, 200), nil)
	scribe.Expect(t, h.Session(id), counts{Prompt: 30_000, Completion: 200})
	h.Append(c.Path(elsewhere), c.Reply(30_000, 200)+c.User("Go."))
	scribe.Expect(t, h.Session(id), counts{Prompt: 30_000, Completion: 200, Messages: 1})
}

func TestStatusRevealsARewind(t *testing.T) {
	knows := func(prompt int) object { return object{"prompt_cache": object{"recache_tokens_if_cold": prompt}} }
	rewound, current := counts{Prompt: 30_000, Completion: 200}, counts{Prompt: 90_000, Completion: 5}
	type input struct {
		prompt, completion int
		fields             object
	}
	for name, test := range map[string]struct {
		inputs []input
		want   counts
	}{
		"after an input that was current": {[]input{{90_000, 5, nil}, {30_000, 200, nil}, {30_000, 200, nil}}, rewound},
		"from the first input":            {[]input{{30_000, 200, nil}}, rewound},
		"knowing of the later response":   {[]input{{30_000, 200, knows(90_000)}}, rewound},
		"to the start":                    {[]input{{90_000, 5, nil}, {}}, counts{}},
		"not from an input that lags":     {[]input{{30_000, 200, knows(30_000)}}, current},
		"not from figures never recorded": {[]input{{31_000, 200, nil}}, current},
		"not from an input with none":     {[]input{{}}, current},
	} {
		t.Run(name, func(t *testing.T) {
			h, c, path := start(t)
			h.Append(path, c.User("One.")+c.Reply(30_000, 200)+c.User("Two.")+c.Reply(90_000, 5))
			var last string
			for _, in := range test.inputs {
				last = c.Status(h.Dir, 200_000, in.prompt, in.completion, in.fields)
				h.Hint(last, nil)
			}
			h.Look(profiles.Look{Full: true})
			scribe.Expect(t, h.Session(id), test.want)

			// Rows outrank an input that has not moved since.
			h.Append(path, c.User("Three.")+c.Reply(95_000, 7))
			h.Hint(last, nil)
			scribe.Expect(t, h.Sessions[id], counts{Prompt: 95_000, Completion: 7})
		})
	}
}

func TestStatusRevealsAModelSwitch(t *testing.T) {
	h, c, path := start(t)
	h.Append(path, c.Reply(190_000, 200)+c.Failure(400, tooLong))
	c.Model = "claude-sonnet-4-6[1m]"
	h.Hint(c.Status(h.Dir, 1_000_000, 190_000, 200), nil)
	scribe.Expect(t, h.Session(id), counts{Prompt: 190_000, Completion: 200})
	if j := h.Judge(id); j.Route.Model != c.Model || j.Belief.Tokens != 1_000_000 {
		t.Errorf("after /model: %+v", j)
	}
	c.Model = "claude-haiku-4-5"
	h.Append(path, c.Reply(190_000, 200))
	if j := h.Judge(id); j.Route.Model != c.Model || j.Belief.Tokens != 200_000 {
		t.Errorf("after a later switch in the transcript: %+v", j)
	}
}

func TestAFloodOfStatusLinesIsBounded(t *testing.T) {
	h, _, _ := start(t)
	const flood = 2100
	for i := range flood {
		h.Hint(fmt.Sprintf(`{"session_id":"s%d"}`, i), nil)
	}
	if h.Session(fmt.Sprint("s", flood-1)); len(h.Sessions) >= flood {
		t.Errorf("all %d are followed", len(h.Sessions))
	}
}

func TestLocate(t *testing.T) {
	env := profiles.Env{UserHome: "/u", Getenv: func(string) string { return "/the/daemon's" }}
	input := []byte(`{"session_id":"abc"}`)
	for variable, want := range map[string]string{"": "/u/.claude", "/c/": "/c"} {
		home, session, err := Agent{}.Locate(profiles.Hint{Input: input, Env: map[string]string{homeVariable: variable}}, env)
		if home != want || session != "abc" || err != nil {
			t.Errorf("with %q: %s, %s, %v", variable, home, session, err)
		}
	}
	for _, input := range []string{"", "[]", `{"session_id":"../x"}`} {
		if _, _, err := (Agent{}).Locate(profiles.Hint{Input: []byte(input)}, env); err == nil {
			t.Errorf("%q was accepted", input)
		}
	}
}

// BenchmarkStatus times the look behind one run of the status line.
func BenchmarkStatus(b *testing.B) {
	h, c, path := start(b)
	hint := c.Status(h.Dir, 200_000, 30_000, 200)
	for b.Loop() {
		b.StopTimer()
		h.Append(path, c.User("Go.")+c.Reply(30_000, 200))
		b.StartTimer()
		h.Hint(hint, nil)
	}
}
