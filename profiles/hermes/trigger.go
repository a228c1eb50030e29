package hermes

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/hermes/statedb"
	"github.com/ctxd-project/ctxd/profiles/settings"
	"github.com/ctxd-project/ctxd/resolver"
	"github.com/ctxd-project/ctxd/resolver/catalog"
)

// The constants of Hermes's rule.
const (
	defaultFraction = 0.50
	smallWindow     = 512_000 // below it, the fraction is at least smallFraction
	smallFraction   = 0.75
	lateFraction    = 0.85 // where the floor would leave too little room, and on Codex
	floor           = settings.HermesMinimum
	geminiReserve   = 65_535
)

// compressor is Hermes's compression settings.
type compressor struct {
	settings.Compression
	foreign       bool // another context engine, with a policy of its own
	codexRaise    bool
	summaryWindow int // of the model that writes the summaries, or 0
}

func readCompressor(c *settings.Config, models *catalog.Catalog) compressor {
	raise, set := c.Switch(c.Root.Get("compression", "codex_gpt55_autoraise"))
	engine := c.Text(c.Root.Get("context", "engine"))
	return compressor{
		Compression:   c.ReadCompression(),
		foreign:       engine != "" && engine != "compressor",
		codexRaise:    raise || !set,
		summaryWindow: summaryWindow(c, models),
	}
}

// summaryWindow returns the window of auxiliary.compression's model, if it is known.
func summaryWindow(c *settings.Config, models *catalog.Catalog) int {
	keys := c.Root.Get("auxiliary", "compression")
	route := resolver.Route{Provider: c.Text(keys.Get("provider")), Model: c.Text(keys.Get("model")), BaseURL: c.Text(keys.Get("base_url"))}
	if tokens := c.Tokens(keys.Get("context_length")); tokens > 0 || route.Model == "" {
		return tokens
	}
	if route.Provider == "main" {
		route.Provider = ""
	}
	route = c.Complete(route, nil)
	window := resolver.Resolve(resolver.Facts{Route: route, Pins: c.Pins(route), Catalogs: []*catalog.Catalog{models}}).Window
	if window.Source == resolver.Fallback {
		return 0
	}
	return window.Tokens
}

// Trigger works out where Hermes compresses, in its own steps and with its own
// floating-point truncation.
func (h *rules) Trigger(r resolver.Route, window int, s *profiles.Session) anchor.Trigger {
	c := h.compressor
	switch {
	case c.foreign:
		return anchor.Trigger{Rule: "Hermes uses another context engine, whose policy is not known"}
	case c.Off:
		return anchor.Trigger{Rule: "compression is off in Hermes's config"}
	}
	fraction, setBy := c.fraction(r)
	if window < smallWindow && fraction < smallFraction {
		fraction, setBy = smallFraction, "its least for a window below "+resolver.Commas(smallWindow)
	}
	room, of := window, "the window"
	if reserved := reservation(r, s); 0 < reserved && reserved < window {
		room, of = window-reserved, "the window less "+resolver.Commas(reserved)+" for output"
	}
	share := func(fraction float64) (int, string) {
		return int(float64(room) * fraction), fmt.Sprintf("%.4g%% of %s", fraction*100, of)
	}

	tokens, rule := share(fraction)
	rule += " (" + setBy + ")"
	late, lateRule := share(lateFraction)
	if tokens < floor && floor <= late {
		tokens, rule = floor, "the floor of "+resolver.Commas(floor)+" tokens"
	} else if tokens < floor && tokens < late || tokens >= room {
		tokens, rule = max(1, min(late, room-1)), lateRule+" (to leave room for a reply)"
	}
	if 0 < c.Cap && c.Cap < tokens {
		tokens, rule = c.Cap, "compression.threshold_tokens"
	}
	if 0 < c.summaryWindow && c.summaryWindow < tokens {
		tokens, rule = c.summaryWindow, "the window of the model in auxiliary.compression"
	}
	return anchor.Trigger{Tokens: tokens, Automatic: true, Rule: "Hermes: " + rule}
}

// fraction returns the share of the window that applies to r, and what set it.
func (c compressor) fraction(r resolver.Route) (float64, string) {
	model, fraction := strings.ToLower(r.Model), cmp.Or(c.Threshold, defaultFraction)
	switch perModel := c.ForModel(r); {
	case perModel > 0:
		return perModel, "compression.model_thresholds"
	case strings.HasSuffix(model, "trinity-large-thinking"):
		return smallFraction, "fixed for this model"
	case c.codexRaise && r.Provider == "openai-codex" && raisedOnCodex(model) && fraction < lateFraction:
		return lateFraction, "raised for this model on Codex"
	case c.Threshold > 0:
		return fraction, "compression.threshold"
	}
	return fraction, "its default"
}

func raisedOnCodex(model string) bool {
	model = model[strings.LastIndexByte(model, '/')+1:]
	version, _, _ := strings.Cut(strings.TrimPrefix(model, "gpt-"), "-")
	listed := version == "5.4" || version == "5.5" || version == "5.6" || strings.Contains(model, "astra")
	return listed && !strings.HasSuffix(model, "-900k")
}

// reservation returns the tokens that Hermes sets aside for the reply.
func reservation(r resolver.Route, s *profiles.Session) int {
	if facts := profiles.FactsOf[statedb.Facts](s); facts.MaxTokens > 0 {
		return facts.MaxTokens
	}
	if r.ServedBy() == "gemini" && !strings.HasSuffix(r.BaseURL, "/openai") {
		return geminiReserve
	}
	return 0
}
