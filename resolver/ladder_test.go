package resolver_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/resolver"
)

// Routes that, with nothing else known, end on each of the published rungs.
var (
	inTable   = route("anthropic", "claude-opus-5", "") // 1,000,000
	withInput = route("openai", "gpt-5.5", "")          // 1,050,000, of which 922,000 input
	inFamily  = route("anthropic", "claude-opus-9", "") // 1,000,000
	unknown   = route("custom", "acme", "http://localhost:8080/v1")
)

// day is later than any built-in row.
func day(n int) time.Time { return time.Date(2040, 1, n, 0, 0, 0, 0, time.UTC) }

func probed(tokens int, at time.Time) resolver.Evidence {
	return resolver.Evidence{Kind: resolver.Probed, Tokens: tokens, At: at}
}

func listed(tokens int, at time.Time) resolver.Evidence {
	return resolver.Evidence{Kind: resolver.Listed, InputTokens: tokens, At: at}
}

// outcome spells a window and the codes of its notes.
func outcome(w resolver.Window, notes []resolver.Note) string {
	words := []string{brief(w)}
	for _, note := range notes {
		words = append(words, "+"+note.Code)
	}
	return strings.Join(words, " ")
}

func TestPins(t *testing.T) {
	exact := func(tokens int) resolver.Pin { return resolver.Pin{Tokens: tokens, Key: "model.context_length"} }
	skipped := resolver.Pin{Tokens: 1, Skipped: "for another model"}
	byDefault := resolver.Pin{Tokens: 70_000, Role: resolver.PinDefault}
	ceiling := resolver.Pin{Tokens: 80_000, Role: resolver.PinCap}
	for _, c := range []struct {
		route resolver.Route
		pins  []resolver.Pin
		want  string
	}{
		{inTable, []resolver.Pin{skipped, exact(300_000), exact(400_000)}, "300000 pinned"},
		{inTable, []resolver.Pin{skipped, byDefault}, "1000000 table"},
		{inFamily, []resolver.Pin{byDefault}, "70000 pinned"},
		{inFamily, []resolver.Pin{ceiling, byDefault}, "70000 pinned"},
		{inTable, []resolver.Pin{ceiling, exact(300_000)}, "80000 pinned"},
		{unknown, []resolver.Pin{ceiling}, "80000 pinned"},
		{unknown, []resolver.Pin{exact(2_000_000)}, "2000000 pinned"},
		{inTable, []resolver.Pin{exact(1_048_576)}, "1048576 pinned"},
		{inTable, []resolver.Pin{exact(1_040_000)}, "1040000 pinned +pin_above_limit"},
		{inTable, []resolver.Pin{exact(2_000_000)}, "2000000 pinned +pin_above_limit"},
		{withInput, []resolver.Pin{exact(1_000_000)}, "1000000/922000 pinned"},
		{withInput, []resolver.Pin{exact(500_000)}, "500000 pinned"},
	} {
		r := resolver.Resolve(resolver.Facts{Route: c.route, Pins: c.pins})
		if got := outcome(r.Window, r.Notes); got != c.want {
			t.Errorf("%s with %+v: got %s, want %s", c.route.Model, c.pins, got, c.want)
		}
		if want := resolver.Resolve(resolver.Facts{Route: c.route}).Window; r.Known != want {
			t.Errorf("%s with %+v: Known is %+v, want %+v", c.route.Model, c.pins, r.Known, want)
		}
	}
}

func TestLearning(t *testing.T) {
	var none resolver.Learned
	longAgo := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	refused := resolver.Failure{At: day(9), Message: "connection refused"}
	rejected := none.WithRejection(200_000, false, day(2))
	for _, c := range []struct {
		name    string
		route   resolver.Route
		learned resolver.Learned
		want    string
	}{
		{"nothing", unknown, none, "256000 fallback +fallback"},
		{"a rejection beats a row", inTable, rejected, "200000 detected"},
		{"a newer row beats a rejection", inTable, none.WithRejection(200_000, false, longAgo), "1000000 table"},
		{"a newer relative does not", inFamily, none.WithRejection(200_000, false, longAgo), "200000 detected"},
		{"a later probe replaces it", inTable, rejected.WithProbe(probed(400_000, day(3))), "400000 detected"},
		{"an earlier probe does not", inTable, rejected.WithProbe(probed(400_000, day(1))), "200000 detected"},
		{"an old rejection, read late", unknown, none.WithProbe(probed(8192, day(3))).WithRejection(4096, false, day(2)), "8192 detected"},
		{"an accepted prompt retracts it", inTable, rejected.WithAccepted(200_001, day(3)), "1000000 table"},
		{"and it stays retracted", inTable, rejected.WithAccepted(200_001, day(3)).WithRejection(200_000, false, day(2)), "1000000 table"},
		{"a prompt that fits does not", inTable, rejected.WithAccepted(200_000, day(3)), "200000 detected"},
		{"a server that shrank", unknown, none.WithAccepted(8000, day(1)).WithProbe(probed(4096, day(2))), "4096 detected"},
		{"its old prompt, read late", unknown, none.WithProbe(probed(4096, day(2))).WithAccepted(8000, day(1)), "4096 detected"},
		{"a disproved row", inTable, none.WithAccepted(1_200_000, day(1)), "1000000 table +window_disproved"},
		{"a proxy's list is a row", unknown, none.WithProbe(listed(64_000, day(1))), "64000/64000 table"},
		{"the same list again", unknown, rejected.WithProbe(listed(900_000, day(3))).WithProbe(listed(900_000, day(4))), "200000 detected"},
		{"a changed list", unknown, rejected.WithProbe(listed(900_000, day(3))).WithProbe(listed(500_000, day(4))), "500000/500000 table"},
		{"an input limit under a row", withInput, none.WithRejection(272_000, true, day(1)), "1050000/272000 table"},
		{"an input limit that rose", withInput, none.WithRejection(1_000_000, true, day(1)), "1050000/1000000 table"},
		{"a disproved input limit", withInput, none.WithAccepted(950_000, day(1)), "1050000 table"},
		{"an input limit alone", unknown, none.WithRejection(922_000, true, day(1)), "922000/922000 detected"},
		{"both limits", unknown, rejected.WithRejection(150_000, true, day(3)), "200000/150000 detected"},
		{"one overflow", inFamily, none.WithOverflow(), "1000000 family"},
		{"two overflows", inFamily, none.WithOverflow().WithOverflow(), "1000000 family +window_too_large"},
		{"two on a row", inTable, none.WithOverflow().WithOverflow(), "1000000 table"},
		{"a failed probe", unknown, none.WithProbeFailure(refused), "256000 fallback +fallback +probe_failed"},
		{"keeps the last result", unknown, none.WithProbe(probed(4096, day(1))).WithProbeFailure(refused), "4096 detected"},
	} {
		r := resolver.Resolve(resolver.Facts{Route: c.route, Learned: c.learned})
		if got := outcome(r.Window, r.Notes); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestExplanation(t *testing.T) {
	origin := resolver.Origin{File: "config.yaml", Line: 4}
	r := resolver.Resolve(resolver.Facts{
		Route:     inTable,
		Pins:      []resolver.Pin{{Tokens: 5, Key: "model.context_length", Origin: origin, Skipped: "for another model"}},
		Confirmed: []resolver.Evidence{{Tokens: 100_000}, {Tokens: 300_000}},
		Learned:   resolver.Learned{}.WithAccepted(150_000, day(1)).WithProbeFailure(resolver.Failure{At: day(2), Message: "timed out"}),
	})
	const outranked = "outranked by the agent's confirmed cache"
	want := []resolver.Rung{
		{Source: resolver.Pinned, Tokens: 5, Origin: origin, Why: "for another model"},
		{Source: resolver.Detected, At: day(2), Why: "failed: timed out"},
		{Source: resolver.Detected, Tokens: 100_000, Why: "disproved by an accepted prompt of 150,000 tokens"},
		{Source: resolver.Detected, Tokens: 300_000, Won: true, Why: "the first source that knows"},
		{Source: resolver.Table, Tokens: 1_000_000, Why: outranked},
		{Source: resolver.Family, Tokens: 1_000_000, Why: outranked},
		{Source: resolver.Fallback, Tokens: 256_000, Why: outranked},
	}
	for i := range r.Rungs {
		r.Rungs[i].Name = ""
	}
	if !slices.Equal(r.Rungs, want) {
		t.Errorf("got  %+v\nwant %+v", r.Rungs, want)
	}
}

func TestFallbackNamesTheNextStep(t *testing.T) {
	for r, want := range map[resolver.Route]string{
		unknown:                   "ctxd probe --provider custom --model acme --base-url http://localhost:8080/v1",
		route("groq", "acme", ""): "ctxd catalog update",
		route("", "meta.x", ""):   "ctxd probe --oversize --provider bedrock",
		route("", "arn:aws:bedrock:us-east-1:1:application-inference-profile/a1", ""): "ctxd probe --provider bedrock",
	} {
		note := resolver.Resolve(resolver.Facts{Route: r}).Notes[0]
		rig.Contains(t, note.Message, "fallback, not a detected limit", "ctxd pin TOKENS --provider")
		if !strings.HasPrefix(note.Fix, want) {
			t.Errorf("%s: the fix is %q, want %q", r.Model, note.Fix, want)
		}
	}
}

func drawLearned(t *rapid.T) resolver.Learned {
	var l resolver.Learned
	for range rapid.IntRange(0, 8).Draw(t, "events") {
		tokens, at := rapid.IntRange(1, 12).Draw(t, "tokens")*100_000, day(rapid.IntRange(1, 5).Draw(t, "day"))
		before, _ := json.Marshal(l)
		next := rapid.SampledFrom([]resolver.Learned{
			l.WithProbe(probed(tokens, at)), l.WithProbe(listed(tokens, at)), l.WithAccepted(tokens, at),
			l.WithRejection(tokens, false, at), l.WithRejection(tokens, true, at), l.WithOverflow(),
		}).Draw(t, "next")
		if after, _ := json.Marshal(l); string(after) != string(before) {
			t.Fatalf("a method changed its receiver from %s to %s", before, after)
		}
		l = next
	}
	return l
}

func TestAnyHistoryResolvesConsistently(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		facts := resolver.Facts{Route: rapid.SampledFrom([]resolver.Route{withInput, inFamily, unknown}).Draw(t, "route"), Learned: drawLearned(t)}
		for _, role := range rapid.SliceOfN(rapid.IntRange(0, 2), 0, 3).Draw(t, "roles") {
			facts.Pins = append(facts.Pins, resolver.Pin{Tokens: rapid.IntRange(1, 12).Draw(t, "pin") * 100_000, Role: resolver.PinRole(role)})
		}
		r := resolver.Resolve(facts)
		w := r.Window
		won := slices.DeleteFunc(slices.Clone(r.Rungs), func(rung resolver.Rung) bool { return !rung.Won })
		if len(won) != 1 || won[0].Tokens != w.Tokens || won[0].Source != w.Source || w.Tokens <= 0 || w.InputTokens > w.Tokens {
			t.Fatalf("window %+v from the winners %+v", w, won)
		}
		if w.Source == resolver.Detected && facts.Learned.Accepted > w.Tokens {
			t.Fatalf("%+v stands against an accepted prompt of %d", w, facts.Learned.Accepted)
		}

		stored, _ := json.Marshal(facts.Learned)
		facts.Learned = resolver.Learned{}
		if err := json.Unmarshal(stored, &facts.Learned); err != nil || !reflect.DeepEqual(resolver.Resolve(facts), r) {
			t.Fatalf("the answer changed after a trip through %s (%v)", stored, err)
		}
	})
}
