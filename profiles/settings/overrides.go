package settings

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ctxd-project/ctxd/profiles/yamldoc"
	"github.com/ctxd-project/ctxd/resolver"
)

const (
	overridesKey = "model_overrides"
	windowKey    = "context_window"
	defaultKey   = "_default"
)

// A section is one provider's part of model_overrides.
type section struct {
	name     string
	models   []string         // in the file's order
	pins     map[string]*slot // nil for a model that overrides only other things
	anyModel *slot
}

func (c *Config) readOverrides() {
	for _, provider := range c.Section(overridesKey).Children() {
		if provider.Name() == defaultKey {
			c.anyModel = c.pinIn(provider, windowKey, defaultPin)
			continue
		}
		if pin := provider.First(windowKey, "context_length"); pin.Text() != "" {
			c.Notef(NotePinIgnored, pin, "is ignored: write it as %s.PROVIDER.MODEL.%s", overridesKey, windowKey)
			continue
		}
		if provider.Kind() != yamldoc.Map {
			continue
		}
		s := section{name: provider.Name(), pins: map[string]*slot{}}
		for _, model := range provider.Children() {
			if model.Name() == defaultKey {
				s.anyModel = c.pinIn(model, windowKey, defaultPin)
			} else {
				s.models = append(s.models, model.Name())
				s.pins[model.Name()] = c.pinIn(model, windowKey, overridePin)
			}
		}
		c.sections = append(c.sections, s)
	}
	if c.dialect == Hermes {
		c.noteUnreadSections()
	}
}

// noteUnreadSections notes the pins that no route would lead Hermes to.
func (c *Config) noteUnreadSections() {
	for i := 0; i < len(c.sections) && len(c.Notes) < maxNotes; i++ {
		s := &c.sections[i]
		r := c.withEndpoint(resolver.Route{Provider: strings.ToLower(s.name)}).Canonical("")
		if pin := cmp.Or(s.firstPin(), s.anyModel); pin != nil && c.sectionFor(r) != s {
			c.Notef(NotePinIgnored, pin.value, "is ignored by Hermes, which looks under %s.%.60s", overridesKey, c.sectionName(r))
		} else if s.anyModel != nil && r.IsBedrock() {
			c.Notef(NotePinIgnored, s.anyModel.value, "is ignored by Hermes on Bedrock: write the model's ID in place of %s", defaultKey)
		}
	}
}

func (s *section) firstPin() *slot {
	for _, model := range s.models {
		if s.pins[model] != nil {
			return s.pins[model]
		}
	}
	return nil
}

// keyFor returns the key that serves a model: itself, else itself in another
// case. With neither, it is the key to add.
func (s *section) keyFor(model string) string {
	if _, exact := s.pins[model]; !exact {
		if i := slices.IndexFunc(s.models, func(key string) bool { return strings.EqualFold(key, model) }); i >= 0 {
			return s.models[i]
		}
	}
	return model
}

// runtimeID returns the name under which a provider's overrides are sought first.
func (c *Config) runtimeID(provider string) string {
	switch {
	case c.dialect == Hermes && provider == "openai":
		return "openai-api"
	case c.dialect == Hermes && provider == "moonshot":
		return "kimi-coding"
	}
	return cmp.Or(provider, auto)
}

// sectionFor returns the one section that Hermes reads for r, if any: that of
// the provider, its ID at models.dev, or a plan built on it. A named endpoint
// starts as the provider `custom`, so a section under its name is not read.
func (c *Config) sectionFor(r resolver.Route) *section {
	id := c.runtimeID(r.Provider)
	names := []string{id}
	if id != "bedrock" { // Hermes never looks it up at models.dev
		names = append(names, resolver.CatalogID(id))
	}
	for _, name := range names {
		if i := slices.IndexFunc(c.sections, func(s section) bool { return s.name == name }); i >= 0 {
			return &c.sections[i]
		}
	}
	for i, s := range c.sections {
		if resolver.ProviderID(s.name) == s.name && resolver.CatalogID(s.name) == id {
			return &c.sections[i]
		}
	}
	return nil
}

// endpointSections returns the sections that name r's endpoint.
func (c *Config) endpointSections(r resolver.Route) (names []string) {
	if r.Provider == custom {
		for _, e := range c.endpointsAt(r.BaseURL) {
			for _, name := range e.names {
				names = append(names, custom+":"+name, name)
			}
		}
	}
	return names
}

// sectionName returns the section that a new override for r belongs in. One
// in use is kept, since a second would hide it.
func (c *Config) sectionName(r resolver.Route) string {
	if s := c.sectionFor(r); s != nil && c.dialect == Hermes {
		return s.name
	}
	return c.runtimeID(r.Provider)
}

// addOverrides lists the overrides for r, and then its defaults. Hermes reads
// one section, so those under the provider's other names are listed as skipped.
func (c *Config) addOverrides(list *slotList, r resolver.Route) {
	var defaults slotList
	unreached := ""
	if c.dialect == Hermes && (r.IsBedrock() || r.BaseURL != "" && r.ServedBy() == "" && r.Provider != "openai-codex") {
		unreached = "Hermes never reaches a " + defaultKey + " on Bedrock or at an unknown host"
	}
	read, named := c.sectionFor(r), c.endpointSections(r)
	for i := range c.sections {
		s, unread := &c.sections[i], ""
		switch id := resolver.ProviderID(s.name); {
		case c.dialect == Hermes && s == read:
		case id != cmp.Or(r.Provider, auto) && !slices.Contains(named, id):
			continue
		case c.dialect == Hermes:
			unread = "Hermes looks only under " + overridesKey + "." + c.sectionName(r)
		}
		list.add(s.pins[s.keyFor(r.Model)], unread)
		defaults.add(s.anyModel, cmp.Or(unread, unreached))
	}
	*list = append(*list, defaults...)
	list.add(c.anyModel, unreached)
}
