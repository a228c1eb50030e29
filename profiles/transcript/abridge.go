package transcript

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

const (
	// longString is how much of a string is kept: enough to sample its text, or
	// to find an image's size in its header.
	longString = 32 << 10
	// shortString replaces longString once the result is half of maxLine.
	shortString = 512
	// longestEscape is the length of \uXXXX.
	longestEscape = 6
)

// A cut is text that abridge left out.
type cut struct {
	at    int // where in the result
	bytes int64
}

// abridge copies a JSON value of any size in bounded memory. It shortens long
// strings and, once the copy is large, arrays. Members of objects all stay,
// because those that identify a row may follow its bulk. It returns nil if that
// is not enough.
func abridge(r io.Reader) ([]byte, []cut) {
	a := abridger{in: bufio.NewReaderSize(r, 64<<10)}
	for len(a.out) < 2*maxLine && len(a.open) < maxLine {
		text, err := a.in.ReadSlice('"')
		for _, c := range text {
			a.punctuate(c)
		}
		if err == nil {
			err = a.copyString()
		}
		if errors.Is(err, io.EOF) {
			return a.out, a.cuts
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			break
		}
	}
	return nil, nil
}

type abridger struct {
	in   *bufio.Reader
	out  []byte
	cuts []cut
	open []byte // the brackets not yet closed
	// eliding is the depth of the array whose rest is being left out, or 0.
	eliding int
}

// punctuate takes one byte from outside the strings.
func (a *abridger) punctuate(c byte) {
	depth := len(a.open)
	switch {
	case c == '{', c == '[':
		a.open = append(a.open, c)
	case depth == 0:
	case c == '}', c == ']':
		a.open = a.open[:depth-1]
		if a.eliding == depth {
			a.eliding = 0
		}
	case c == ',' && a.eliding == 0 && a.open[depth-1] == '[' && len(a.out) > maxLine:
		a.eliding = depth
	}
	if a.eliding == 0 {
		a.out = append(a.out, c)
	}
}

// copyString takes the rest of a string whose opening quote has been read.
func (a *abridger) copyString() error {
	room := longString
	if a.eliding > 0 {
		room = 0
	} else if len(a.out) > maxLine/2 {
		room = shortString
	}
	start, dropped, escaped := len(a.out), int64(0), false
	for closed := false; !closed; {
		text, err := a.in.ReadSlice('"')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		if closed = err == nil && !endsInEscape(text[:len(text)-1], escaped); closed {
			text = text[:len(text)-1]
		}
		escaped = endsInEscape(text, escaped)
		kept := min(len(text), room)
		a.out = append(a.out, text[:kept]...)
		room, dropped = room-kept, dropped+int64(len(text)-kept)
	}
	if dropped > 0 && !isInlineFile(a.out[:start], a.out[start:]) {
		a.out = a.out[:start+len(withoutLastEscape(a.out[start:]))]
		a.record(dropped)
	}
	if a.eliding == 0 {
		a.out = append(a.out, '"')
	}
	return nil
}

func (a *abridger) record(dropped int64) {
	if n := len(a.cuts); n == 0 || a.cuts[n-1].at != len(a.out) {
		a.cuts = append(a.cuts, cut{at: len(a.out)})
	}
	a.cuts[len(a.cuts)-1].bytes += dropped
}

// endsInEscape reports whether the byte after text is escaped, given whether
// its first byte is.
func endsInEscape(text []byte, escaped bool) bool {
	backslashes := len(text) - len(bytes.TrimRight(text, `\`))
	if backslashes == len(text) && escaped {
		backslashes++
	}
	return backslashes%2 == 1
}

// withoutLastEscape drops an escape sequence that a cut may have split.
func withoutLastEscape(text []byte) []byte {
	if i := bytes.LastIndexByte(text, '\\'); i >= 0 && i >= len(text)-longestEscape {
		return bytes.TrimRight(text[:i], `\`)
	}
	return text
}

// isInlineFile reports whether a string, which comes after the given JSON, is
// the base64 of an image or document. Its length says nothing of its tokens.
func isInlineFile(before, text []byte) bool {
	key := bytes.TrimRight(before, `": `)
	return (bytes.HasSuffix(key, []byte(`"data`)) || bytes.HasPrefix(text, []byte("data:"))) &&
		len(text) > 0 && !bytes.ContainsAny(text, ` \`)
}
