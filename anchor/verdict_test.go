package anchor

import "testing"

func TestThreshold(t *testing.T) {
	own := Trigger{Tokens: 300_000, Automatic: true, Rule: "its own"}
	for _, c := range []struct {
		lim  Limits
		trig Trigger
		want Trigger
	}{
		{Limits{Window: 128_000}, Trigger{}, Trigger{96_000, false, "75% of the window"}},
		{Limits{Window: 128_000}, Trigger{Rule: "it is off"}, Trigger{96_000, false, "75% of the window; it is off"}},
		{Limits{Window: 400_000}, own, own},
		{Limits{Window: 400_000, Input: 272_000}, own, Trigger{204_000, false, "75% of the input limit; the agent's own trigger lies above it"}},
	} {
		v := Decide(Tally{}, 1000, c.lim, c.trig)
		equal(t, c.want.Rule, v, Verdict{
			Threshold: c.want.Tokens, Remaining: c.want.Tokens - 1000, Automatic: c.want.Automatic, Rule: c.want.Rule, Level: OK,
		})
	}
}

func TestReasonAndLevel(t *testing.T) {
	for name, c := range map[string]struct {
		tally      Tally
		used       int
		limitBytes int64
		reason     Reason
		level      Level
	}{
		"below the warning":     {used: 86_399, level: OK},
		"at the warning":        {used: 86_400, level: Warn},
		"just short":            {used: 95_999, level: Warn},
		"at the threshold":      {used: 96_000, reason: Tokens, level: Compress},
		"under the byte limit":  {tally: Tally{Bytes: 999}, limitBytes: 1000, level: OK},
		"at the byte limit":     {tally: Tally{Bytes: 1000}, used: 99_000, limitBytes: 1000, reason: Bytes, level: Compress},
		"a 413":                 {tally: Tally{TooLarge: true}, reason: Bytes, level: Compress},
		"a 413 below the limit": {tally: Tally{TooLarge: true, Bytes: 500, RejectedBytes: 500}, limitBytes: 1000, reason: Bytes, level: Compress},
		"a 413 dealt with":      {tally: Tally{TooLarge: true, Bytes: 999, RejectedBytes: 1010}, limitBytes: 1000, level: OK},
		"an overflow":           {tally: Tally{Overflow: true}, used: 10, reason: Overflow, level: Compress},
	} {
		v := Decide(c.tally, c.used, Limits{Window: 128_000, Bytes: c.limitBytes}, Trigger{})
		equal(t, name, []any{v.Compress, v.Reason, v.Level}, []any{c.reason != "", c.reason, c.level})
	}
}
