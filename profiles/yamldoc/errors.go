package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"sort"
	"strings"
)

// Error says why a file cannot be read.
type Error struct {
	Line  int // 0 when the fault is the whole file's
	Cause string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Cause
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Cause)
}

// explain turns the YAML library's error into one that points at the right
// line and is safe to show.
func explain(text []byte, err error) error {
	if ours := (*Error)(nil); errors.As(err, &ours) {
		return ours
	}
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasPrefix(cause, "line ") {
		_, cause, _ = strings.Cut(cause, ": ")
	}
	number, line := firstFaultyLine(text)
	indent := line[:len(line)-len(bytes.TrimLeft(line, " \t"))]
	switch {
	case bytes.ContainsRune(indent, '\t'):
		cause = "a tab is used to indent, and YAML allows only spaces"
	case bytes.IndexByte(line, 0) >= 0:
		cause = "the file holds NUL bytes; save it as UTF-8"
	case strings.HasPrefix(cause, "unknown anchor"):
		// The library quotes the name, which may be a password that starts with *.
		cause = "an alias names no anchor; quote a value that starts with *"
	case cause == "found unexpected end of stream":
		cause = "a quote is not closed"
	case cause == "did not find expected key":
		cause += "; check the indentation and the quotes"
	}
	return &Error{number, cause}
}

// firstFaultyLine finds the shortest run of lines that fails as the whole text
// does. The library's own number is that of the enclosing block, or one off.
func firstFaultyLine(text []byte) (number int, line []byte) {
	// The library words an error differently when its block starts on line 1.
	text = append([]byte{'\n'}, text...)
	_, whole := decode(text)
	ends := make([]int, 0, bytes.Count(text, []byte{'\n'})+1)
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	number = 1 + sort.Search(len(ends)-2, func(i int) bool {
		_, err := decode(text[:ends[i+1]])
		return err != nil && whole != nil && err.Error() == whole.Error()
	})
	return number, text[ends[number-1]:ends[number]]
}
