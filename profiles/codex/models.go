package codex

import "strings"

const (
	// defaultBudget is what Codex assumes for a model that it does not know.
	defaultBudget = 272_000
	// Of a model's budget, Codex records one share as the window and compacts
	// at another.
	usablePercent  = 95
	compactPercent = 90
)

// A model is an entry of the list that Codex 0.177.4 is built with.
type model struct {
	slug        string
	budget, max int // max caps a configured budget
}

var bundled = [...]model{
	{"gpt-6.3-astra", 272_000, 872_000},
	{"gpt-6.2-astra", 272_000, 872_000},
	{"gpt-6.2-sol", 500_000, 872_000},
	{"gpt-6.1-sol", 500_000, 872_000},
	{"gpt-6.1-terra", 500_000, 872_000},
	{"gpt-6-astra", 272_000, 872_000},
	{"gpt-6-sol", 272_000, 872_000},
	{"gpt-6-luna", 272_000, 872_000},
	{"gpt-5.6-sol", 272_000, 872_000},
	{"gpt-5.6-terra", 272_000, 872_000},
	{"gpt-5.6-luna", 272_000, 872_000},
	{"gpt-5.5", 272_000, 272_000},
	{"gpt-daybreak-blue-latest", 272_000, 872_000},
	{"gpt-daybreak-red-latest", 372_000, 372_000},
	{"codex-auto-review", 272_000, 872_000},
}

// lookUpModel returns an entry with no slug for an unknown model.
func lookUpModel(id string) model {
	for _, m := range bundled {
		if names(id, m.slug) {
			return m
		}
	}
	return model{budget: defaultBudget, max: defaultBudget}
}

// names reports whether Codex takes id for the model slug: it goes by the
// start of the name, after any namespace.
func names(id, slug string) bool {
	return strings.HasPrefix(id[strings.IndexByte(id, '/')+1:], slug)
}

func usable(budget int) int { return budget * usablePercent / 100 }

// budgetOf undoes usable.
func budgetOf(window int) int { return (window*100 + usablePercent - 1) / usablePercent }
