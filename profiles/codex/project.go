package codex

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/lastgood"
	"github.com/ctxd-project/ctxd/profiles/transcript"
	"github.com/ctxd-project/ctxd/resolver"
)

// A project reads the .codex/config.toml of a thread's directory, and of each
// one above it in the same repository.
type project struct {
	cwd   string
	files []*lastgood.File[config]

	layers []layer // the innermost first
	notes  []resolver.Note
}

// A layer is what one of a project's files sets.
type layer struct {
	limits
	dir, root string
}

func (p *project) read(w profiles.Watch, home, cwd string) {
	dirs := projectDirs(cwd)
	root := dirs[len(dirs)-1]
	// In the home directory, the project's file is the user's.
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return filepath.Join(dir, homeName) == home })
	if cwd != p.cwd || len(dirs) != len(p.files) {
		p.cwd, p.files = cwd, nil
		for _, dir := range dirs {
			path := filepath.Join(dir, homeName, configName)
			p.files = append(p.files, &lastgood.File[config]{Path: path, Limit: maxConfig, Parse: parseConfig, Switch: true})
		}
	}
	pass := lastgood.Pass{Watch: w, Now: time.Now()}
	p.layers = nil
	for i, file := range p.files {
		if set := file.Read(&pass).limits; set != (limits{}) {
			p.layers = append(p.layers, layer{set, dirs[i], root})
		}
	}
	p.notes = pass.Notes
}

// projectDirs lists cwd and, if it is in a repository, its parents up to the root.
func projectDirs(cwd string) (dirs []string) {
	for dir := cwd; dir != "/"; dir = filepath.Dir(dir) {
		if dirs = append(dirs, dir); transcript.HoldsAny(dir, ".git") {
			return dirs
		}
	}
	return []string{cwd}
}

// within returns the limits that apply in a project. Codex reads its files only
// where the user's own config says that it is trusted.
func (c config) within(layers []layer) limits {
	set := c.limits
	for _, l := range slices.Backward(layers) {
		if cmp.Or(c.Projects[l.dir].Trust, c.Projects[l.root].Trust) == "trusted" {
			set = l.over(set)
		}
	}
	return set
}
