package statedb_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ctxd-project/ctxd/anchor"
)

const (
	image    = `[{"type": "text", "text": "look"}, {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]`
	toolCall = `s.say("assistant", "", tool_calls=[{"type": "function", "id": "c1", "function": {"name": "ls", "arguments": "{}", "n": 1e-07}}])`
	toolRow  = `s.say("tool", "a\nb", tool_call_id="c1")`
)

// Each scenario is read twice: by a reader that looks after every line, and by
// one that attaches at the end. Both must reach the same answer.
func TestAnchorScenarios(t *testing.T) {
	t.Parallel()
	home, hermes := setUp(t, "connect()")
	for i, scenario := range []struct {
		name, script string
		want         counts
	}{
		{"no messages", ``, counts{anchor.Empty, 0, 0}},
		{"no response yet", `s.say("user", "hi")`, counts{anchor.Estimated, 0, 1}},
		{"the reply is not written yet", `s.say("user", "hi"); s.anchor(900)`, counts{anchor.Anchored, 900, 0}},
		{"the reply is covered", `s.turn(900)`, counts{anchor.Anchored, 900, 0}},
		{"tool results are appended", "s.say('user', 'ol\\u00e1 <b>&/ \\U0001f600\\x7f'); s.anchor(900)\n" + toolCall + "\n" + toolRow + "; s.anchor(950)\n" + toolCall + "\n" + toolRow + "\n" + toolRow, counts{anchor.Anchored, 950, 2}},
		{"a reply without usage is appended", "s.turn(900)\ns.say('user', 'more'); s.say('assistant', 'no usage')", counts{anchor.Anchored, 900, 2}},
		{"bookkeeping rows do not count", "s.say('session_meta', None); s.turn(900)\ns.say('session_meta', None)", counts{anchor.Anchored, 900, 0}},
		{"newest fingerprint", `s.turn(900, "hi", api_content="hi, with context")`, counts{anchor.Anchored, 900, 0}},
		{"older fingerprint", `s.newest = False; s.turn(900, "hi", api_content="hi, with context")`, counts{anchor.Anchored, 900, 0}},
		{"encoded content", `s.turn(900, ` + image + `, encode=True)`, counts{anchor.Anchored, 900, 0}},
		{"a reloaded history is tidied", "s.turn(900, ' hi\\n<memory-context>x</memory-context>')\ns.memory[0]['content'] = 'hi'; s.turn(950)", counts{anchor.Anchored, 950, 0}},

		{"an image earlier on", "s.turn(900, " + image + ")\ns.turn(950)\n" + toolRow, counts{anchor.Unverified, 950, 1}},
		{"an image last", "s.turn(900)\ns.turn(950, " + image + ")\n" + toolRow, counts{anchor.Unverified, 950, 1}},
		{"retry scaffolding", "s.turn(900)\ns.scaffold(); s.turn(950)\n" + toolRow + "\n" + toolRow + "\n" + toolRow, counts{anchor.Unverified, 950, 3}},
		{"scaffolding last", "s.turn(900)\ns.say('user', 'q'); s.scaffold(); s.anchor(950)\n" + toolCall + "\n" + toolRow, counts{anchor.Unverified, 950, 1}},
		{"no prefix fingerprint", "s.turn(900); del s.config['_usage_anchor']['base_prefix_fp']; s.configure()", counts{anchor.Unverified, 900, 0}},
		{"a covered row is rewritten", "s.turn(900); s.turn(950)\ns.rewrite('answer 900', 'redacted')", counts{anchor.Unverified, 950, 0}},
		{"a response after a rewrite", "s.turn(900); s.turn(950)\ns.rewrite('answer 900', 'redacted')\ns.turn(990)", counts{anchor.Anchored, 990, 0}},
		{"an image after a compaction", "s.turn(900); s.turn(950)\ns.compact()\ns.turn(500, " + image + ")", counts{anchor.Unverified, 500, 0}},

		{"compaction", "s.turn(900); s.turn(950)\ns.compact()", counts{anchor.Estimated, 0, 3}},
		{"compaction that leaves the anchor stored", "s.turn(800); s.turn(900); s.turn(950)\ns.compact(clear=False)", counts{anchor.Estimated, 0, 3}},
		{"a response after a compaction", "s.turn(900); s.turn(950)\ns.compact(1)\ns.anchor(300)", counts{anchor.Anchored, 300, 0}},
		{"rewind", "s.turn(900); s.turn(950)\ns.rewind(2)", counts{anchor.Estimated, 0, 2}},
		{"rewind of an image", "s.turn(900); s.turn(950, " + image + ")\ns.rewind(2)", counts{anchor.Estimated, 0, 2}},
		{"rewind and another question", "s.turn(900); s.turn(950)\ns.rewind(2)\ns.say('user', 'other')", counts{anchor.Estimated, 0, 3}},
		{"rewind and the same question", "s.turn(900); s.turn(950)\ns.rewind(2)\ns.say('user', 'question 950')", counts{anchor.Anchored, 950, 0}},
		{"rewind past nothing covered", "s.turn(900); s.say('user', 'oops')\ns.rewind(1)", counts{anchor.Anchored, 900, 0}},
		{"reset", "s.turn(900)\ns.rewind(2); s.configure(_usage_anchor=None)", counts{anchor.Empty, 0, 0}},
		{"a child session inherits no anchor", "s.turn(900); s.turn(950)\nid = s.id; s = s.compact_into(id + '+')", counts{anchor.Estimated, 0, 1}},
		{"rewind in a long history", "s.fill(300); s.turn(900)\ns.turn(950)\ns.rewind(2)", counts{anchor.Estimated, 0, 302}},
		{"a nonsense anchor", "s.say('user', 'hi'); s.configure(_usage_anchor={'prompt_tokens': 5, 'base_count': 10**30})", counts{anchor.Unverified, 5, 0}},
	} {
		id := fmt.Sprint("s", i)
		hermes.Do(fmt.Sprintf("sql('DELETE FROM sessions'); s = Session(%q)", id))
		watching := observe(t, home)
		for line := range strings.Lines(scenario.script) {
			watching.settle()
			hermes.Do(line)
		}
		if strings.Contains(scenario.script, "compact_into") {
			id += "+"
		}
		watched, attached := watching.settle()[id], observe(t, home).settle()[id]
		if countsOf(watched) != scenario.want || countsOf(attached) != scenario.want || used(watched) != used(attached) {
			t.Errorf("%s: watching gives %v (%d used) and attaching %v (%d), want %v",
				scenario.name, countsOf(watched), used(watched), countsOf(attached), used(attached), scenario.want)
		}
	}
}

// However a conversation goes and whenever the reader looks, a true anchor verifies.
func TestTrueAnchorsVerify(t *testing.T) {
	t.Parallel()
	home, hermes := setUp(t, "connect(); s = Session(); s.say('user', 'hi')")
	o := observe(t, home)
	rapid.Check(t, func(t *rapid.T) {
		script := rapid.SampledFrom([]string{toolCall, toolRow, "s.compact()", "s.turn(5); s.rewind(1)", "s.newest = not s.newest"}).Draw(t, "step")
		text := rapid.String().Draw(t, "text")
		hermes.Do(fmt.Sprintf("%s; s.turn(900, 'q' + %+q, api_content=%+[2]q)", script, text))
		if rapid.IntRange(0, 3).Draw(t, "look") > 0 {
			return
		}
		if got, want := countsOf(o.settle()["s"]), (counts{anchor.Anchored, 900, 0}); got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestAnchorOutlivesABrokenConfigAndASwitch(t *testing.T) {
	t.Parallel()
	home, hermes := setUp(t, "connect(); s = Session(); s.turn(900)")
	o := observe(t, home)
	o.settle()
	for _, step := range []string{
		`s.update(model_config='{"cut off')`,
		`s.config = {}; s.switch("glm-5", "zai", "")`,
		`s.update(last_activity_at=time.time())`,
	} {
		hermes.Do(step)
		if got := o.settle()["s"].Tally.Prompt; got != 900 {
			t.Errorf("after %s the prompt is %d, want 900", step, got)
		}
	}
}

func TestEstimates(t *testing.T) {
	t.Parallel()
	home, hermes := setUp(t, "connect(); s = Session(system_prompt='word ' * 500); s.say('user', 'hi')")
	o := observe(t, home)
	last := 0
	for _, step := range []struct {
		script   string
		low, top int // of the growth
	}{
		{``, 500, 520},
		{`s.turn(1000); s.say("tool", "word " * 1000)`, 1490, 1530},
		{`s.say("user", "short", api_content="word " * 300)`, 300, 320},
		{`s.say("user", ` + image + `)`, 1500, 1520},
		{`s.say("tool", "word " * 1_600_000)`, 1_550_000, 1_650_000},
	} {
		hermes.Do(step.script)
		now := used(o.settle()["s"])
		if grew := now - last; grew < step.low || grew > step.top {
			t.Errorf("%s added %d tokens, want %d to %d", step.script, grew, step.low, step.top)
		}
		last = now
	}
}

func TestConsecutiveAnchorsTeachTheRatio(t *testing.T) {
	t.Parallel()
	home, hermes := setUp(t, "connect(); s = Session(); s.turn(1000)")
	o := observe(t, home)
	o.settle()
	hermes.Do(`s.turn(1000 + 10 + 3000, "word " * 2000)`)
	o.settle()
	hermes.Do(`s.turn(9000, ` + image + `)`) // an unverified anchor teaches nothing
	o.settle()
	if len(o.samples) != 1 || o.samples[0].Grew != 3000 {
		t.Errorf("got the samples %+v, want one of 3000 tokens", o.samples)
	}
}

func TestLongHistoriesAnswerFirstFromTheirEnd(t *testing.T) {
	t.Parallel()
	home, _ := setUp(t, `connect()
		e = Session("estimated"); e.fill(7000, 5)
		s = Session(); s.fill(1100); s.turn(900_000); `+toolRow)
	o := observe(t, home)
	o.look(true)
	if got, want := countsOf(o.sessions["s"]), (counts{anchor.Unverified, 900_000, 1}); got != want {
		t.Errorf("the first answer is %v, want %v", got, want)
	}
	rough := used(o.sessions["estimated"])
	if got, want := countsOf(o.settle()["s"]), (counts{anchor.Anchored, 900_000, 1}); got != want {
		t.Errorf("the last answer is %v, want %v", got, want)
	}
	if exact := used(o.sessions["estimated"]); o.sessions["estimated"].Tally.AppendedMessages != 7000 || exact < 49_000 || rough < exact*9/10 || rough > exact*11/10 {
		t.Errorf("with no anchor, the first answer is %d and the last %d", rough, exact)
	}
}

func TestOversizedRowsArePricedForWhatTheyHold(t *testing.T) {
	t.Parallel()
	home, hermes := setUp(t, "connect(); s = Session()")
	o := observe(t, home)
	for _, test := range []struct {
		row         string
		least, most int
	}{
		{`[{"type": "image_url", "image_url": {"url": "data:image/png;base64," + "AAAA" * 400_000}}], encode=True`, 2400, 3000},
		{`"word " * 300_000`, 280_000, 320_000},
		{`None, reasoning="word " * 300_000`, 280_000, 400_000},
	} {
		hermes.Do(`s.turn(900); s.say("tool", ` + test.row + `)`)
		if got := used(o.settle()["s"]); got < test.least || got > test.most {
			t.Errorf("%s: %d tokens, want %d to %d", test.row, got, test.least, test.most)
		}
	}
}
