package own

import (
	"cmp"
	"fmt"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/settings"
	"github.com/ctxd-project/ctxd/resolver"
)

type rules struct {
	*settings.Config
	compression settings.Compression
}

func (rules) Confirmed(resolver.Route) []resolver.Evidence { return nil }

func (rules) Belief(res resolver.Resolution, s *profiles.Session, reported int) resolver.Belief {
	return profiles.NoConfig{}.Belief(res, s, reported)
}

// Trigger is the user's own fraction or cap. No agent reads this file, so it
// has none of Hermes's floors and nothing acts on it unasked.
func (r rules) Trigger(route resolver.Route, window int, _ *profiles.Session) anchor.Trigger {
	var trigger anchor.Trigger
	if r.compression.Off {
		return trigger
	}
	if fraction := cmp.Or(r.compression.ForModel(route), r.compression.Threshold); fraction > 0 {
		const slack = 1e-6 // or 0.29 of 100,000 would be 28,999
		trigger.Tokens = max(1, int(float64(window)*fraction+slack))
		trigger.Rule = fmt.Sprintf("%.4g%% of the window, as set in ctxd's config", fraction*100)
	}
	if limit := r.compression.Cap; limit > 0 && (trigger.Tokens == 0 || limit < trigger.Tokens) {
		trigger = anchor.Trigger{Tokens: limit, Rule: "compression.threshold_tokens in ctxd's config"}
	}
	return trigger
}
