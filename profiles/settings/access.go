package settings

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/yamldoc"
	"github.com/ctxd-project/ctxd/resolver"
)

// Access says how r may be probed. A key is given only for the very URL that
// it was written beside.
func (c *Config) Access(r resolver.Route) profiles.Access {
	access := profiles.Access{Getenv: c.getenv}
	if r.BaseURL == "" {
		return access
	}
	if r.BaseURL == c.Route.BaseURL {
		access.URL, access.Key = c.written.BaseURL, cmp.Or(c.key, c.relayKey())
	}
	for _, e := range c.endpoints {
		if e.url == r.BaseURL {
			access.URL, access.Key = cmp.Or(access.URL, e.writtenURL), cmp.Or(access.Key, e.key)
		}
	}
	access.Configured = access.URL != ""
	return access
}

// apiKey returns the key that a mapping holds or names, if it has a value.
func (c *Config) apiKey(owner yamldoc.Value) string {
	if key, unset := c.expand(owner.First("api_key", "apiKey")); key != "" && unset == "" {
		return key
	}
	name, _ := c.expand(owner.First("key_env", "api_key_env", "keyEnv", "apiKeyEnv"))
	return strings.TrimSpace(c.getenv(name))
}

// relayKey returns the key that Hermes itself sends to a relay or a server that
// the config gives as its provider's URL. It must stand in the home's own .env:
// the daemon's environment was not written with this URL in mind.
func (c *Config) relayKey() string {
	keys, urls := resolver.Variables(c.written.Provider)
	u, err := url.Parse(c.Route.BaseURL)
	if err != nil || c.written.BaseURL == "" || c.Route.ServedBy() != "" ||
		slices.ContainsFunc(urls, func(name string) bool { return c.getenv(name) != "" }) {
		return ""
	}
	// Hermes takes any other remote URL for a leftover of an earlier provider.
	if c.Route.Provider == "anthropic" && !resolver.IsLoopback(u.Hostname()) && !strings.HasSuffix(u.Path, "/anthropic") {
		return ""
	}
	for _, name := range keys {
		if key := strings.TrimSpace(c.dotenv[name]); key != "" {
			return key
		}
	}
	return ""
}
