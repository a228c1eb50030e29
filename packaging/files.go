package packaging

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/ctxd-project/ctxd/packaging/safefile"
)

// privateMode is for a new file that may come to hold secrets.
const privateMode = 0o600

// Edit rewrites the file at path with what change returns. A nil slice stands
// for no file, in both directions, so change may also create or remove it.
// change runs again if someone else saves the file meanwhile, and must not
// call Edit itself.
func (in *Installer) Edit(path string, change func(old []byte) ([]byte, error)) error {
	return in.edit(path, 0o644, change)
}

// edit is Edit with the mode that a new file gets.
func (in *Installer) edit(path string, mode fs.FileMode, change func(old []byte) ([]byte, error)) error {
	var action Action
	err := safefile.Edit(path, mode, func(old []byte) ([]byte, error) {
		data, err := change(bytes.Clone(old))
		if action = actionOf(old, data); in.DryRun {
			return old, err
		}
		return data, err
	})
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if action != "" {
		in.record(action, path)
	}
	return nil
}

func actionOf(old, data []byte) Action {
	switch {
	case old == nil && data == nil:
		return ""
	case old == nil:
		return Created
	case data == nil:
		return Removed
	case bytes.Equal(old, data):
		return Unchanged
	}
	return Updated
}

// readFile returns nil for a missing file, and never for an empty one.
func readFile(path string) (data []byte, err error) {
	err = new(Installer).Edit(path, func(old []byte) ([]byte, error) {
		data = old
		return old, nil
	})
	return data, err
}

// writeFile installs a file that is wholly ctxd's.
func (in *Installer) writeFile(path string, data []byte) error {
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
		if err := in.writeFile(filepath.Join(dir, name), data); err != nil {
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
		in.prune(dir, filepath.Dir(name))
	}
	return nil
}

// prune removes the directory top/sub, and each one above it as far as top, if empty.
func (in *Installer) prune(top, sub string) {
	for ; !in.DryRun; sub = filepath.Dir(sub) {
		_ = syscall.Rmdir(filepath.Join(top, sub)) // refuses a directory still in use, as wanted
		if sub == "." {
			return
		}
	}
}

// firstExisting returns the first of paths that exists, or else the last.
func firstExisting(paths []string) string {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return paths[len(paths)-1]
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
