package ipc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"

	"github.com/ctxd-project/ctxd/ipc/sock"
)

type noDeadline struct{ io.Reader }

func (noDeadline) SetReadDeadline(time.Time) error { return nil }

func TestLinesSurviveAnyChunking(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want []string
		for _, length := range rapid.SliceOfN(rapid.IntRange(0, 5*bufferSize), 0, 6).Draw(t, "lengths") {
			want = append(want, strings.Repeat(string(rune('a'+len(want))), length)+"\n")
		}
		var b budget
		lines := newLineReader(noDeadline{iotest.HalfReader(strings.NewReader(strings.Join(want, "")))}, &b)
		for _, line := range want {
			if got, err := lines.next(); err != nil || string(got) != line {
				t.Fatalf("got %d bytes and %v, want %d bytes", len(got), err, len(line))
			}
			lines.done()
		}
		if _, err := lines.next(); !errors.Is(err, io.EOF) || b.held.Load() != 0 {
			t.Fatalf("at the end: %v, with %d bytes held", err, b.held.Load())
		}
	})
}

func TestLineThatStallsIsRefusedAndTheNextIsRead(t *testing.T) {
	var b budget
	lines := newLineReader(noDeadline{io.MultiReader(
		strings.NewReader(strings.Repeat("x", 2*bufferSize)), &timesOutOnce{}, strings.NewReader("the rest\nnext\n"),
	)}, &b)
	if _, err := lines.next(); !errors.Is(err, errTooSlow) || b.held.Load() != 0 {
		t.Fatalf("%v, with %d bytes held", err, b.held.Load())
	}
	if line, err := lines.next(); err != nil || string(line) != "next\n" {
		t.Fatalf("%q, %v", line, err)
	}
}

type timesOutOnce struct{ done bool }

func (r *timesOutOnce) Read([]byte) (int, error) {
	if r.done {
		return 0, io.EOF
	}
	r.done = true
	return 0, os.ErrDeadlineExceeded
}

func TestHugeLinesCannotShutOutOrdinaryOnes(t *testing.T) {
	var b budget
	b.held.Store(sharedBudget - reserve)
	ordinary := strings.Repeat("x", ordinaryLine/2) + "\n"
	lines := newLineReader(noDeadline{strings.NewReader(strings.Repeat("x", 2*ordinaryLine) + "\n" + ordinary)}, &b)
	if _, err := lines.next(); !errors.Is(err, errBusy) {
		t.Fatalf("a huge line got %v", err)
	}
	if line, err := lines.next(); err != nil || string(line) != ordinary {
		t.Fatalf("the next line: %d bytes, %v", len(line), err)
	}
}

func TestPlainFieldsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("\\\t\n tn=é")))
		cwd, format := text.Draw(t, "cwd"), text.Draw(t, "format")
		line := sock.AppendField(sock.AppendField([]byte(sock.Verb), "cwd", cwd), "format", format)
		req, err := parsePlain(trim(append(line, '\n')))
		if err != nil || req.Cwd != cwd || req.Format != format || bytes.Contains(line, []byte("\n")) {
			t.Fatalf("%q read as %+v, %v", line, req, err)
		}
	})
}

// decoder is a handler that only decodes.
type decoder struct{}

func (decoder) Call(_ context.Context, call *Call) ([]byte, error) {
	return []byte("{}"), errors.Join(call.Decode(new(MessagesParams)), call.Decode(new(ErrorParams)), call.Decode(new(Query)))
}

func (decoder) Line(context.Context, LineRequest) (string, string, error) { return "ok", "ctx", nil }

func FuzzFraming(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"status","params":{"cwd":"/"}}` + "\n")
	f.Add(`{"id":"\n","method":"m","params":{"messages":[{},[]],"body":{"a":1},"at":1e9}}`)
	f.Add("line\tcwd=/a\\tb\tenv.A=1\tfresh_ms=x\n[1]\n\ufeff{\"id\":{}}\r\n")
	f.Fuzz(func(t *testing.T, input string) {
		c := &conn{server: &Server{Handler: decoder{}}} // with no logger, a panic is not swallowed
		lines := newLineReader(noDeadline{strings.NewReader(input)}, &c.server.budget)
		for line, err := lines.next(); err == nil; line, err = lines.next() {
			c.reply = nil
			c.answer(t.Context(), trim(line))
			if len(c.reply) == 0 {
				continue
			}
			if bytes.IndexByte(c.reply, '\n') != len(c.reply)-1 || !isPlain(trim(line)) && !json.Valid(c.reply) {
				t.Fatalf("%q was answered with %q", line, c.reply)
			}
		}
	})
}
