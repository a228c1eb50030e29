package safefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// original is a file as an edit found it. With no file, only path is set.
type original struct {
	path string
	file *os.File
	info fs.FileInfo
	data []byte
}

func open(path string) (o original, err error) {
	o.path = path
	if o.file, err = os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0); errors.Is(err, fs.ErrNotExist) {
		return o, nil
	} else if err != nil {
		return o, err
	}
	switch o.info, err = o.file.Stat(); {
	case err != nil:
	case !o.info.Mode().IsRegular():
		err = errors.New("it is not a regular file")
	case o.info.Size() > maxBytes:
		err = fmt.Errorf("it is larger than %d MiB", maxBytes>>20)
	default:
		// A file in the middle of an in-place save is no basis for an edit.
		var writers *hold
		if writers, err = holdWriters(o.file); err == nil {
			o.data, err = o.read()
			writers.release()
		}
	}
	if err != nil {
		o.file.Close()
	}
	return o, err
}

func (o original) read() ([]byte, error) {
	return io.ReadAll(io.NewSectionReader(o.file, 0, maxBytes+1))
}

// replaceable refuses what a rename would get past, or would undo.
func (o original) replaceable() error {
	switch {
	case o.file == nil:
		return nil
	case o.info.Mode().Perm()&0o200 == 0 || unix.Access(o.path, unix.W_OK) != nil:
		return ErrReadOnly
	case o.info.Sys().(*syscall.Stat_t).Nlink > 1:
		return errors.New("it has other hard links, which an atomic write would cut off")
	}
	return nil
}

// stillAt reports whether the file is unchanged and at path.
func (o original) stillAt(path string) bool {
	info, statErr := os.Lstat(path)
	data, readErr := o.read()
	return statErr == nil && readErr == nil && os.SameFile(info, o.info) && bytes.Equal(data, o.data)
}

// commit puts spare in the file's place, or removes the file. No system call
// does that only if the file is unchanged, so it moves the file aside, looks
// at what it moved, and moves it back if someone got in first.
func (o original) commit(spare string, remove bool) error {
	if o.file == nil {
		return create(spare, o.path)
	}
	writers, err := holdWriters(o.file)
	if err != nil {
		return err
	}
	defer writers.release()
	if !o.stillAt(o.path) || writers.waiting() {
		return errBusy
	}
	move := exchange
	if remove {
		move = os.Rename
	}
	if err := move(o.path, spare); errors.Is(err, fs.ErrNotExist) {
		return errBusy
	} else if err != nil && !remove {
		return os.Rename(spare, o.path) // this file system cannot exchange
	} else if err != nil {
		return err
	}
	if o.stillAt(spare) && !writers.waiting() {
		return nil
	}
	if err := os.Rename(spare, o.path); err != nil {
		return err
	}
	return errBusy
}

// create gives spare the name path, unless a file has appeared there.
func create(spare, path string) error {
	if err := renameNew(spare, path); errors.Is(err, fs.ErrExist) {
		return errBusy
	} else if err != nil {
		return os.Rename(spare, path) // this file system has only the plain kind
	}
	return nil
}
