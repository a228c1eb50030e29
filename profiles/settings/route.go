package settings

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/yamldoc"
	"github.com/ctxd-project/ctxd/resolver"
)

const (
	custom = "custom"
	auto   = "auto"
)

func (c *Config) readRoute() {
	model := c.Section("model")
	id, provider := model.First("default", "model", "name"), model.First("provider")
	if id.Kind() == yamldoc.Map {
		if inner := id.First("provider"); inner.IsSet() && isAuto(c.Text(provider)) {
			provider = inner
		}
		id = id.First("model", "default")
	}
	if !provider.IsSet() {
		provider = c.Root.First("provider")
	}
	url := model.First("base_url", "api_base")
	if !url.IsSet() {
		url = c.Root.First("base_url", "api_base")
	}

	r := resolver.Route{Provider: strings.ToLower(c.Text(provider)), Model: c.Text(id), BaseURL: c.Text(url)}
	if isAuto(r.Provider) {
		r.Provider = ""
	}
	if r.Provider != "" || r.BaseURL != "" { // a key with no host named goes nowhere
		c.key = c.apiKey(model)
	}
	// Several entries may share a URL, each with a key of its own.
	if e := c.endpointNamed(r.Provider); e != nil && (r.BaseURL == "" || resolver.NormalizeURL(r.BaseURL) == e.url) {
		c.key = cmp.Or(e.key, c.key)
	}
	r = c.withEndpoint(r)
	if c.dialect == Hermes && r.Provider == "openai" {
		// Hermes takes this name for OpenRouter, unless a URL says otherwise.
		if r.Provider = ""; r.BaseURL == "" {
			r.Provider, c.key = "openrouter", ""
		}
	}
	if strings.HasPrefix(r.Provider, custom+":") {
		c.Notef(NoteBadValue, provider, "names no entry of providers or custom_providers that has a URL")
	}
	c.written, c.Route, c.RouteOrigin = r, r.Canonical(c.region), id.Origin()
}

func isAuto(provider string) bool { return provider == "" || strings.EqualFold(provider, auto) }

// Complete fills r's gaps from the config and puts it in canonical form.
func (c *Config) Complete(r resolver.Route, s *profiles.Session) resolver.Route {
	r.Provider, r.Model, r.BaseURL = strings.ToLower(strings.TrimSpace(r.Provider)), strings.TrimSpace(r.Model), resolver.NormalizeURL(r.BaseURL)
	switch r = c.withEndpoint(r); {
	case !isAuto(r.Provider):
		if r.BaseURL == "" && c.isConfiguredProvider(r.Provider) {
			r.BaseURL = c.written.BaseURL
		}
	case r.BaseURL != "":
		if r.BaseURL == c.Route.BaseURL {
			r.Provider = c.Route.Provider
		}
	case s != nil || !c.couldNotServe(r.Model):
		r.Provider, r.BaseURL = c.written.Provider, c.written.BaseURL
	}
	if r.Model == "" {
		configured := r
		if configured.Model = c.written.Model; c.outOfScope(configured.Canonical(c.region)) == "" {
			r = configured
		}
	}
	return r.Canonical(c.region)
}

func (c *Config) isConfiguredProvider(name string) bool {
	// Ollama is an alias of custom, but has an address of its own.
	return name == c.written.Provider || name != "ollama" && resolver.ProviderID(name) == c.Route.Provider
}

// couldNotServe reports whether a model ID is plainly another provider's:
// Bedrock's IDs are like nobody else's, and a vendor serves only its own models.
// A proxy or a reseller might serve anything.
func (c *Config) couldNotServe(model string) bool {
	owner, server := resolver.Route{Model: model}.Canonical(""), resolver.CatalogID(c.Route.ServedBy())
	switch {
	case model == c.written.Model || owner.Provider == "" || server == "":
		return false
	case slices.Contains([]string{"anthropic", "openai", "xai", "google"}, server):
		return resolver.CatalogID(owner.Provider) != server
	}
	return owner.IsBedrock() != c.Route.IsBedrock()
}

// outOfScope says why r is not the configured model on the configured route,
// which is all that the global pin describes. It returns "" if it is.
func (c *Config) outOfScope(r resolver.Route) string {
	stock := resolver.StockURLs(c.written.Provider)
	switch {
	case c.written.Model != "" && nativeID(r.Provider, c.written.Model) != nativeID(r.Provider, r.Model):
		return "it is for the configured model only"
	case c.written.BaseURL != "":
		if r.BaseURL != c.Route.BaseURL {
			return "it is for the configured base URL only"
		}
	case c.written.Provider == "":
	case c.dialect == Hermes && r.BaseURL != "" && len(stock) > 0:
		if !slices.Contains(stock, r.BaseURL) {
			return "it is for the configured provider's own URL only"
		}
	case r.Provider != c.Route.Provider:
		return "it is for the configured provider only"
	}
	return ""
}

// nativeID spells a model as its provider's API does, which Hermes does at
// start-up: anthropic/claude-opus-4.6 is claude-opus-4-6 at Anthropic.
func nativeID(provider, model string) string {
	if at := strings.IndexAny(model, "/:"); at > 0 && provider != custom && resolver.ProviderID(model[:at]) == provider {
		model = model[at+1:]
	}
	if provider == "anthropic" {
		return strings.ReplaceAll(model, ".", "-")
	}
	return model
}
