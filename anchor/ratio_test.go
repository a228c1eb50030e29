package anchor

import (
	"testing"

	"pgregory.net/rapid"
)

func sample(messages, text, grew int) Sample {
	return Sample{Counts: Counts{Messages: messages, Text: text}, Grew: grew}
}

func TestPriorRatio(t *testing.T) {
	for id, want := range map[string]float64{
		"gpt-5.4": 1, "qwen3-32b": 1, "claude-sonnet-4-20250514": 1.15, "claude-3-7-sonnet": 1.15,
		"us.anthropic.claude-opus-4-7-v1:0": 1.45, "anthropic/claude-fable-5.2": 1.45, "models/gemini-2.5-pro": 1.05,
	} {
		equal(t, id, PriorRatio(id).Value(), want)
	}
}

func TestARatioIsMatchedWithinAFewTurns(t *testing.T) {
	for _, percent := range []int{80, 135, 440} {
		for text, turns := range map[int]int{2000: 2, 100: 3} {
			r := PriorRatio("")
			for range turns {
				r = r.Learn(sample(1, text, text*percent/100))
			}
			near(t, "estimate", r.estimate(Counts{Messages: 1, Text: 10_000}), 100*percent, 1)
		}
	}
}

func TestOneOddTurnCannotSkewARatio(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var samples []Sample
		for _, text := range rapid.SliceOfN(rapid.IntRange(400, 20_000), 3, 30).Draw(t, "texts") {
			samples = append(samples, sample(1, text, text*13/10))
		}
		odd := sample(1, rapid.IntRange(1, 500_000).Draw(t, "odd text"), rapid.IntRange(1, 900_000).Draw(t, "odd growth"))
		at := rapid.IntRange(0, len(samples)).Draw(t, "at")
		r := PriorRatio("").Learn(samples[:at]...).Learn(odd).Learn(samples[at:]...)
		if got := r.Value(); got < 1.295 || got > 1.305 {
			t.Fatalf("got %.3f", got)
		}
	})
	equal(t, "a first turn alone", PriorRatio("").Learn(sample(1, 90_000, 400_000)).Value(), 1)
}

func TestFramingIsToldFromScale(t *testing.T) {
	var r Ratio
	for i, text := range []int{30, 2000, 60, 400, 25, 5000} {
		r = r.Learn(sample(1+i%3, text, text*12/10+16*(1+i%3)))
	}
	near(t, "many short messages", r.estimate(Counts{Messages: 50, Text: 500}), 600+800, 2)
	near(t, "one long one", r.estimate(Counts{Messages: 1, Text: 50_000}), 60_016, 1)
}

func TestOtherScriptsHaveTheirOwnScale(t *testing.T) {
	chinese := Sample{Counts: Counts{Messages: 1, Text: 1000, Wide: 900}, Grew: 110 + 1620}
	english := sample(1, 1000, 1100)
	r := Ratio{}.Learn(chinese, english, chinese, english)
	near(t, "English", r.estimate(Counts{Text: 1000}), 1100, 1)
	near(t, "Chinese", r.estimate(Counts{Text: 1000, Wide: 1000}), 1800, 1)
}

func TestARatioIsLearnedWhateverBecomesOfReasoning(t *testing.T) {
	for _, fate := range []string{"kept", "dropped at once", "dropped when the user speaks"} {
		var l Ledger
		var r Ratio
		prompt, held := 1000, 0
		for i := range 9 {
			thought, next := 200+170*(i*i%7), sized([]Role{Tool, Tool, User}[i%3], 500+130*i)
			l.Observe(usage(prompt, thought+50, thought))
			r = r.Learn(l.TakeSamples()...)
			l.Append(next)
			prompt, held = prompt+thought+50+next.Text*13/10, held+thought
			if fate == "dropped at once" || fate != "kept" && next.Role == User {
				prompt, held = prompt-held, 0
			}
		}
		near(t, fate, r.estimate(Counts{Messages: 1, Text: 1000}), 1300, 1)
	}
}

func BenchmarkLearn(b *testing.B) {
	var r Ratio
	for i := 0; b.Loop(); i++ {
		r = r.Learn(sample(1, 500+i%97, 700))
	}
}
