// Package safefile edits a file that belongs to the user. An edit is all or
// nothing, even under kill -9; it keeps the file's mode and owner and goes
// through symlinks; and it starts again rather than overwrite what someone
// else saved meanwhile.
package safefile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxBytes = 16 << 20        // real files are a few kilobytes
	patience = 5 * time.Second // for other writers to leave the file alone
	pause    = 2 * time.Millisecond
)

// ErrReadOnly is returned for a file that the user may not, or chose not to, write.
var ErrReadOnly = errors.New("it is read-only")

var errBusy = errors.New("another program keeps writing to it")

// Edit replaces the file at path with what change returns. A nil slice stands
// for no file, in both directions, and a new file gets the given mode. change
// may run more than once, and no other Edit in that directory runs meanwhile.
func Edit(path string, mode fs.FileMode, change func(old []byte) ([]byte, error)) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(pause) {
		if err := attempt(path, mode, change); !errors.Is(err, errBusy) || time.Now().After(deadline) {
			return err
		}
	}
}

func attempt(path string, mode fs.FileMode, change func([]byte) ([]byte, error)) error {
	path, err := Target(path)
	if err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if errors.Is(err, fs.ErrNotExist) {
		// Make the directory only for a file that is going to be there.
		if data, err := change(nil); data == nil || err != nil {
			return err
		}
		if err = os.MkdirAll(filepath.Dir(path), mode|mode&0o444>>2); err == nil {
			dir, err = os.Open(filepath.Dir(path))
		}
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	// Where directories cannot be locked, commit's checks still hold.
	if errors.Is(unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return errBusy
	}

	old, err := open(path)
	if err != nil {
		return err
	}
	defer old.file.Close()
	data, err := change(slices.Clone(old.data))
	if err != nil || (data == nil) == (old.data == nil) && bytes.Equal(data, old.data) {
		return err
	}
	if err := old.replaceable(); err != nil {
		return err
	}
	// One name for every attempt, so that a killed one leaves no lasting litter.
	spare := filepath.Join(dir.Name(), "."+filepath.Base(path)+".ctxd-new")
	os.Remove(spare)
	defer os.Remove(spare)
	if data != nil {
		if err := writeNew(spare, data, mode, old.info); err != nil {
			return err
		}
	}
	if err := old.commit(spare, data == nil); err != nil {
		return err
	}
	_ = dir.Sync() // not every file system can, and the edit stands either way
	return nil
}

// writeNew writes a file with the mode and owner of like, if there is one.
func writeNew(path string, data []byte, mode fs.FileMode, like fs.FileInfo) error {
	if like != nil {
		mode = 0o600
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if like != nil {
		owner := like.Sys().(*syscall.Stat_t)
		err = errors.Join(file.Chown(int(owner.Uid), int(owner.Gid)), file.Chmod(like.Mode()))
	}
	if err == nil {
		_, err = file.Write(data)
	}
	return errors.Join(err, file.Sync(), file.Close())
}

// Target is filepath.EvalSymlinks for a file that need not exist yet.
func Target(path string) (string, error) {
	for range 40 { // the kernel's own limit on links
		resolved, err := filepath.EvalSymlinks(path)
		if !errors.Is(err, fs.ErrNotExist) {
			return resolved, err
		}
		dir, err := Target(filepath.Dir(path))
		if err != nil {
			return "", err
		}
		link, _ := os.Readlink(path) // empty unless this is a link that leads nowhere yet
		if link == "" {
			return filepath.Join(dir, filepath.Base(path)), nil
		}
		if path = link; !filepath.IsAbs(link) {
			path = filepath.Join(dir, link)
		}
	}
	return "", unix.ELOOP
}
