package ipc

import (
	"bufio"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"
)

const (
	// MaxLine bounds one line, without its newline.
	MaxLine = 64 << 20

	// bufferSize holds any query. Only longer lines draw on the budget.
	bufferSize = 4 << 10
	// sharedBudget bounds the long lines in memory at once, over all clients.
	sharedBudget = 160 << 20
	// Lines over ordinaryLine must leave the reserve alone, so that a flood of
	// huge ones cannot shut out everyday reports.
	ordinaryLine = 1 << 20
	reserve      = 32 << 20
	// longLineTimeout takes the budget back from a client that stalls or drips.
	longLineTimeout = 30 * time.Second
)

var (
	errTooLong = Errorf(CodeInvalidRequest, "the line is longer than %d MiB", MaxLine>>20)
	errTooSlow = Errorf(CodeInvalidRequest, "the line took longer than %v to arrive", longLineTimeout)
	errBusy    = Errorf(CodeBusy, "too many large lines at once; try again")
)

// budget counts the bytes of long lines that are in memory.
type budget struct{ held atomic.Int64 }

// grow takes n more bytes for a line that will then hold total.
func (b *budget) grow(n, total int) bool {
	limit := int64(sharedBudget)
	if total > ordinaryLine {
		limit -= reserve
	}
	if b.held.Add(int64(n)) > limit {
		b.release(n)
		return false
	}
	return true
}

func (b *budget) release(n int) { b.held.Add(-int64(n)) }

// deadlineReader is the reading half of a connection.
type deadlineReader interface {
	io.Reader
	SetReadDeadline(time.Time) error
}

// lineReader splits a connection into lines within the shared budget.
type lineReader struct {
	source   deadlineReader
	buffer   *bufio.Reader
	budget   *budget
	held     int  // taken from the budget for the current line
	skipping bool // the rest of a refused line is still to come
}

func newLineReader(source deadlineReader, b *budget) *lineReader {
	return &lineReader{source: source, buffer: bufio.NewReaderSize(source, bufferSize), budget: b}
}

// next returns a line, which is valid until the following call unless it is
// longer than bufferSize. An [*Error] refuses just this line, as soon as it
// is known to be too long or too slow; any other error ends the connection.
func (r *lineReader) next() ([]byte, error) {
	for r.skipping {
		_, err := r.buffer.ReadSlice('\n')
		if r.skipping = err != nil; r.skipping && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
	}
	line, err := r.buffer.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		line, err = r.long(line)
	}
	if errors.Is(err, io.EOF) && len(line) > 0 {
		return line, nil // a last line needs no newline
	}
	return line, err
}

func (r *lineReader) long(piece []byte) ([]byte, error) {
	_ = r.source.SetReadDeadline(time.Now().Add(longLineTimeout)) // a closed connection fails the read too
	defer func() { _ = r.source.SetReadDeadline(time.Time{}) }()

	var line []byte
	for err := bufio.ErrBufferFull; ; piece, err = r.buffer.ReadSlice('\n') {
		more := errors.Is(err, bufio.ErrBufferFull)
		var refusal *Error
		if errors.Is(err, os.ErrDeadlineExceeded) {
			more, refusal = true, errTooSlow
		} else {
			line, refusal = r.extend(line, piece)
		}
		if refusal != nil {
			r.skipping = more
			r.done()
			return nil, refusal
		}
		if !more {
			return line, err
		}
	}
}

func (r *lineReader) extend(line, piece []byte) ([]byte, *Error) {
	const longest = MaxLine + len("\n")
	need := len(line) + len(piece)
	if need > longest {
		return nil, errTooLong
	}
	if need > cap(line) {
		size := 2 * max(cap(line), bufferSize)
		if size >= MaxLine {
			size = longest
		}
		if !r.budget.grow(size-r.held, size) {
			return nil, errBusy
		}
		r.held = size
		line = append(make([]byte, 0, size), line...)
	}
	return append(line, piece...), nil
}

// done gives the current line's memory back to the budget.
func (r *lineReader) done() {
	if r.held > 0 {
		r.budget.release(r.held)
		r.held = 0
	}
}
