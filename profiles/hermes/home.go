package hermes

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/hermes/statedb"
	"github.com/ctxd-project/ctxd/profiles/lastgood"
	"github.com/ctxd-project/ctxd/profiles/settings"
	"github.com/ctxd-project/ctxd/profiles/yamldoc"
	"github.com/ctxd-project/ctxd/resolver"
	"github.com/ctxd-project/ctxd/resolver/catalog"
)

// home reads one directory. Its sessions come from the embedded reader, which
// shares nothing with the rest and so may run on another goroutine.
type home struct {
	*statedb.Reader
	dir, root string
	cli       cli

	config  *settings.Reader
	active  *lastgood.File[string]
	cache   *lastgood.File[*yamldoc.Doc]
	catalog *lastgood.File[*catalog.Catalog]
	last    *profiles.Profile
}

func newHome(dir string, env profiles.Env) *home {
	root := rootOf(dir, env)
	return &home{
		Reader: statedb.Open(dir), dir: dir, root: root, cli: cliFor(dir, env),
		config: settings.NewReader(settings.Hermes, filepath.Join(dir, configFile), env),
		cache:  lastgood.YAML(filepath.Join(dir, "context_length_cache.yaml")),
		active: &lastgood.File[string]{
			Path: filepath.Join(root, activeFile), Limit: 4096, Switch: true,
			Parse: func(text []byte) (string, error) { return strings.ToLower(strings.TrimSpace(string(text))), nil },
		},
		catalog: lastgood.Catalog(filepath.Join(dir, "models_dev_cache.json")),
	}
}

// Profile reads the home again, and interprets it only if something changed.
func (h *home) Profile(w profiles.Watch) *profiles.Profile {
	pass := lastgood.Pass{Watch: w, Now: time.Now()}
	w.File(h.dir)
	h.config.Refresh(&pass)
	cache := h.cache.Read(&pass)
	p := &profiles.Profile{
		File: filepath.Join(h.dir, configFile), HoldsPins: true,
		Exists:  isDir(h.dir) || h.config.HasConfig(),
		Named:   namedProfiles(h.root, w),
		Catalog: h.catalog.Read(&pass),
	}
	if !isProfile(h.dir) {
		p.Active = h.activeHome(&pass, p.Named)
	}
	if last := h.last; last != nil && !pass.Changed && pass.Again == last.Again && p.Exists == last.Exists && maps.Equal(p.Named, last.Named) {
		return last
	}
	config := h.config.Config()
	p.Rules = &rules{Config: config, cache: cache.Value(), compressor: readCompressor(config, p.Catalog), cli: h.cli}
	p.Route, p.RouteOrigin = config.Route, config.RouteOrigin
	p.Notes, p.Again = slices.Concat(pass.Notes, config.Notes), pass.Again
	h.last = p
	return p
}

// activeHome returns the profile that `hermes` would choose in place of this
// home, or "".
func (h *home) activeHome(pass *lastgood.Pass, named map[string]string) string {
	name := h.active.Read(pass)
	if name == "" || name == "default" {
		return ""
	}
	if named[name] == "" {
		pass.Notes = append(pass.Notes, resolver.Note{
			Code:    settings.NoteBadValue,
			Message: fmt.Sprintf("%s: there is no profile named %.64q, so the default one is shown", h.active.Path, name),
			Fix:     h.cli.command("profile", "use", "default"),
		})
	}
	return named[name]
}
