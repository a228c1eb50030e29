// Package codex reads the home of OpenAI's Codex CLI: its config, the rollout
// files under sessions/, and the locks that running threads hold.
package codex

import (
	"path/filepath"
	"time"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/lastgood"
	"github.com/ctxd-project/ctxd/profiles/transcript"
)

const (
	homeName   = ".codex"
	configName = "config.toml"
	lockFolder = "thread-writer-locks"
)

// Agent is Codex. It implements [profiles.Agent].
type Agent struct{}

// Name returns "codex".
func (Agent) Name() string { return "codex" }

// Homes returns $CODEX_HOME and ~/.codex.
func (Agent) Homes(env profiles.Env) []string { return transcript.Homes(env, "CODEX_HOME", homeName) }

// Owns looks for the files that only Codex keeps.
func (Agent) Owns(dir string) bool {
	years, _ := filepath.Glob(filepath.Join(dir, "sessions", "2[0-9][0-9][0-9]"))
	return filepath.Base(dir) == homeName || len(years) > 0 || transcript.HoldsAny(dir, configName, lockFolder)
}

// Open returns the reader of a home.
func (Agent) Open(dir string, env profiles.Env) profiles.Home {
	return &home{
		Follower: transcript.NewFollower(&layout{home: dir}),
		env:      env,
		config:   lastgood.File[config]{Path: filepath.Join(dir, configName), Limit: maxConfig, Parse: parseConfig},
		login:    lastgood.File[bool]{Path: filepath.Join(dir, "auth.json"), Limit: maxConfig, Parse: parseLogin, Large: true, Switch: true},
		models:   lastgood.File[[]string]{Path: filepath.Join(dir, "models_cache.json"), Limit: maxConfig, Parse: parseModels, Large: true, Switch: true},
	}
}

type home struct {
	*transcript.Follower
	env     profiles.Env
	config  lastgood.File[config]
	login   lastgood.File[bool]
	models  lastgood.File[[]string]
	profile *profiles.Profile
}

func (h *home) Profile(w profiles.Watch) *profiles.Profile {
	pass := lastgood.Pass{Watch: w, Now: time.Now()}
	r := rules{config: h.config.Read(&pass), subscribed: h.login.Read(&pass), listed: h.models.Read(&pass), getenv: h.env.Getenv}
	h.profile = transcript.Profile(h.profile, &pass, h.config.Path, r)
	return h.profile
}

func (h *home) Sessions(look profiles.Look) profiles.Update { return h.Follow(look) }
