package codex

import (
	"cmp"
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ctxd-project/ctxd/profiles/transcript"
	"github.com/ctxd-project/ctxd/profiles/yamldoc"
)

const maxConfig = 8 << 20

// config is the part of config.toml that decides route, window and trigger.
type config struct {
	choices
	OpenAIBaseURL string              `toml:"openai_base_url"`
	Providers     map[string]provider `toml:"model_providers"`
	Profile       string              `toml:"profile"`
	Profiles      map[string]choices  `toml:"profiles"`
	Projects      map[string]struct {
		Trust string `toml:"trust_level"`
	} `toml:"projects"`
}

// choices are the keys that a profile may override.
type choices struct {
	limits
	Model    string `toml:"model"`
	Provider string `toml:"model_provider"`
}

// limits are the keys that a project may override too.
type limits struct {
	Window       int    `toml:"model_context_window"`
	CompactLimit int    `toml:"model_auto_compact_token_limit"`
	Catalog      string `toml:"model_catalog_json"`
}

func (l limits) over(base limits) limits {
	return limits{cmp.Or(l.Window, base.Window), cmp.Or(l.CompactLimit, base.CompactLimit), cmp.Or(l.Catalog, base.Catalog)}
}

type provider struct {
	BaseURL string `toml:"base_url"`
	EnvKey  string `toml:"env_key"`
	Token   string `toml:"experimental_bearer_token"`
}

func parseConfig(text []byte) (c config, err error) {
	if err := toml.Unmarshal(text, &c); err != nil {
		return c, explain(err)
	}
	p := c.Profiles[c.Profile]
	c.choices = choices{p.over(c.limits), cmp.Or(p.Model, c.Model), cmp.Or(p.Provider, c.Provider)}
	return c, nil
}

// explain words the library's error afresh, since its own may quote a secret.
func explain(err error) error {
	fault := &yamldoc.Error{Cause: "not valid TOML"}
	if at, ok := errors.AsType[*toml.DecodeError](err); ok {
		fault.Line, _ = at.Position()
	}
	switch text := err.Error(); {
	case strings.Contains(text, "already"):
		fault.Cause = "a key or table is defined twice"
	case strings.Contains(text, "cannot decode"), strings.Contains(text, "cannot store"):
		fault.Cause = "a value has the wrong type; a count is written like 200000, without quotes"
	}
	return fault
}

// parseLogin reports whether auth.json is a ChatGPT login, and keeps no more.
func parseLogin(text []byte) (bool, error) {
	auth, err := transcript.ParseJSON(text)
	if mode := auth.Get("auth_mode"); mode.Str != "" {
		return strings.HasPrefix(mode.Str, "chatgpt"), err
	}
	return auth.Get("tokens").IsObject() && auth.Get("OPENAI_API_KEY").Str == "", err
}

// parseModels returns the models that Codex has learned of since it was built.
func parseModels(text []byte) (slugs []string, err error) {
	cache, err := transcript.ParseJSON(text)
	for _, model := range cache.Get("models").ForEach {
		if slug := transcript.Name(model.Get("slug")); slug != "" {
			slugs = append(slugs, slug)
		}
	}
	return slugs, err
}
