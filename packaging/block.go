package packaging

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ctxd-project/ctxd/packaging/safefile"
)

const (
	blockStart = ">>> ctxd >>>"
	blockEnd   = "<<< ctxd <<<"

	bom = "\ufeff"
)

var errNotUTF8 = errors.New("not UTF-8 text (UTF-16?), so it was left alone")

// A dialect is what a block must respect in one kind of file.
type dialect struct {
	comment string // what starts a comment
	crlf    bool   // the host reads CRLF as a line ending, so a block may follow the file in that
}

var (
	shellDialect = dialect{comment: "#"} // tmux's too
	tomlDialect  = dialect{comment: "#", crlf: true}
	lispDialect  = dialect{comment: ";;", crlf: true}
)

// addBlock keeps body between two marker comments in a file of the user's.
// A new block goes at the end; an existing one is updated where it stands.
func (in *Installer) addBlock(path string, d dialect, body string) error {
	return in.editOrAdvise(path, body, func(old []byte) ([]byte, error) { return d.with(old, body) })
}

// editOrAdvise leaves body to the user when the file is read-only, as under Nix.
func (in *Installer) editOrAdvise(path, body string, change func([]byte) ([]byte, error)) error {
	err := in.Edit(path, change)
	if errors.Is(err, safefile.ErrReadOnly) {
		in.Advise("To do it yourself, add this to %s or to what generates it:\n\n%s\n", path, strings.TrimSpace(body))
	}
	return err
}

// removeBlocks undoes addBlock, and removes a file that addBlock created. It
// takes every file that a host may read, since the one it prefers can change.
func (in *Installer) removeBlocks(d dialect, paths ...string) error {
	for _, path := range paths {
		if err := in.Edit(path, d.without); err != nil {
			return err
		}
	}
	return nil
}

func (d dialect) with(text []byte, body string) ([]byte, error) {
	start, end, err := d.find(text)
	if err != nil {
		return nil, err
	}
	eol := []byte("\n")
	if d.crlf {
		eol = lineEnding(text)
	}
	lines := fmt.Sprintf("%s %s\n%s\n%s %s\n", d.comment, blockStart, strings.TrimRight(body, "\n"), d.comment, blockEnd)
	block := bytes.ReplaceAll([]byte(lines), []byte("\n"), eol)
	switch {
	case start >= 0:
		return slices.Concat(text[:start], block, text[end:]), nil
	case text == nil:
		return block, nil
	}
	// Exactly one line ending goes before the block, whether it ends the last
	// line or makes a blank one, so that removal restores every byte.
	return slices.Concat(text, eol, block), nil
}

func (d dialect) without(text []byte) ([]byte, error) {
	start, end, err := d.find(text)
	if err != nil || start < 0 {
		return text, err
	}
	if start == 0 && end == len(text) {
		return nil, nil
	}
	eol := lineEnding(text[start:end])
	before, after := text[:start], text[end:]
	if trimmed := bytes.TrimSuffix(before, eol); len(after) == 0 || bytes.HasSuffix(trimmed, eol) {
		before = trimmed
	}
	return append(bytes.Clone(before), after...), nil
}

// find returns the span of the marked lines, or -1 when there are none.
func (d dialect) find(text []byte) (start, end int, err error) {
	if bytes.IndexByte(text, 0) >= 0 {
		return 0, 0, errNotUTF8
	}
	start, end = -1, -1
	body := bytes.TrimPrefix(text, []byte(bom))
	offset, number := len(text)-len(body), 0
	for line := range bytes.Lines(body) {
		number++
		rest, isComment := bytes.CutPrefix(bytes.TrimSpace(line), []byte(d.comment))
		switch marker := string(bytes.TrimSpace(rest)); {
		case !isComment:
		case marker == blockStart && start < 0:
			start = offset
		case marker == blockEnd && start >= 0 && end < 0:
			end = offset + len(line)
		case marker == blockStart, marker == blockEnd:
			return 0, 0, fmt.Errorf("line %d: stray %q; remove it and try again", number, marker)
		}
		offset += len(line)
	}
	if start >= 0 && end < 0 {
		return 0, 0, fmt.Errorf("%q has no %q after it; restore or remove the marker and try again", blockStart, blockEnd)
	}
	return start, end, nil
}

// lineEnding returns the ending of text's last complete line.
func lineEnding(text []byte) []byte {
	if i := bytes.LastIndexByte(text, '\n'); i > 0 && text[i-1] == '\r' {
		return []byte("\r\n")
	}
	return []byte("\n")
}
