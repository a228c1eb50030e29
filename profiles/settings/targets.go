package settings

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ctxd-project/ctxd/resolver"
)

// A Target is one value that must be written: the key paths that would do, the
// best first.
type Target [][]string

// Targets says where a pin must be written to decide r's window, while pinning
// as little else as can be. That is an override, unless a stronger pin would
// shadow it.
func (c *Config) Targets(r resolver.Route, tokens int) ([]Target, error) {
	slots := c.slots(r)
	top := strongest(slots)
	main := c.mainTarget(r, top)
	if len(main) == 0 {
		return nil, errors.New("the provider of this model is not known: name it with --provider")
	}
	targets := []Target{main}
	for i := range slots {
		s := &slots[i]
		// Parts of Hermes rank an override above a custom provider's values.
		rival := s.kind == overridePin && s != top && top.isCustom() && s.Tokens != tokens
		lowers := s.kind == limitPin && s.Tokens < tokens
		if s != top && (s.Skipped != "" || !rival && !lowers) {
			continue
		}
		if s.Origin.File != c.file {
			return nil, fmt.Errorf("the administrator's file sets %s at %s, and it beats yours", s.Key, s.Origin)
		}
		if s != top {
			targets = append(targets, Target{s.Path})
		}
	}
	return targets, nil
}

func (s *slot) isCustom() bool { return s != nil && (s.kind == modelPin || s.kind == endpointPin) }

func (c *Config) mainTarget(r resolver.Route, top *slot) Target {
	var global Target
	if c.written.Model != "" && c.outOfScope(r) == "" {
		// The second is the old spelling, which works beside `model: ID`.
		global = Target{{"model", "context_length"}, {"context_length"}}
	}
	switch {
	case top != nil && top.kind == endpointPin:
		return append(c.inEndpoint(r), global...)
	case top != nil:
		return Target{top.Path}
	case c.dialect == Hermes && global != nil && c.hermesMayRename(r):
		return global
	case c.dialect == Hermes && r.Provider == "":
		return nil
	}
	section, model := c.sectionName(r), r.Model
	if s := c.sectionFor(r); s != nil && s.name == section {
		model = s.keyFor(model)
	}
	// An entry goes by its URL, under whatever name Hermes runs it. An override
	// would also pin this model at every other custom URL.
	return append(c.inEndpoint(r), []string{overridesKey, section, model, windowKey})
}

// hermesMayRename reports whether Hermes may run the configured route under
// another provider or model ID than r's, and so miss an override. A provider
// that we know little of may be one of its many aliases.
func (c *Config) hermesMayRename(r resolver.Route) bool {
	r.Home = ""
	familiar := r.Provider == custom || isBuiltIn(r.Provider)
	return r == c.Route && (c.written.Provider == "" || !familiar || nativeID(r.Provider, r.Model) != r.Model)
}

// inEndpoint returns where r's own pin could go in the user's entries for its URL.
func (c *Config) inEndpoint(r resolver.Route) (paths Target) {
	for _, e := range c.endpointsAt(r.BaseURL) {
		switch model, listed := e.models[r.Model]; {
		case e.entry.Origin().File != c.file:
		case listed:
			paths = append(paths, model.Get("context_length").Path)
		default:
			paths = append(paths, slices.Concat(e.entry.Path, []string{"models", r.Model, "context_length"}))
		}
	}
	return paths
}

// Removable returns the strongest pin in the user's own file that is for r in
// particular, if any, and how many of its keys mean something without it.
func (c *Config) Removable(r resolver.Route) (pin resolver.Pin, keep int) {
	for _, s := range c.slots(r) {
		switch {
		case s.elsewhere || s.Origin.File != c.file:
		case s.kind == overridePin:
			return s.Pin, 0
		case s.kind == globalPin || s.kind == modelPin:
			return s.Pin, len(s.Path) - 1
		}
	}
	return resolver.Pin{}, 0
}
