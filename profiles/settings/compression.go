package settings

import (
	"strings"

	"github.com/ctxd-project/ctxd/profiles/yamldoc"
	"github.com/ctxd-project/ctxd/resolver"
)

// Compression holds the keys under `compression` that both dialects share.
type Compression struct {
	Off       bool
	Threshold float64 // 0 when not set
	Cap       int     // threshold_tokens, or 0
	perModel  []modelThreshold
}

type modelThreshold struct {
	provider, part string
	fraction       float64
}

// ReadCompression is for readers only, since it may add notes.
func (c *Config) ReadCompression() Compression {
	keys := c.Section("compression")
	comp := Compression{Threshold: c.Fraction(keys.Get("threshold")), Cap: c.Tokens(keys.Get("threshold_tokens"))}
	if enabled := keys.Get("enabled"); enabled.IsSet() {
		on, _ := c.Switch(enabled)
		// Hermes takes these for true only where YAML itself does.
		quotedWord := enabled.Kind() == yamldoc.String && (strings.EqualFold(c.Text(enabled), "on") || strings.EqualFold(c.Text(enabled), "y"))
		comp.Off = !on || c.dialect == Hermes && quotedWord
	}
	for _, v := range keys.Get("model_thresholds").Children() {
		if v.Kind() == yamldoc.String && c.dialect == Hermes {
			c.Notef(NoteBadValue, v, "is ignored by Hermes: write a fraction such as 0.8, with no quotes")
			continue
		}
		rule := modelThreshold{part: v.Name(), fraction: c.Fraction(v)}
		if provider, part, scoped := strings.Cut(v.Name(), ":"); scoped {
			rule.provider, rule.part = resolver.ProviderID(provider), part
		}
		if rule.fraction > 0 && rule.part != "" {
			comp.perModel = append(comp.perModel, rule)
		}
	}
	return comp
}

// ForModel returns the fraction that model_thresholds gives r, or 0. The
// longest match wins, and one that names the provider wins a tie.
func (c Compression) ForModel(r resolver.Route) float64 {
	var best modelThreshold
	for _, rule := range c.perModel {
		matches := (rule.provider == "" || rule.provider == r.Provider) && strings.Contains(r.Model, rule.part)
		if matches && (len(rule.part) > len(best.part) || len(rule.part) == len(best.part) && best.provider == "" && rule.provider != "") {
			best = rule
		}
	}
	return best.fraction
}
