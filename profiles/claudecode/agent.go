// Package claudecode reads Claude Code's home: its settings, the transcripts
// under projects/, and the files by which running copies announce themselves.
package claudecode

import (
	"path/filepath"
	"time"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/lastgood"
	"github.com/ctxd-project/ctxd/profiles/transcript"
)

const (
	homeVariable = "CLAUDE_CONFIG_DIR"
	homeName     = ".claude"
)

// Agent is Claude Code. It implements [profiles.Agent] and [profiles.Hinted].
type Agent struct{}

// Name returns "claude-code".
func (Agent) Name() string { return "claude-code" }

// Homes returns $CLAUDE_CONFIG_DIR and ~/.claude.
func (Agent) Homes(env profiles.Env) []string { return transcript.Homes(env, homeVariable, homeName) }

// Owns looks for the files that only Claude Code keeps.
func (Agent) Owns(dir string) bool {
	return filepath.Base(dir) == homeName || transcript.HoldsAny(dir, "projects", settingsName, ".claude.json")
}

// Locate names the home and session of a status line's input.
func (a Agent) Locate(h profiles.Hint, env profiles.Env) (home, session string, err error) {
	m, err := mention(h)
	// The status line's environment counts here, not the daemon's.
	env.Getenv = func(name string) string { return h.Env[name] }
	return a.Homes(env)[0], m.ID, err
}

// Open returns the reader of a home.
func (Agent) Open(dir string, env profiles.Env) profiles.Home {
	return &home{
		Follower: transcript.NewFollower(&layout{home: dir}),
		env:      env,
		settings: settingsFile(filepath.Join(dir, settingsName), true),
	}
}

type home struct {
	*transcript.Follower
	env      profiles.Env
	settings *lastgood.File[settings]
	managed  managed
	profile  *profiles.Profile
}

func (h *home) Profile(w profiles.Watch) *profiles.Profile {
	pass := lastgood.Pass{Watch: w, Now: time.Now()}
	r := rules{managed: h.managed.read(&pass, managedDir(h.env.Getenv)), user: h.settings.Read(&pass), getenv: h.env.Getenv}
	h.profile = transcript.Profile(h.profile, &pass, h.settings.Path, r)
	return h.profile
}

func (h *home) Sessions(look profiles.Look) profiles.Update {
	var mentions []transcript.Mention
	for _, hint := range look.Hints {
		if m, err := mention(hint); err == nil {
			mentions = append(mentions, m)
		}
	}
	return h.Follow(look, mentions...)
}
