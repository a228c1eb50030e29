package claudecode

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/resolver"
)

const (
	// outputReserve is the most that Claude Code sets aside for a reply.
	outputReserve = 20_000
	// compactMargin is how far below the rest of the window it compacts.
	compactMargin = 13_000
	// minCompactWindow is what it raises a smaller compaction window to.
	minCompactWindow = 100_000
)

// facts are what the rules need to know of one session.
type facts struct {
	local, project, hinted settings
	window                 int  // as the status line was told, or 0
	rerouted               bool // the anchor is another model's
}

// rules apply the user's settings, under a session's project's and the managed ones.
type rules struct {
	profiles.NoConfig
	managed, user settings
	getenv        func(string) string
}

// layers puts the status line's variables last, because Claude Code lets an
// env block override the environment that it was started in.
func (r rules) layers(s *profiles.Session) layers {
	f := profiles.FactsOf[facts](s)
	return layers{r.managed, f.local, f.project, r.user, f.hinted}
}

func (r rules) Belief(res resolver.Resolution, s *profiles.Session, reported int) resolver.Belief {
	if s == nil {
		return r.NoConfig.Belief(res, s, reported)
	}
	b := r.belief(res.Route.Model, s)
	if b.Tokens > res.Window.Tokens {
		b.Fix = lowerWindow(res.Route.Model, res.Window.Tokens, s.ID)
	}
	return b
}

func (r rules) belief(id string, s *profiles.Session) resolver.Belief {
	set, m := r.layers(s), lookUpModel(id)
	b := resolver.Belief{Agent: "Claude Code", Tokens: m.window}
	told := profiles.FactsOf[facts](s).window
	switch custom := set.tokens(varMaxContext); {
	case id == "" && told == 0:
		b.Tokens = 0
	case custom > 0 && (!m.known || set.on(varNoCompact)):
		b.Tokens, b.Basis, b.Detail = custom, resolver.UserSet, "set by "+varMaxContext
	case set.on(varNoMillion) && m.window > standardWindow:
		b.Tokens, b.Basis, b.Detail = standardWindow, resolver.UserSet, "set by "+varNoMillion
	case !m.known && strings.HasSuffix(id, millionSuffix):
		b.Basis, b.Detail = resolver.UserSet, "set by the model's "+millionSuffix+" suffix"
	case !m.known:
		b.Basis, b.Detail = resolver.Guessed, "Claude Code assumes this size for a model that it does not know"
	case s != nil && s.Tally.Prompt > m.window && !profiles.FactsOf[facts](s).rerouted:
		// Older versions leave the suffix out of the transcript.
		b.Tokens = millionWindow
	}
	if told > 0 && told != b.Tokens {
		// Other versions and plans differ from our table, and guess other sizes.
		b.Tokens, b.Basis, b.Detail = told, resolver.Deliberate, ""
		if !m.known {
			b.Basis = resolver.Guessed
		}
	}
	return b
}

// lowerWindow returns a command that resumes a session within a smaller window.
func lowerWindow(model string, window int, session string) string {
	setting := varMaxContext + "=" + strconv.Itoa(window)
	if known := lookUpModel(model).known; known && window >= standardWindow {
		setting = varNoMillion + "=1"
	} else if known {
		setting = varCompactWindow + "=" + strconv.Itoa(window)
	}
	return resolver.Command("env", setting, "claude", "--resume", session)
}

func (r rules) Trigger(route resolver.Route, window int, s *profiles.Session) anchor.Trigger {
	set := r.layers(s)
	for _, name := range [...]string{varNoCompact, varNoAutoCompact} {
		if set.on(name) {
			return anchor.Trigger{Rule: "Claude Code's automatic compaction is turned off by " + name}
		}
	}
	if set.get(keyAutoCompact) == "false" {
		return anchor.Trigger{Rule: "Claude Code's automatic compaction is turned off by " + keyAutoCompact}
	}
	if s == nil {
		window = cmp.Or(r.belief(route.Model, nil).Tokens, window)
	}
	percent, _ := strconv.ParseFloat(set.get(varPercent), 64)
	scaled := 0 < percent && percent <= 100
	within, why := compactWindow(set, route.Model, window, scaled)
	if within == 0 {
		return anchor.Trigger{Rule: "Claude Code compacts this model only after the provider refuses a request"}
	}
	reserve := min(cmp.Or(set.tokens(varMaxOutput), outputReserve), outputReserve)
	rule := fmt.Sprintf("Claude Code: %s (%s) less %s for the reply", resolver.Commas(within), why, resolver.Commas(reserve))
	tokens := within - reserve - compactMargin
	if share := int(float64(within-reserve) * percent / 100); scaled && share < tokens {
		tokens, rule = share, fmt.Sprintf("%s, times %g%% (%s)", rule, percent, varPercent)
	} else {
		rule += " and a margin of " + resolver.Commas(compactMargin)
	}
	if tokens <= 0 {
		return anchor.Trigger{Rule: "the window is smaller than what Claude Code holds in reserve"}
	}
	return anchor.Trigger{Tokens: tokens, Automatic: true, Rule: rule}
}

// compactWindow returns the size that Claude Code keeps a conversation within,
// or 0 for none, and where that comes from.
func compactWindow(set layers, id string, window int, scaled bool) (int, string) {
	for _, name := range [...]string{varCompactWindow, keyCompactWindow} {
		if tokens := set.tokens(name); tokens > 0 {
			return min(max(tokens, minCompactWindow), window), name
		}
	}
	switch m := lookUpModel(id); {
	case m.compactWindow == 0:
		return 0, ""
	case m.known && m.window == standardWindow && window > standardWindow:
		return 0, "" // as with the suffix
	case m.known && m.compactWindow < window && !scaled:
		return m.compactWindow, "its compaction window for this model"
	}
	return window, "the window"
}
