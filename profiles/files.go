package profiles

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ctxd-project/ctxd/resolver"
)

// OpenRegular opens a file for reading. It refuses a FIFO or a device without
// waiting for it: a read from one might never return.
func OpenRegular(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "open", Path: path, Err: errors.New("not a regular file")}
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// ReadFile returns the bytes of a regular file that holds at most limit.
func ReadFile(path string, limit int64) ([]byte, error) {
	f, err := OpenRegular(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if int64(len(data)) > limit {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fmt.Errorf("larger than the limit of %d bytes", limit)}
	}
	return data, err
}

// ReadText is [ReadFile] for text: it returns UTF-8 with no byte-order mark.
func ReadText(path string, limit int64) ([]byte, error) {
	data, err := ReadFile(path, limit)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// FileNote says that a file could not be used. The line is 0 if unknown. The
// cause is shown to the user, so it must not quote the file.
func FileNote(path string, line int, cause error) resolver.Note {
	if pathErr, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = pathErr.Err
	}
	return resolver.Note{
		Code:    "config_error",
		Message: fmt.Sprintf("%s: %v; the last good values stay in use", resolver.Origin{File: path, Line: line}, cause),
	}
}
