package packaging

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	blockStart = ">>> ctxd >>>"
	blockEnd   = "<<< ctxd <<<"
)

var errNotUTF8 = errors.New("not UTF-8 text (UTF-16?), so it was left alone")

// AddBlock keeps body between two marker comments in a file of the user's.
// A new block goes at the end; an existing one is updated where it stands.
// comment is what starts a comment in that file, such as "#".
func (in *Installer) AddBlock(path, comment, body string) error {
	return in.Edit(path, func(old []byte) ([]byte, error) { return withBlock(old, comment, body) })
}

// RemoveBlock undoes AddBlock, and removes a file that AddBlock created.
func (in *Installer) RemoveBlock(path, comment string) error {
	return in.Edit(path, func(old []byte) ([]byte, error) { return withoutBlock(old, comment) })
}

func withBlock(text []byte, comment, body string) ([]byte, error) {
	start, end, err := findBlock(text, comment)
	if err != nil {
		return nil, err
	}
	eol := lineEnding(text)
	lines := fmt.Sprintf("%s %s\n%s\n%s %s\n", comment, blockStart, strings.TrimRight(body, "\n"), comment, blockEnd)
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

func withoutBlock(text []byte, comment string) ([]byte, error) {
	start, end, err := findBlock(text, comment)
	if err != nil || start < 0 {
		return text, err
	}
	if start == 0 && end == len(text) {
		return nil, nil
	}
	eol := lineEnding(text)
	before, after := text[:start], text[end:]
	if trimmed := bytes.TrimSuffix(before, eol); len(after) == 0 || bytes.HasSuffix(trimmed, eol) {
		before = trimmed
	}
	return append(bytes.Clone(before), after...), nil
}

// findBlock returns the span of the marked lines, or -1 when there are none.
func findBlock(text []byte, comment string) (start, end int, err error) {
	if bytes.IndexByte(text, 0) >= 0 {
		return 0, 0, errNotUTF8
	}
	start, end = -1, -1
	offset, number := 0, 0
	for line := range bytes.Lines(text) {
		number++
		rest, isComment := bytes.CutPrefix(bytes.TrimSpace(line), []byte(comment))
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
