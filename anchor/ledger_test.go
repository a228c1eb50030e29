package anchor

import (
	"fmt"
	"strings"
	"testing"
)

func used(l *Ledger) int { return l.Tally().Used(Ratio{}) }

func replace(t testing.TB, l *Ledger, at int, msgs ...Message) {
	t.Helper()
	if err := l.Replace(at, msgs...); err != nil {
		t.Fatal(err)
	}
}

// answered returns a ledger with one question, and usage of 5000 + 100.
func answered(reply ...Message) *Ledger {
	l := new(Ledger)
	l.Append(sized(User, 50))
	l.Observe(Usage{Prompt: 5000, Completion: 100}, reply...)
	return l
}

func TestAnAnchorCoversItsOwnReplyOnce(t *testing.T) {
	reply, other, result := sized(Assistant, 90), sized(Assistant, 7), sized(Tool, 300)
	item := func(tokens int) Message {
		m := sized(Assistant, tokens)
		m.Part = true
		return m
	}
	usage := Usage{Prompt: 5000, Completion: 100}
	for name, c := range map[string]struct {
		steps              func(*Ledger)
		appended, messages int
	}{
		"given with the usage": {func(l *Ledger) { l.Observe(usage, reply); l.Append(other) }, 7, 3},
		"appended next":        {func(l *Ledger) { l.Observe(usage); l.Append(reply, other) }, 7, 3},
		"appended before":      {func(l *Ledger) { l.Append(reply); l.Observe(usage, reply) }, 0, 2},
		"in several items":     {func(l *Ledger) { l.Observe(usage); l.Append(item(1), item(2), result, item(3)) }, 303, 5},
		"never reported":       {func(l *Ledger) { l.Observe(usage); l.Append(result, other) }, 307, 3},
		"said to be absent":    {func(l *Ledger) { l.Observe(usage, Message{Role: Assistant}); l.Append(other) }, 7, 2},
		"reported twice":       {func(l *Ledger) { l.Observe(usage, reply); l.Observe(usage, reply) }, 0, 2},
		"reported again late":  {func(l *Ledger) { l.Observe(usage, reply); l.Append(sized(User, 9)); l.Observe(usage, reply) }, 9, 3},
		"followed by no usage": {func(l *Ledger) { l.Observe(usage, reply); l.Append(result); l.Observe(Usage{}, other) }, 307, 4},
		"rows around a result": {func(l *Ledger) {
			l.Observe(Usage{Prompt: 5000, Completion: 1}, reply)
			l.Append(result)
			l.Observe(usage, other)
		}, 300, 4},
	} {
		l := new(Ledger)
		l.Append(sized(User, 50))
		c.steps(l)
		equal(t, name, []int{used(l), l.Len()}, []int{5100 + c.appended, c.messages})
	}
}

func TestOnlyARealRewriteEndsTheAnchor(t *testing.T) {
	question, reply, result := sized(User, 50), sized(Assistant, 90), sized(Tool, 300)
	for name, c := range map[string]struct {
		at   int
		msgs []Message
		want State
	}{
		"resend":              {0, []Message{question, reply, result, sized(User, 5)}, Anchored},
		"edit after it":       {2, []Message{sized(Tool, 10)}, Anchored},
		"rewind to its end":   {2, nil, Anchored},
		"rewind past a reply": {1, nil, Estimated},
		"edit inside it":      {0, []Message{sized(User, 51), reply, result}, Estimated},
	} {
		l := answered(reply)
		l.Append(result)
		replace(t, l, c.at, c.msgs...)
		equal(t, name, l.Tally().State, c.want)
	}
	if err := answered().Replace(2); err == nil || !strings.Contains(err.Error(), "1 messages") {
		t.Errorf("past the end: %v", err)
	}
}

func TestWithNoAnchorThePreambleCounts(t *testing.T) {
	summary := sized(User, 200)

	inferred := answered()
	replace(t, inferred, 0, summary)
	equal(t, "inferred", used(inferred), 4950+200)

	reported := answered()
	reported.SetPreamble(new(sized(System, 700)), new(sized(System, 80)))
	equal(t, "the anchor already holds it", used(reported), 5100)
	replace(t, reported, 0, summary)
	reported.SetPreamble(nil, new(measure(`[]`)))
	equal(t, "reported, and the tools taken away", used(reported), 700+200)

	for name, seen := range map[string][]Message{"attached at the end": nil, "mostly unseen": {sized(User, 9)}} {
		var l Ledger
		l.Append(seen...)
		l.Observe(Usage{Prompt: 150_000})
		replace(t, &l, 0, summary)
		equal(t, name, used(&l), 200)
	}
}

func TestSilentTruncation(t *testing.T) {
	for name, c := range map[string]struct {
		first    Usage
		appended Message
		prompt   int
		want     bool
	}{
		"honest":                 {usage(3000, 10, 0), sized(User, 1500), 4520, false},
		"a leaner tokenizer":     {usage(3000, 10, 0), sized(User, 1500), 4130, false},
		"cut at the window":      {usage(3000, 10, 0), sized(User, 1500), 4096, true},
		"old messages dropped":   {usage(900, 10, 0), sized(User, 1200), 252, true},
		"reasoning dropped":      {usage(3000, 2199, 1920), sized(User, 20), 3301, false},
		"unreported reasoning":   {usage(3000, 2199, 0), sized(User, 20), 3301, false},
		"more than it can be":    {usage(3000, 2199, 1920), sized(User, 20), 2000, true},
		"the same count, cut":    {usage(4096, 10, 0), sized(User, 900), 4096, true},
		"images we priced wrong": {usage(3000, 10, 0), Message{Role: User, Text: 4, Fixed: 30_000}, 3300, false},
	} {
		var l Ledger
		l.Observe(c.first)
		l.Append(c.appended)
		l.Observe(Usage{Prompt: c.prompt, Completion: 11})
		equal(t, name, l.Tally().Truncated, c.want)
		if c.want {
			equal(t, name+": samples", l.TakeSamples(), nil)
		}
	}
}

func TestACutPromptNeverAnchors(t *testing.T) {
	for name, counts := range map[string][]Usage{
		"stopped at the window": {{Prompt: 4096}, {Prompt: 4096}, {Prompt: 3900}, {Prompt: 4010}},
		"counted by Ollama":     {{Prompt: 252, MayCut: true}, {Prompt: 360, MayCut: true}},
	} {
		var l Ledger
		l.Append(sized(User, 1000))
		l.Observe(Usage{Prompt: 1100, Completion: 8}, sized(Assistant, 8))
		l.Append(sized(User, 9000))
		want := 10_108
		for i, u := range counts {
			for range 2 {
				l.Answered(0)
				l.Observe(u, sized(Assistant, 20+i))
			}
			want += 20 + i
			got := l.Tally()
			equal(t, fmt.Sprint(name, ", response ", i), []any{got.Truncated, got.Overflow, used(&l)}, []any{true, true, want})
			l.Append(sized(User, 100))
			want += 100
		}
		replace(t, &l, 0, sized(User, 500))
		equal(t, name+", compacted", l.Tally().Overflow, false)
		l.Observe(Usage{Prompt: 520, MayCut: true})
		equal(t, name+", answered", []any{l.Tally().Truncated, used(&l), len(l.TakeSamples())}, []any{false, 520, 0})
	}
}

func TestAnUnreportedCompactionAnchors(t *testing.T) {
	for name, c := range map[string]struct {
		mayCut       bool
		requestBytes int64
		noted        bool
	}{
		"nothing blames the server": {false, 0, true},
		"the request shrank too":    {true, 3000, false},
	} {
		var l Ledger
		l.Append(sized(User, 9000))
		l.Observe(Usage{Prompt: 9000})
		for i, noted := range []bool{c.noted, false} {
			l.Append(sized(User, 100))
			l.Answered(c.requestBytes)
			l.Observe(Usage{Prompt: 700 + 100*i, MayCut: c.mayCut})
			got := l.Tally()
			equal(t, name, []any{got.Truncated, got.Overflow, used(&l)}, []any{noted, false, 700 + 100*i})
		}
	}
}

func TestAToolLoopsReasoningMayLeaveAtOnce(t *testing.T) {
	var l Ledger
	for i := range 5 {
		l.Append(sized(Tool, 100))
		l.Observe(usage(1000+1110*i, 1010, 1000))
	}
	l.Append(sized(User, 100))
	l.Observe(Usage{Prompt: 1550})
	equal(t, "truncated", l.Tally().Truncated, false)
}

func TestUnfairStepsTeachNothing(t *testing.T) {
	for name, c := range map[string]struct {
		step    func(*Ledger)
		samples int
	}{
		"fair":       {func(*Ledger) {}, 1},
		"rerouted":   {(*Ledger).Rerouted, 0},
		"unverified": {(*Ledger).Unverify, 0},
		"new tools":  {func(l *Ledger) { l.SetPreamble(nil, new(sized(System, 80))) }, 0},
		"an image":   {func(l *Ledger) { l.Append(Message{Fixed: 900}) }, 0},
		"rough":      {func(l *Ledger) { l.Append(Message{Text: 9, Rough: true}) }, 0},
	} {
		l := answered()
		l.Append(sized(Tool, 1000))
		c.step(l)
		l.Observe(Usage{Prompt: 6400})
		equal(t, name, len(l.TakeSamples()), c.samples)
		equal(t, name, l.Tally().State, Anchored)
	}
}

func TestExactCountsReplaceRoughOnesAndStay(t *testing.T) {
	exact := sized(Tool, 1000)
	rough := exact
	rough.Text, rough.Rough = 900, true
	l := answered()
	l.Append(rough)
	l.Refine(1, []Message{sized(Tool, 5), exact}) // of a history that has since changed
	equal(t, "stale", []any{used(l), l.Tally().Rough}, []any{6000, true})
	l.Refine(1, []Message{exact})
	replace(t, l, 1, rough)
	equal(t, "refined", []any{used(l), l.Tally().Rough}, []any{6100, false})
}

func TestRequestBytesAnchorTheByteCount(t *testing.T) {
	usage, reply := Usage{Prompt: 5000}, sized(Assistant, 25)
	for name, steps := range map[string]func(*Ledger){
		"before":   func(l *Ledger) { l.Answered(9000); l.Observe(usage, reply) },
		"after":    func(l *Ledger) { l.Observe(usage, reply); l.Answered(9000) },
		"no usage": func(l *Ledger) { l.Append(reply); l.Answered(9000) },
	} {
		var l Ledger
		l.Append(sized(User, 50))
		steps(&l)
		equal(t, name, l.Tally().Bytes, 9000+reply.Bytes+1)
	}
}

func TestARejectionStandsUntilItIsDealtWith(t *testing.T) {
	photo := Message{Role: User, Text: 4, Fixed: 1000, Bytes: 600_100, Images: 1, ImageBytes: 600_000, Hash: 1}
	var l Ledger
	l.Append(photo, sized(Tool, 5000), photo)
	l.TooLarge(0)
	l.Overflowed(7100)
	stand := func() []bool { return []bool{l.Tally().Overflow, l.Tally().TooLarge} }

	equal(t, "plan", l.Plan(1<<20), Plan{[]Drop{{0, 1, 600_000}}, 600_000, true})
	equal(t, "too small a limit", l.Plan(1000), Plan{[]Drop{{0, 1, 600_000}, {2, 1, 600_000}}, 1_200_000, false})
	replace(t, &l, 0, photo, sized(Tool, 5000), photo)
	equal(t, "resent", stand(), []bool{true, true})
	replace(t, &l, 1, sized(Tool, 50), photo)
	equal(t, "text summarised", stand(), []bool{false, true})
	replace(t, &l, 0, sized(User, 9), sized(Tool, 50), photo)
	equal(t, "image dropped", stand(), []bool{false, false})

	l.TooLarge(9_000_000)
	replace(t, &l, 0, sized(User, 10))
	equal(t, "a history that we had seen little of", stand(), []bool{false, false})

	for name, step := range map[string]func(){
		"answered":  func() { l.Answered(0) },
		"rerouted":  l.Rerouted,
		"compacted": func() { replace(t, &l, 0) },
	} {
		l = Ledger{}
		l.TooLarge(2_000_000)
		l.Overflowed(0)
		step()
		equal(t, name, stand(), []bool{false, false})
	}
}

// BenchmarkTurn is all that the daemon does with a ledger in one turn, and then
// a rewind that keeps the history's length steady.
func BenchmarkTurn(b *testing.B) {
	for _, n := range []int{100, 100_000} {
		b.Run(fmt.Sprint(n, " messages"), func(b *testing.B) {
			var l Ledger
			for range n {
				l.Append(sized(User, 100))
			}
			l.Changes()
			result, reply := sized(Tool, 300), sized(Assistant, 20)
			for b.Loop() {
				l.Append(result)
				l.Answered(1 << 20)
				l.Observe(Usage{Prompt: 100*n + 300, Completion: 20}, reply)
				l.Changes()
				Decide(l.Tally(), used(&l), Limits{Window: 200_000}, Trigger{Tokens: 150_000})
				_ = l.Replace(n)
			}
		})
	}
}
