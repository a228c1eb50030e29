// Package transcript follows agents that append their conversations to JSON
// Lines files. An agent supplies a [Layout], which says where the files are,
// and a [Reader], which says what the rows mean; a [Follower] does the rest.
//
// A transcript is always read from its end backwards, and only as far as the
// last anchor. A reading therefore depends on the file's content alone, not on
// the pieces that it arrived in, and costs the same however long the file is.
package transcript

import (
	"bytes"
	"errors"
	"io/fs"
	"iter"
	"os"

	"github.com/tidwall/gjson"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/profiles"
)

const (
	// maxRows and maxDistance bound a walk that finds no anchor. Either is far
	// more than a window holds.
	maxRows     = 20_000
	maxDistance = 512 << 20
	// Once a pass has tokenized exactBudget bytes, it skims further rows.
	exactBudget = 128 << 10
	// seamBytes before the known end must be unchanged for a file to count as
	// appended to, and not rewritten.
	seamBytes = 256
	// bytesPerToken prices text cut from an overlong line if what is left of it
	// is no fair sample.
	bytesPerToken = 4
)

// A Log reads the complete lines of one file, newest first, in passes: Begin,
// any walks and prices, then End. It remembers only the rows that the last
// pass visited, and holds neither text nor a descriptor between passes.
type Log[R any] struct {
	Path  string
	Limit int64 // when positive, the lines past this offset do not count
	// Parse sums a line up, or returns false to skip it. The summary must not
	// point into the line.
	Parse func(line gjson.Result) (R, bool)

	info     fs.FileInfo
	end      int64 // just past the last newline
	searched int64 // no newline lies between end and this
	seam     []byte

	// Both are keyed by the offset that a search for the previous row began
	// at. A nil row means that there is none.
	known, visited map[int64]*Row[R]

	lines  lines
	budget int
}

// A Row is the summary of one line.
type Row[R any] struct {
	Data       R
	Start, end int64
	price      *anchor.Message
}

// Begin starts a pass. Unless it fails, the caller must call End.
func (l *Log[R]) Begin() error {
	file, err := profiles.OpenRegular(l.Path)
	if err != nil {
		return err
	}
	l.lines, l.budget = lines{file: file}, exactBudget
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	size := info.Size()
	if l.Limit > 0 {
		size = min(size, l.Limit)
	}
	if !l.continues(info, size) {
		l.known, l.visited = map[int64]*Row[R]{}, map[int64]*Row[R]{}
		l.end, l.searched = 0, 0
	}
	floor := max(l.searched, size-maxDistance)
	if start := l.lines.startOfLine(floor, size); start > floor {
		l.end = start
	}
	l.info, l.searched = info, size
	l.seam = append(l.seam[:0], l.lines.read(max(0, l.end-seamBytes), l.end)...)
	return nil
}

// continues reports whether the file is the known one, at most longer.
func (l *Log[R]) continues(info fs.FileInfo, size int64) bool {
	switch {
	case l.info == nil, !os.SameFile(l.info, info), size < l.searched:
		return false
	case info.Size() == l.info.Size() && !info.ModTime().Equal(l.info.ModTime()):
		return false
	}
	from := l.end - int64(len(l.seam))
	if size-from <= chunkBytes {
		l.lines.read(from, size) // one read serves the whole of a usual pass
	}
	return bytes.Equal(l.seam, l.lines.read(from, l.end))
}

// End finishes a pass. After an error its rows may have been incomplete.
func (l *Log[R]) End() error {
	l.known, l.visited = l.visited, l.known
	clear(l.visited)
	err := errors.Join(l.lines.err, l.lines.file.Close())
	if l.lines = (lines{}); err != nil {
		l.info = nil
	}
	return err
}

// Backward yields the rows from the newest to the oldest.
func (l *Log[R]) Backward() iter.Seq[*Row[R]] {
	return func(yield func(*Row[R]) bool) {
		at := l.end
		for range maxRows {
			row := l.before(at)
			l.visited[at] = row
			if row == nil || !yield(row) {
				return
			}
			at = row.Start
		}
	}
}

// before returns the last row that ends at or before an offset.
func (l *Log[R]) before(at int64) *Row[R] {
	for at > 0 && l.end-at < maxDistance && l.lines.err == nil {
		if row, ok := l.visited[at]; ok {
			return row
		}
		if row, ok := l.known[at]; ok {
			return row
		}
		start := l.lines.startOfLine(max(0, l.end-maxDistance), at-1)
		if data, ok := l.Parse(l.lines.line(start, at).json); ok {
			return &Row[R]{Data: data, Start: start, end: at}
		}
		at = start
	}
	return nil
}

// Price measures the value at a gjson path of a row. A row is measured once.
func (l *Log[R]) Price(row *Row[R], meter anchor.Meter, path string) anchor.Message {
	if row.price != nil {
		return *row.price
	}
	line := l.lines.line(row.Start, row.end)
	value := line.json.Get(path)
	measure := meter.Skim
	if l.budget > 0 {
		measure, l.budget = meter.Measure, l.budget-len(value.Raw)
	}
	price := measure([]byte(value.Raw))
	density := 1.0 / bytesPerToken
	if price.Fixed == 0 && len(value.Raw) >= longString {
		density = float64(price.Text) / float64(len(value.Raw))
	}
	for _, cut := range line.cuts {
		if value.Index <= cut.at && cut.at < value.Index+len(value.Raw) {
			price.Text += int(float64(cut.bytes) * density)
			price.Rough = true
		}
	}
	row.price = &price
	return price
}
