package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ctxd-project/ctxd/profiles/hermes"
	"github.com/ctxd-project/ctxd/profiles/lastgood"
	"github.com/ctxd-project/ctxd/profiles/yamldoc"
	"github.com/ctxd-project/ctxd/profiles/yamledit"
)

// agentHome returns the home that a target installs into, if it is an agent.
// For Hermes that is the one which `hermes` would use with the same flags.
func (a *app) agentHome(target string) (string, error) {
	if target == "claude" && a.flags.Home != "" {
		return a.physical(a.flags.Home), nil
	}
	if target != "hermes" {
		return "", nil
	}
	dir := cmp.Or(a.selector().Home, hermes.Agent{}.Homes(a.env)[0])
	home := hermes.Agent{}.Open(dir, a.env)
	defer home.Close()
	profile := home.Profile(lastgood.Unwatched{})
	if a.flags.Profile == "" {
		return cmp.Or(profile.Active, dir), nil
	}
	if named := profile.Named[a.flags.Profile]; named != "" {
		return named, nil
	}
	return "", fmt.Errorf("there is no Hermes profile named %q, only: %s", a.flags.Profile, strings.Join(slices.Sorted(maps.Keys(profile.Named)), ", "))
}

// hermesPlugins implements [packaging.PluginList].
type hermesPlugins struct{}

func (hermesPlugins) Enable(config []byte, plugin string) ([]byte, error) {
	return editPlugins(config, plugin, func(text string, path []string, item string) (string, error) {
		doc, err := yamldoc.Parse("", []byte(text))
		if err != nil {
			return "", err
		}
		if slices.Contains(yamledit.Items(yamldoc.Load(doc).Get("plugins", "disabled")), item) {
			return "", errors.New("plugins.disabled lists it")
		}
		return yamledit.Include(text, path, item)
	})
}

func (hermesPlugins) Disable(config []byte, plugin string) ([]byte, error) {
	return editPlugins(config, plugin, yamledit.Exclude)
}

func editPlugins(config []byte, plugin string, edit func(string, []string, string) (string, error)) ([]byte, error) {
	text, encode, err := yamledit.Decode(config)
	if err != nil {
		return nil, err
	}
	switch edited, err := edit(text, []string{"plugins", "enabled"}, plugin); {
	case err != nil || edited == text:
		return config, err
	case edited == "":
		return nil, nil // the file held nothing else
	default:
		return encode(edited), nil
	}
}
