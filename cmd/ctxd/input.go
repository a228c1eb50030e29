package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readInput returns the text of the file at path, or of standard input if path
// is empty or "-". A pipe is as good as a file.
func (a *app) readInput(path string, limit int) ([]byte, error) {
	in := a.in
	if path == "-" {
		path = ""
	}
	if path != "" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	} else if file, ok := in.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return nil, errors.New("nothing is piped in; see --help for examples")
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	if len(text) > limit {
		return nil, fmt.Errorf("%s is larger than %s", cmp.Or(path, "the input"), humanize.IBytes(uint64(limit)))
	}
	return text, err
}
