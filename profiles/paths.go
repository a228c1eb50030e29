package profiles

import (
	"path/filepath"
	"strings"
)

// ExpandTilde replaces a leading ~ with the user's home directory.
func (e Env) ExpandTilde(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.Join(e.UserHome, path[1:])
	}
	return path
}

// XDGDir returns the base directory that variable names or, unless that is an
// absolute path, the standard one under the user's home directory.
func (e Env) XDGDir(variable, standard string) string {
	if dir := e.Getenv(variable); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(e.UserHome, standard)
}

// RealPath resolves symlinks, and leaves a path that does not exist as it is.
// It reads the disk.
func RealPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil && path != "" {
		return resolved
	}
	return path
}
