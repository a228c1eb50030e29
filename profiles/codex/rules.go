package codex

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/resolver"
)

const (
	providerOpenAI = "openai"
	providerPlan   = "openai-codex"
)

// facts are what the rules need to know of one session.
type facts struct {
	window  int // as the rollout records it for the present model, or 0
	project []layer
}

type rules struct {
	profiles.NoConfig
	config     config
	subscribed bool     // through ChatGPT, and not an API key
	listed     []string // models that Codex knows besides the bundled ones
	getenv     func(string) string
}

// Complete turns the name of a provider in config.toml into its address.
func (r rules) Complete(route resolver.Route, _ *profiles.Session) resolver.Route {
	route.Model = cmp.Or(route.Model, r.config.Model)
	if route.BaseURL != "" {
		return route.Canonical("")
	}
	route.Provider = cmp.Or(route.Provider, r.config.Provider, providerOpenAI)
	switch custom := r.config.Providers[route.Provider]; {
	case route.Provider == providerOpenAI:
		if route.BaseURL = r.config.OpenAIBaseURL; r.subscribed {
			route.Provider = providerPlan
		}
	case custom.BaseURL != "":
		// The name is the user's invention, so the address says who serves it.
		route.Provider, route.BaseURL = "", custom.BaseURL
	}
	return route.Canonical("")
}

// window returns Codex's figure for a model, and whether the session shows it.
func (r rules) window(id string, s *profiles.Session) (tokens int, recorded bool) {
	f := profiles.FactsOf[facts](s)
	if f.window > 0 {
		return f.window, true
	}
	m, set := lookUpModel(id), r.config.within(f.project)
	switch configured := set.Window; {
	case configured <= 0:
		return usable(m.budget), false
	case set.Catalog != "":
		return usable(configured), false
	default:
		return usable(min(configured, m.max)), false
	}
}

func (r rules) Belief(res resolver.Resolution, s *profiles.Session, reported int) resolver.Belief {
	id := res.Route.Model
	if s == nil {
		return r.NoConfig.Belief(res, s, reported)
	}
	tokens, recorded := r.window(id, s)
	if id == "" && !recorded {
		return resolver.Belief{}
	}
	b := resolver.Belief{Agent: "Codex", Tokens: tokens}
	share := fmt.Sprintf("%d%% of %s", usablePercent, resolver.Commas(budgetOf(tokens)))
	m, set := lookUpModel(id), r.config.within(profiles.FactsOf[facts](s).project)
	known := m.slug != "" || set.Catalog != "" || slices.ContainsFunc(r.listed, func(slug string) bool { return names(id, slug) })
	switch configured := set.Window; {
	case tokens == usable(configured), configured > m.max && m.max > m.budget && tokens == usable(m.max):
		b.Basis, b.Detail = resolver.UserSet, "Codex uses "+share+", set by model_context_window"
	case !known && tokens == usable(defaultBudget):
		b.Basis, b.Detail = resolver.Guessed, "Codex uses "+share+" for any model that it does not know"
	default:
		b.Detail = "Codex uses " + share + ", its budget for this model"
	}
	if tokens > res.Window.Tokens {
		b.Fix = resolver.Command("codex", "resume", s.ID, "-c", "model_context_window="+strconv.Itoa(res.Window.Tokens))
	}
	return b
}

func (r rules) Trigger(route resolver.Route, _ int, s *profiles.Session) anchor.Trigger {
	window, _ := r.window(route.Model, s)
	budget := budgetOf(window)
	tokens := budget * compactPercent / 100
	if limit := r.config.within(profiles.FactsOf[facts](s).project).CompactLimit; 0 < limit && limit < tokens {
		return anchor.Trigger{Tokens: limit, Automatic: true, Rule: "Codex: model_auto_compact_token_limit"}
	}
	return anchor.Trigger{Tokens: tokens, Automatic: true, Rule: fmt.Sprintf("Codex: %d%% of its budget of %s", compactPercent, resolver.Commas(budget))}
}

// Access vouches for the addresses in the user's own config.toml.
func (r rules) Access(route resolver.Route) profiles.Access {
	matches := func(url string) bool { return url != "" && resolver.NormalizeURL(url) == route.BaseURL }
	// Providers may share an address; the one in use comes first.
	if p := r.config.Providers[r.config.Provider]; matches(p.BaseURL) {
		return r.access(p)
	}
	for _, name := range slices.Sorted(maps.Keys(r.config.Providers)) {
		if p := r.config.Providers[name]; matches(p.BaseURL) {
			return r.access(p)
		}
	}
	if matches(r.config.OpenAIBaseURL) {
		return r.access(provider{BaseURL: r.config.OpenAIBaseURL})
	}
	return profiles.Access{}
}

func (r rules) access(p provider) profiles.Access {
	access := profiles.Access{Configured: true, URL: p.BaseURL, Key: p.Token}
	if p.EnvKey != "" {
		access.Key = cmp.Or(r.getenv(p.EnvKey), p.Token)
	}
	return access
}
