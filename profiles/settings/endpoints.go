package settings

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ctxd-project/ctxd/profiles/yamldoc"
	"github.com/ctxd-project/ctxd/resolver"
)

// An endpoint is an entry of custom_providers or providers. A route names it
// to get its URL, but its pins go by that URL alone.
type endpoint struct {
	entry        yamldoc.Value
	names        []string // as slugs
	url          string   // normalised
	writtenURL   string   // with any credentials
	key          string
	defaultModel string

	models   map[string]yamldoc.Value // by exact ID
	pins     map[string]*slot         // likewise
	anyModel *slot                    // for each model at the URL
}

func (c *Config) readEndpoints() {
	old := c.Root.Get("custom_providers")
	if old.Kind() == yamldoc.Map {
		c.Notef(NoteBadValue, old, "is ignored: it takes a list, with `- ` before each entry")
	} else {
		for _, entry := range old.Children() {
			c.addEndpoint(entry, entry.Get("name").Text())
		}
	}
	for _, entry := range c.Section("providers").Children() {
		if enabled, set := c.Switch(entry.Get("enabled")); enabled || !set {
			c.addEndpoint(entry, entry.Name(), entry.Get("name").Text())
		}
	}
}

func (c *Config) addEndpoint(entry yamldoc.Value, names ...string) {
	e := endpoint{entry: entry, key: c.apiKey(entry), models: map[string]yamldoc.Value{}, pins: map[string]*slot{}}
	for _, name := range names {
		if name = slug(name); name != "" {
			e.names = append(e.names, name)
		}
	}
	e.writtenURL = c.Text(entry.First("base_url", "baseUrl", "url", "api"))
	e.url = resolver.NormalizeURL(e.writtenURL)
	e.defaultModel, _ = c.expand(entry.First("model", "default_model", "defaultModel"))
	pin := entry.First("context_length", "contextLength")
	if e.url == "" || len(e.names) == 0 {
		if pin.IsSet() {
			c.Notef(NotePinIgnored, pin, "is ignored: its entry needs a name and a base_url")
		}
		return
	}
	e.anyModel = c.newSlot(pin, endpointPin)
	models := entry.Get("models")
	for _, model := range models.Children() {
		id := model.Name()
		if models.Kind() == yamldoc.List {
			id, _ = c.expand(model.First("id", "name"))
		}
		if id != "" {
			e.models[id], e.pins[id] = model, c.pinIn(model, "context_length", modelPin)
		}
	}
	c.endpoints = append(c.endpoints, e)
}

func slug(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), " ", "-")
}

// endpointNamed returns the entry that `custom:NAME` or a bare name selects.
// A built-in provider keeps its own name.
func (c *Config) endpointNamed(provider string) *endpoint {
	name, explicit := strings.CutPrefix(provider, custom+":")
	if isBuiltIn(name) && !explicit {
		return nil
	}
	for i := range c.endpoints {
		if slices.Contains(c.endpoints[i].names, slug(name)) {
			return &c.endpoints[i]
		}
	}
	return nil
}

// isBuiltIn reports whether name is the ID of a provider whose address we know.
func isBuiltIn(name string) bool {
	return resolver.ProviderID(name) == name && (name == "bedrock" || len(resolver.StockURLs(name)) > 0)
}

// withEndpoint replaces the name of an entry with what it stands for. All of
// them run as the provider `custom`, which is what a session records.
func (c *Config) withEndpoint(r resolver.Route) resolver.Route {
	if e := c.endpointNamed(r.Provider); e != nil {
		r.Provider, r.BaseURL = custom, cmp.Or(r.BaseURL, e.writtenURL)
		if r.Model == "" && (c.Route.Model == "" || c.Route.BaseURL != e.url) {
			r.Model = e.defaultModel
		}
	} else if strings.HasPrefix(r.Provider, custom+":") && r.BaseURL != "" {
		r.Provider = custom
	}
	return r
}

// endpointsAt returns the entries for a normalised URL, old ones first.
func (c *Config) endpointsAt(url string) (found []*endpoint) {
	for i := range c.endpoints {
		if c.endpoints[i].url == url {
			found = append(found, &c.endpoints[i])
		}
	}
	return found
}
