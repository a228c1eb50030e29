// Package hermes reads the homes of the Hermes agent: where they are, what
// their config sets, what window Hermes will believe in, and when it compresses.
package hermes

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/settings"
)

const (
	rootName    = ".hermes"
	profilesDir = "profiles"
	configFile  = "config.yaml"
	activeFile  = "active_profile"
)

// Agent is Hermes.
type Agent struct{}

// Name returns "hermes".
func (Agent) Name() string { return "hermes" }

// Homes returns HERMES_HOME, if it is set, and the default root. Their named
// profiles are found by reading them.
func (Agent) Homes(env profiles.Env) []string {
	homes := []string{defaultRoot(env)}
	named := settings.ExpandPath(env.Getenv("HERMES_HOME"), env)
	if dir, err := filepath.Abs(named); named != "" && err == nil && dir != homes[0] {
		return []string{dir, homes[0]}
	}
	return homes
}

// Owns reports whether dir is where Hermes keeps a home, or holds its files.
func (Agent) Owns(dir string) bool {
	return strings.HasPrefix(filepath.Base(dir), rootName) || isProfile(dir) ||
		slices.ContainsFunc([]string{configFile, "state.db", activeFile}, func(name string) bool {
			_, err := os.Lstat(filepath.Join(dir, name))
			return err == nil
		})
}

// Open returns a reader for the home at dir.
func (Agent) Open(dir string, env profiles.Env) profiles.Home { return newHome(dir, env) }

func defaultRoot(env profiles.Env) string {
	return filepath.Join(env.UserHome, rootName+env.Getenv("HERMES_DATA_DIR_SUFFIX"))
}

func isProfile(dir string) bool { return filepath.Base(filepath.Dir(dir)) == profilesDir }

// rootOf returns the directory that holds a home's fellow profiles.
func rootOf(dir string, env profiles.Env) string {
	switch root := defaultRoot(env); {
	case strings.HasPrefix(dir, root+string(filepath.Separator)):
		return root
	case isProfile(dir):
		return filepath.Dir(filepath.Dir(dir))
	}
	return dir
}

// namedProfiles returns the homes of a root by name. The root itself is "default".
func namedProfiles(root string, w profiles.Watch) map[string]string {
	parent := filepath.Join(root, profilesDir)
	w.Dir(parent)
	named := map[string]string{}
	entries, _ := os.ReadDir(parent) // most roots have no such directory
	for _, entry := range entries {
		if dir := filepath.Join(parent, entry.Name()); isProfileName(entry.Name()) && (entry.IsDir() || isDir(dir)) {
			named[entry.Name()] = dir
		}
	}
	named["default"] = root
	return named
}

func isProfileName(name string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789"
	return name != "" && len(name) <= 64 && strings.Contains(letters, name[:1]) && strings.Trim(name, letters+"_-") == ""
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
