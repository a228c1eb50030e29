package claudecode

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"
	"time"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/lastgood"
	"github.com/ctxd-project/ctxd/profiles/transcript"
	"github.com/ctxd-project/ctxd/resolver"
)

// A reader follows one transcript, the status line of its session, and the
// settings of its project.
type reader struct {
	home     string
	log      transcript.Log[row]
	account  transcript.Account
	parent   string // the session that started this sub-agent, if it is one
	children string

	model, dir string // the last known

	// What a status line shows holds until the transcript catches up.
	status      *status
	statusModel uint64 // the chain's modelRow when it came
	overruled   bool   // its position replaces the chain's
	statusLeaf  uint64 // the chain's leaf when that began

	facts          facts
	project, local *lastgood.File[settings]
	projectDir     string
	notes          []resolver.Note
}

func (r *reader) Read(req transcript.Request) (transcript.Reading, error) {
	c := &chain{}
	err := r.log.Begin()
	found := err == nil
	if found {
		c = walk(&r.log, r.parent != "")
	} else if !errors.Is(err, fs.ErrNotExist) && req.Hint == nil {
		return transcript.Reading{}, err
	}
	if req.Hint != nil {
		r.heed(req.Hint, c)
	}
	r.locate(c)
	stretch := r.stretch(c)
	if found {
		if err := r.log.End(); err != nil {
			return transcript.Reading{}, err
		}
	}
	if req.Reload || r.dir != r.projectDir {
		r.readSettings(req.Watch)
	}

	r.facts.rerouted = stretch.Rerouted
	reading := transcript.Reading{Children: r.children, NeedsWriter: c.signedOff, Session: profiles.Session{
		Parent: r.parent, Cwd: r.dir, Route: resolver.Route{Model: r.model},
		LastActive: c.at, Notes: r.notes, Facts: r.facts,
	}}
	if r.parent != "" {
		reading.Kind = profiles.Subagent
	}
	r.account.Settle(stretch, &reading.Session)
	return reading, nil
}

// heed takes in a status line's input. Its position is news only when it moves.
func (r *reader) heed(hint *profiles.Hint, c *chain) {
	now := parseStatus(hint.Input)
	var before *position
	if r.status != nil {
		before = &r.status.position
	}
	if before == nil || *before != now.position {
		r.overruled, r.statusLeaf = now.overrules(before, c, &r.log), c.leaf
	}
	r.status, r.statusModel = &now, c.modelRow

	variables := maps.Clone(hint.Env)
	maps.DeleteFunc(variables, func(name, _ string) bool { return !isRuleVariable(name) })
	r.facts.hinted = variables
}

// locate settles the session's model and directory.
func (r *reader) locate(c *chain) {
	r.model, r.facts.window = cmp.Or(c.model, c.served, r.model), 0
	if s := r.status; s != nil {
		if c.model == "" || c.modelRow == r.statusModel {
			r.model = cmp.Or(s.model, r.model)
		}
		if s.model == "" || s.model == r.model {
			r.facts.window = s.window
		}
		if filepath.IsAbs(s.dir) {
			r.dir = filepath.Clean(s.dir)
			return
		}
	}
	if filepath.IsAbs(c.cwd) {
		r.dir = startDir(filepath.Clean(c.cwd), r.log.Path)
	}
}

func (r *reader) stretch(c *chain) transcript.Stretch {
	if r.overruled = r.overruled && c.leaf == r.statusLeaf; r.overruled {
		if r.status.blank {
			return transcript.Stretch{Unlisted: preambleTokens}
		}
		return transcript.Stretch{Usage: r.status.usage}
	}
	if c.rows == 0 {
		return r.account.Recall()
	}
	return c.stretch(&r.log, r.model)
}

func (r *reader) readSettings(w profiles.Watch) {
	if r.dir == "" {
		return
	}
	if r.dir != r.projectDir {
		r.projectDir = r.dir
		r.project = settingsFile(filepath.Join(r.dir, homeName, settingsName), false)
		r.local = settingsFile(filepath.Join(r.dir, homeName, localSettingsName), false)
	}
	pass := lastgood.Pass{Watch: w, Now: time.Now()}
	r.facts.local, r.facts.project = r.local.Read(&pass), nil
	// Started in the home directory, the project's file is the user's.
	if filepath.Dir(r.project.Path) != r.home {
		r.facts.project = r.project.Read(&pass)
	}
	r.notes = pass.Notes
}

// startDir returns the directory that a session began in. Its rows record the
// shell's, which wanders below that; its transcript's folder is named after it.
func startDir(cwd, path string) string {
	for dir := cwd; dir != "/"; dir = filepath.Dir(dir) {
		if strings.Contains(path, "/"+folderName(dir)+"/") {
			return dir
		}
	}
	return cwd
}
