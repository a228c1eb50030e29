package claudecode

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/ctxd-project/ctxd/profiles/lastgood"
)

const varManagedDir = "CLAUDE_CODE_MANAGED_SETTINGS_PATH"

// managedDir returns where an administrator keeps the settings that beat all others.
func managedDir(getenv func(string) string) string {
	if dir := getenv(varManagedDir); filepath.IsAbs(dir) {
		return dir
	}
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/ClaudeCode"
	}
	return "/etc/claude-code"
}

// managed reads managed-settings.json and, over it in the order of their
// names, the files of managed-settings.d.
type managed struct {
	files map[string]*lastgood.File[settings]
}

func (m *managed) read(pass *lastgood.Pass, dir string) settings {
	paths, dropIns := []string{filepath.Join(dir, "managed-settings.json")}, filepath.Join(dir, "managed-settings.d")
	pass.Watch.Dir(dropIns)
	entries, _ := os.ReadDir(dropIns) // most machines have none
	for _, entry := range entries {
		if name := entry.Name(); filepath.Ext(name) == ".json" && !strings.HasPrefix(name, ".") {
			paths = append(paths, filepath.Join(dropIns, name))
		}
	}
	all, files := settings{}, map[string]*lastgood.File[settings]{}
	for _, path := range paths {
		if files[path] = m.files[path]; files[path] == nil {
			files[path] = settingsFile(path, true)
		}
		maps.Copy(all, files[path].Read(pass))
	}
	pass.Changed = pass.Changed || len(files) != len(m.files)
	m.files = files
	return all
}
