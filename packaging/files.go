package packaging

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/google/renameio/v2"
)

// maxFileSize bounds a file that is edited. Real ones are a few kilobytes.
const maxFileSize = 16 << 20

// Edit rewrites the file at path with what change returns. A nil slice stands
// for no file, in both directions, so change may also create or remove it.
//
// The write is atomic, keeps the file's mode, and goes through a symlink
// instead of replacing it.
func (in *Installer) Edit(path string, change func(old []byte) ([]byte, error)) error {
	old, err := readFile(path)
	if err != nil {
		return err
	}
	data, err := change(slices.Clip(old))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	action := Updated
	switch {
	case old == nil && data == nil:
		return nil
	case old == nil:
		action = Created
	case data == nil:
		action = Removed
	case bytes.Equal(old, data):
		action = Unchanged
	}
	if action != Unchanged && !in.DryRun {
		if err := store(path, data); err != nil {
			return err
		}
	}
	in.record(action, path)
	return nil
}

// WriteFile installs a file that is wholly ctxd's.
func (in *Installer) WriteFile(path string, data []byte) error {
	return in.Edit(path, func([]byte) ([]byte, error) { return append([]byte{}, data...), nil })
}

// RemoveFile removes a file that is wholly ctxd's, if it is there.
func (in *Installer) RemoveFile(path string) error {
	return in.Edit(path, func([]byte) ([]byte, error) { return nil, nil })
}

// WriteTree installs the files below root in fsys into dir.
func (in *Installer) WriteTree(dir string, fsys fs.FS, root string) error {
	names, err := treeFiles(fsys, root)
	if err != nil {
		return err
	}
	for _, name := range names {
		data, err := fs.ReadFile(fsys, filepath.Join(root, name))
		if err != nil {
			return err
		}
		if err := in.WriteFile(filepath.Join(dir, name), data); err != nil {
			return err
		}
	}
	return nil
}

// RemoveTree undoes WriteTree. Files that others added to dir stay, along with
// the directories that hold them.
func (in *Installer) RemoveTree(dir string, fsys fs.FS, root string) error {
	names, err := treeFiles(fsys, root)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := in.RemoveFile(filepath.Join(dir, name)); err != nil {
			return err
		}
		for name != "." && !in.DryRun {
			name = filepath.Dir(name)
			_ = syscall.Rmdir(filepath.Join(dir, name)) // refuses a directory still in use, as wanted
		}
	}
	return nil
}

func treeFiles(fsys fs.FS, root string) (names []string, err error) {
	tree, err := fs.Sub(fsys, root)
	if err != nil {
		return nil, err
	}
	err = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

// readFile returns nil for a missing file, and never for an empty one.
func readFile(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxFileSize:
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileSize>>20)
	}
	return os.ReadFile(path)
}

// store writes data to the file that path leads to, or removes it for nil.
func store(path string, data []byte) error {
	path, err := followLinks(path)
	if err != nil {
		return err
	}
	// A rename would get past a write protection that the user meant.
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o200 == 0 {
		return fmt.Errorf("%s is read-only", path)
	}
	if data == nil {
		return os.Remove(path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o644, renameio.WithTempDir(filepath.Dir(path)))
}

// followLinks is filepath.EvalSymlinks for a file that need not exist yet.
func followLinks(path string) (string, error) {
	for {
		resolved, err := filepath.EvalSymlinks(path)
		if !errors.Is(err, fs.ErrNotExist) {
			return resolved, err // a loop of links ends here
		}
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil //nolint:nilerr // not a link, so this is the file to create
		}
		if !filepath.IsAbs(target) {
			dir, err := filepath.EvalSymlinks(filepath.Dir(path))
			if err != nil {
				return "", err
			}
			target = filepath.Join(dir, target)
		}
		if target == path {
			return "", fmt.Errorf("%s links to itself", path)
		}
		path = target
	}
}
