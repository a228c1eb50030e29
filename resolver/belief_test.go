package resolver_test

import (
	"slices"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/resolver"
)

func TestReconcile(t *testing.T) {
	known := resolver.Resolve(resolver.Facts{Route: withInput})
	guess := resolver.Resolve(resolver.Facts{Route: unknown})
	pin := []resolver.Pin{{Tokens: 500_000}}
	pinned := resolver.Resolve(resolver.Facts{Route: unknown, Pins: pin})
	taught := resolver.Resolve(resolver.Facts{Route: unknown, Pins: pin, Learned: resolver.Learned{}.WithRejection(200_000, false, day(1))})
	believes := func(tokens int, basis resolver.Basis) resolver.Belief {
		return resolver.Belief{Tokens: tokens, Basis: basis}
	}
	predicted := func(tokens int, basis resolver.Basis) resolver.Belief {
		return resolver.Belief{Tokens: tokens, Basis: basis, Predicted: true}
	}
	for i, c := range []struct {
		route  resolver.Resolution
		belief resolver.Belief
		cited  resolver.Limit
		want   string
	}{
		{route: known, want: "1050000/922000 table"},
		{route: known, belief: believes(1_050_000, resolver.Guessed), want: "1050000/922000 table"},
		{route: known, belief: believes(1_000_000, resolver.Deliberate), want: "1000000/922000 agent"},
		{route: known, belief: believes(300_000, resolver.UserSet), want: "300000 pinned"},
		{route: known, belief: believes(128_000, resolver.Guessed), want: "128000 fallback +agent_window_low"},
		{route: known, belief: believes(1_050_001, resolver.UserSet), want: "1050000/922000 table +agent_window_high"},

		{route: guess, belief: believes(256_000, resolver.Deliberate), want: "256000 agent"},
		{route: guess, belief: believes(1_000_000, resolver.UserSet), want: "1000000 pinned"},
		{route: guess, belief: believes(1_000_000, resolver.Guessed), want: "1000000 fallback +fallback"},

		{route: known, belief: predicted(128_000, resolver.Guessed), want: "1050000/922000 table +agent_window_low"},
		{route: known, belief: predicted(128_000, resolver.Deliberate), want: "1050000/922000 table +agent_window_low"},
		{route: known, belief: predicted(2_000_000, resolver.Deliberate), want: "1050000/922000 table +agent_window_high"},
		{route: known, belief: predicted(1_048_576, resolver.Deliberate), want: "1050000/922000 table"},
		{route: guess, belief: predicted(128_000, resolver.Guessed), want: "256000 fallback +fallback"},

		{route: pinned, cited: resolver.Limit{Tokens: 200_000}, want: "200000 detected +pin_above_limit"},
		{route: taught, cited: resolver.Limit{Tokens: 200_000}, want: "200000 detected +pin_above_limit"},
		{route: taught, want: "500000 pinned +pin_above_limit"},
		{route: pinned, cited: resolver.Limit{Tokens: 600_000}, want: "500000 pinned"},
		{route: pinned, cited: resolver.Limit{Tokens: 272_000, InputOnly: true}, want: "500000/272000 pinned"},
		{route: guess, belief: believes(1_000_000, resolver.Guessed), cited: resolver.Limit{Tokens: 400_000}, want: "400000 detected +agent_window_high"},
	} {
		w, added := resolver.Reconcile(c.route, c.belief, c.cited)
		if got := outcome(w, slices.Concat(c.route.NotesFor(w), added)); got != c.want {
			t.Errorf("case %d: got %s, want %s", i, got, c.want)
		}
	}
}

func TestDisputeGivesBothNumbersAndTheFix(t *testing.T) {
	known := resolver.Resolve(resolver.Facts{Route: inTable})
	belief := resolver.Belief{Agent: "Hermes", Tokens: 128_000, Basis: resolver.Guessed}
	w, notes := resolver.Reconcile(known, belief, resolver.Limit{})
	rig.Contains(t, w.Detail, "fallback, not a detected limit")
	rig.Contains(t, notes[0].Message, "Hermes runs", "128,000", "1,000,000")
	rig.Contains(t, notes[0].Fix, "ctxd pin 1000000 --provider anthropic --model claude-opus-5")

	belief.Predicted, belief.Fix = true, "hermes restart"
	_, notes = resolver.Reconcile(known, belief, resolver.Limit{})
	rig.Contains(t, notes[0].Message, "Hermes is predicted to run")
	rig.Contains(t, notes[0].Fix, "hermes restart")
}
