// Package lastgood reads a file again and again while people and programs save
// it, and always has a usable value: the last one that was whole and parsed.
package lastgood

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/yamldoc"
	"github.com/ctxd-project/ctxd/resolver"
)

// Grace is how long a file may look half-saved before it is taken to be as the
// user meant it. Editors empty a file, or move it away, before they write it.
const Grace = 2 * time.Second

// clockGrain is the coarsest step of a file system's times. A file modified
// more recently could change again and keep its time.
const clockGrain = 2 * time.Second

// A Pass is one reading of a set of files.
type Pass struct {
	Watch profiles.Watch
	Now   time.Time

	Changed bool            // some file's value or note differs from the last pass
	Notes   []resolver.Note // why a file's older value is in use
	Again   time.Duration   // when positive, read again after this long even if no file changes
}

// Unwatched is the watch of a caller that wants no word of changes.
type Unwatched struct{}

// File does nothing.
func (Unwatched) File(string) {}

// Dir does nothing.
func (Unwatched) Dir(string) {}

// A File is a path and its last good value, which is T's zero for no file. It
// is not safe for concurrent use.
type File[T any] struct {
	Path  string
	Limit int64
	Parse func(text []byte) (T, error) // its errors are shown, so they must not quote the text
	// Large files are read only when their size, time or inode says so, and
	// their text is not kept.
	Large bool
	// Switch marks a file that is removed or emptied to turn something off, so
	// that it gets no grace.
	Switch bool

	value   T
	text    []byte      // what value came from, unless Large
	filled  bool        // value came from a file with something in it
	sum     uint64      // of the text last parsed
	invalid error       // what Parse made of that text
	info    fs.FileInfo // of a Large file when it was last read, if that can be trusted
	doubted time.Time   // since when the file has looked half-saved
	note    resolver.Note
}

// Read returns the file's value, and adds to p whatever is amiss.
func (f *File[T]) Read(p *Pass) T {
	p.Watch.File(f.Path)
	var note resolver.Note
	if err := f.refresh(p); err != nil {
		line := 0
		if at, ok := errors.AsType[*yamldoc.Error](err); ok {
			line, err = at.Line, errors.New(at.Cause)
		}
		note = profiles.FileNote(f.Path, line, err)
		p.Notes = append(p.Notes, note)
	}
	if note != f.note {
		f.note, p.Changed = note, true
	}
	return f.value
}

func (f *File[T]) refresh(p *Pass) error {
	if f.Large && f.untouched(p.Now) {
		return f.invalid
	}
	text, err := profiles.ReadText(f.Path, f.Limit)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		f.info, f.doubted = nil, time.Time{}
		if passing(err) {
			p.Again = Grace
		}
		return err
	}
	if doubt := f.halfSaved(text, err != nil); doubt != nil {
		if f.doubted.IsZero() {
			f.doubted = p.Now
		}
		if p.Now.Sub(f.doubted) < Grace {
			f.info, p.Again = nil, Grace
			return doubt
		}
	} else {
		f.doubted = time.Time{}
	}
	if sum := xxhash.Sum64(text); sum != f.sum {
		f.sum, f.invalid, p.Changed = sum, f.accept(text), true
	}
	return f.invalid
}

// passing reports whether an error may clear with no change to the file, and
// so with no event to prompt another look.
func passing(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno == syscall.EMFILE || errno == syscall.ENFILE || errno == syscall.EIO || errno == syscall.ENOMEM ||
		errno == syscall.ESTALE || errno == syscall.EAGAIN
}

// accept makes text the last good one, if it parses.
func (f *File[T]) accept(text []byte) (err error) {
	var value T
	filled := len(bytes.TrimSpace(text)) > 0
	if filled {
		if value, err = f.Parse(text); err != nil {
			return err
		}
	}
	f.value, f.filled, f.doubted = value, filled, time.Time{}
	if !f.Large {
		f.text = text
	}
	return nil
}

// untouched reports whether the file is surely as it was at the last call.
func (f *File[T]) untouched(now time.Time) bool {
	last := f.info
	info, err := os.Stat(f.Path)
	if err != nil || now.Sub(info.ModTime()).Abs() < clockGrain {
		f.info = nil
		return false
	}
	f.info = info
	return last != nil && os.SameFile(last, info) && last.Size() == info.Size() && last.ModTime().Equal(info.ModTime())
}

// halfSaved says why text may be a save in progress. Such a text often parses:
// `context_length: 10` is the start of a good line.
func (f *File[T]) halfSaved(text []byte, missing bool) error {
	switch {
	case !f.filled || f.Switch:
		return nil
	case missing:
		return errors.New("the file has just vanished")
	case len(bytes.TrimSpace(text)) == 0:
		return errors.New("the file has just been emptied")
	}
	last := text[bytes.LastIndexByte(text, '\n')+1:]
	if len(last) == 0 || !bytes.HasSuffix(f.text, []byte{'\n'}) {
		return nil
	}
	var doubt error
	for line := range bytes.Lines(f.text) {
		if rest, ok := bytes.CutPrefix(line, last); ok {
			if len(bytes.TrimSpace(rest)) == 0 {
				return nil
			}
			doubt = &yamldoc.Error{Line: bytes.Count(text, []byte{'\n'}) + 1, Cause: "the file stops in the middle of a line"}
		}
	}
	return doubt
}

// YAML returns a File for a YAML document.
func YAML(path string) *File[*yamldoc.Doc] {
	return &File[*yamldoc.Doc]{Path: path, Limit: yamldoc.MaxBytes, Parse: func(text []byte) (*yamldoc.Doc, error) {
		return yamldoc.Parse(path, text)
	}}
}
