package transcript

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"

	"github.com/tidwall/gjson"

	"github.com/ctxd-project/ctxd/profiles"
)

const (
	// chunkBytes is the first read backwards. It covers a usual turn.
	chunkBytes, maxChunkBytes = 16 << 10, 256 << 10
	// maxLine is the longest line that is held whole. Longer ones are abridged.
	// Pricing a line takes several copies of it, so this sets the peak of memory.
	maxLine = 512 << 10
)

// lines reads an open file through one buffer of bounded size.
type lines struct {
	file *os.File
	buf  []byte
	at   int64 // the offset of buf
	err  error // the first failure; reads give nothing after it

	// The last abridged line, since one is often parsed and then priced.
	long    line
	longEnd int64
}

// A line is one JSON object, or the zero value for anything else.
type line struct {
	json gjson.Result
	cuts []cut
}

// read returns the bytes between two offsets, valid until the next call.
func (l *lines) read(from, to int64) []byte {
	if l.err != nil || from == to {
		return nil
	}
	if from < l.at || to > l.at+int64(len(l.buf)) {
		if int64(cap(l.buf)) < to-from {
			l.buf = make([]byte, to-from)
		}
		l.buf, l.at = l.buf[:to-from], from
		if _, l.err = l.file.ReadAt(l.buf, from); l.err != nil {
			return nil
		}
	}
	return l.buf[from-l.at : to-l.at]
}

// startOfLine returns the offset after the last newline between floor and end,
// or floor if there is none.
func (l *lines) startOfLine(floor, end int64) int64 {
	for size := int64(chunkBytes); end > floor && l.err == nil; size = min(4*size, maxChunkBytes) {
		from := max(floor, end-size)
		if from < l.at && l.at < end && end <= l.at+int64(len(l.buf)) {
			from = l.at // what is at hand comes first
		}
		if i := bytes.LastIndexByte(l.read(from, end), '\n'); i >= 0 {
			return from + int64(i) + 1
		}
		end = from
	}
	return floor
}

func (l *lines) line(start, end int64) line {
	if end-start <= maxLine {
		return line{json: parseObject(l.read(start, end))}
	}
	if l.longEnd != end {
		text, cuts := abridge(io.NewSectionReader(l.file, start, end-start))
		l.long, l.longEnd = line{parseObject(text), cuts}, end
	}
	return l.long
}

// parseObject checks the text first, because gjson would find fields in a torn
// line too. The standard check, unlike gjson's, bounds the depth.
func parseObject(text []byte) gjson.Result {
	text = bytes.TrimLeft(text, "\ufeff \t")
	if !bytes.HasPrefix(text, []byte("{")) || !json.Valid(text) {
		return gjson.Result{}
	}
	return gjson.ParseBytes(text)
}

// FirstRow returns the object on a file's first line, or the zero value if
// there is no whole one.
func FirstRow(path string) gjson.Result {
	file, err := profiles.OpenRegular(path)
	if err != nil {
		return gjson.Result{}
	}
	defer file.Close()
	text, err := bufio.NewReader(io.LimitReader(file, maxLine)).ReadBytes('\n')
	if err != nil {
		return gjson.Result{}
	}
	return parseObject(text)
}
