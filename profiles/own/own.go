// Package own reads ctxd's own config: the daemon's settings, and the pins of
// every route that has no Hermes home.
package own

import (
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/lastgood"
	"github.com/ctxd-project/ctxd/profiles/settings"
	"github.com/ctxd-project/ctxd/profiles/yamldoc"
)

// A Config is one reading of the file. It is immutable.
type Config struct {
	*profiles.Profile
	Homes            []string // absolute; read besides those found unasked
	Offline          bool
	CatalogURL       string // "" for models.dev
	InstanceMetadata bool   // the AWS SDK may ask the instance for credentials
	Format           string // the default line, if set
}

// Path returns where the file is, whether or not it exists.
func Path(env profiles.Env) string {
	return filepath.Join(env.XDGDir("XDG_CONFIG_HOME", ".config"), "ctxd", "config.yaml")
}

// A File follows the config. It is not safe for concurrent use.
type File struct {
	path   string
	env    profiles.Env
	reader *settings.Reader
	last   *Config
}

// Open returns a reader for path, which need not exist.
func Open(path string, env profiles.Env) *File {
	return &File{path: path, env: env, reader: settings.NewReader(settings.Own, path, env)}
}

// Read looks at the file again. It returns the same pointer if nothing changed.
func (f *File) Read(w profiles.Watch) *Config {
	pass := lastgood.Pass{Watch: w, Now: time.Now()}
	f.reader.Refresh(&pass)
	if f.last != nil && !pass.Changed && pass.Again == f.last.Again {
		return f.last
	}
	c := f.reader.Config()
	config := &Config{
		Homes: f.homes(c),
		// A switch that cannot be read is set to the side that sends nothing,
		// and so is a file that has never been read.
		Offline:          readSwitch(c, c.Root.Get("offline"), true) || len(pass.Notes) > 0 && !f.reader.HasConfig(),
		InstanceMetadata: readSwitch(c, c.Section("aws").Get("instance_metadata"), false),
		CatalogURL:       readURL(c, c.Root.First("catalog_url")),
		Format:           c.Root.Get("format").Text(),
	}
	rules := rules{Config: c, compression: c.ReadCompression()}
	noteUnknownKeys(c)
	config.Profile = &profiles.Profile{
		File: f.path, Exists: f.reader.HasConfig() || len(pass.Notes) > 0, HoldsPins: true,
		Route: c.Route, RouteOrigin: c.RouteOrigin, Rules: rules,
		Notes: append(pass.Notes, c.Notes...), Again: pass.Again,
	}
	f.last = config
	return config
}

// homes reads a list of directories, or a single one.
func (f *File) homes(c *settings.Config) (homes []string) {
	entries := []yamldoc.Value{c.Root.Get("homes")}
	if entries[0].Kind() == yamldoc.List {
		entries = entries[0].Children()
	}
	for _, entry := range entries {
		home := settings.ExpandPath(c.Text(entry), f.env)
		if filepath.IsAbs(home) {
			homes = append(homes, filepath.Clean(home))
		} else if entry.IsSet() {
			c.Notef(settings.NoteBadValue, entry, "is ignored: write a directory that starts with / or ~/")
		}
	}
	return homes
}

func readSwitch(c *settings.Config, v yamldoc.Value, safe bool) bool {
	on, understood := c.Switch(v)
	if v.IsSet() && !understood {
		c.Notef(settings.NoteBadValue, v, "must be true or false, and is taken as %t", safe)
		return safe
	}
	return on
}

func readURL(c *settings.Config, v yamldoc.Value) string {
	text := c.Text(v)
	if u, err := url.Parse(text); v.IsSet() && (err != nil || u.Scheme != "http" && u.Scheme != "https") {
		// It is still returned: a download that fails is better than one from elsewhere.
		c.Notef(settings.NoteBadValue, v, "must start with https:// or http://")
	}
	return text
}

// noteUnknownKeys catches a misspelled setting, which would otherwise do nothing unseen.
func noteUnknownKeys(c *settings.Config) {
	known := []string{
		"homes", "offline", "catalog_url", "aws", "format", "model", "model_overrides", "compression",
		"providers", "custom_providers", "bedrock", "provider", "base_url", "api_base", "context_length",
	}
	for _, v := range c.Root.Children() {
		if !slices.Contains(known, v.Name()) && v.Origin().Line > 0 {
			c.Notef(settings.NoteBadValue, v, "is not a setting of ctxd")
		}
	}
}
