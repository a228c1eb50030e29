package hermes

import (
	"slices"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/settings"
	"github.com/ctxd-project/ctxd/profiles/yamldoc"
	"github.com/ctxd-project/ctxd/resolver"
	"github.com/ctxd-project/ctxd/resolver/bedrock"
)

// What Hermes assumes of a model that it does not know.
const (
	bedrockGuess = 128_000
	otherGuess   = 256_000
)

// rules applies one reading of a home.
type rules struct {
	*settings.Config
	cache      yamldoc.Value // context_length_cache.yaml
	compressor compressor
	cli        cli
}

// Confirmed returns the cached window for r if Bedrock itself gave it. The
// other rows do not say where they came from, and many are old guesses.
func (h *rules) Confirmed(r resolver.Route) []resolver.Evidence {
	if !r.IsBedrock() {
		return nil
	}
	// Keys are built and never split, since an ID may hold an @ of its own.
	for _, place := range []string{r.BaseURL, r.BaseURL + "/", "bedrock:"} {
		key := r.Model + "@" + place
		row := h.cache.Get("context_lengths", key)
		tokens, _ := row.Number()
		confirmed, _ := h.cache.Get("bedrock_confirmed_v1", key).Number()
		if tokens == confirmed && 1024 <= tokens && tokens <= 10_000_000 {
			return []resolver.Evidence{{
				Kind: resolver.Confirmed, Tokens: int(tokens), Origin: row.Origin(), Detail: "Bedrock gave Hermes this limit",
			}}
		}
	}
	return nil
}

// Belief says on what grounds Hermes holds the window that it reported. With
// no report, it predicts the window on Bedrock, where local rules decide it.
func (h *rules) Belief(res resolver.Resolution, s *profiles.Session, reported int) resolver.Belief {
	belief := resolver.Belief{Agent: "Hermes", Tokens: reported}
	route := res.Route
	pins := slices.DeleteFunc(h.Pins(route), func(p resolver.Pin) bool { return p.Skipped != "" })
	if reported == 0 {
		if belief.Tokens = h.predict(route, pins); belief.Tokens == 0 {
			return belief
		}
		belief.Predicted = true
	}
	guess := otherGuess
	if route.IsBedrock() {
		guess = bedrockGuess
	}
	if i := slices.IndexFunc(pins, func(p resolver.Pin) bool { return p.Tokens == belief.Tokens }); i >= 0 {
		belief.Basis, belief.Detail = resolver.UserSet, pins[i].Key+" at "+pins[i].Origin.String()
	} else if belief.Tokens == guess && h.known(route) != guess {
		belief.Basis = resolver.Guessed
	}
	if res.Window.Source == resolver.Pinned && !belief.Predicted {
		// The pin is there already, and Hermes reads it when it starts.
		belief.Fix = h.cli.restart(s)
	} else if res.Window.Tokens < h.Minimum(route) {
		// A pin this small would stop Hermes, so it is the model that must change.
		belief.Fix = h.cli.command("model")
	}
	return belief
}

// predict returns the window that Hermes will work out for r, or 0 if that
// depends on what it is told over the network.
func (h *rules) predict(r resolver.Route, pins []resolver.Pin) int {
	if !r.IsBedrock() || r.Model == "" {
		return 0
	}
	tokens := h.known(r)
	if len(pins) > 0 && pins[0].Role == resolver.PinExact {
		tokens = pins[0].Tokens
	} else if tokens == 0 && bedrock.Parse(r.Model).ResourceType != "application-inference-profile" {
		tokens = bedrockGuess
	}
	for _, pin := range pins {
		if pin.Role == resolver.PinCap {
			tokens = min(tokens, pin.Tokens)
		}
	}
	return tokens
}

// known returns what Hermes's own cache and tables hold for r, or 0.
func (h *rules) known(r resolver.Route) int {
	if confirmed := h.Confirmed(r); len(confirmed) > 0 {
		return confirmed[0].Tokens
	}
	if r.IsBedrock() {
		return bedrockWindow(r.Model)
	}
	return familyWindow(r.Model)
}
