package ipc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"sync"
	"time"
)

// A Call is one JSON-RPC request. It points into the line it came in, so it
// and any [Raw] decoded from it are valid only until the handler returns,
// unless [Call.Keepable].
type Call struct {
	Method string
	params Raw
	conn   *conn
}

// Keepable reports whether the call's line has memory of its own, which the
// handler may go on using. Every line but a short one does.
func (c *Call) Keepable() bool { return len(c.params) > bufferSize }

// Size is the length of the call's params in bytes.
func (c *Call) Size() int { return len(c.params) }

// Scratch returns an empty buffer to build a result in, which spares the
// collector. It is valid until the handler returns its result.
func (c *Call) Scratch() []byte {
	if c.conn.scratch == nil {
		c.conn.scratch = make([]byte, 0, 4*bufferSize)
	}
	return c.conn.scratch
}

// Notify sends a notification ahead of the call's result.
func (c *Call) Notify(method string, params any) error {
	encoded, err := json.Marshal(params)
	if err != nil {
		return err
	}
	return c.conn.write(notification(method, encoded))
}

func notification(method string, params []byte) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","method":%q,"params":%s}`+"\n", method, params)
}

// conn is one client. Only its own goroutines ever wait for it.
type conn struct {
	server *Server
	socket *net.UnixConn

	// Owned by the goroutine that runs serve.
	call    Call
	reply   []byte
	scratch []byte
	stream  *Stream

	writing sync.Mutex // keeps replies and notifications whole
}

func (c *conn) serve(ctx context.Context) {
	lines := newLineReader(c.socket, &c.server.budget)
	defer lines.done()
	defer c.endStream()
	for ctx.Err() == nil {
		line, err := lines.next()
		c.reply = c.reply[:0]
		if refusal, ok := errors.AsType[*Error](err); ok {
			c.appendError("null", refusal)
		} else if err == nil {
			c.answer(ctx, trim(line))
		} else {
			if errors.Is(err, io.EOF) {
				c.outlastInput(ctx)
			}
			return
		}
		c.call = Call{}
		lines.done()
		if (err != nil || len(line) > ordinaryLine) && c.server.AfterLarge != nil {
			c.server.AfterLarge()
		}
		if c.flush() != nil {
			return
		}
		c.startStream()
	}
}

// trim drops what editors and shells put around a line. Trailing spaces stay:
// in a plain request they are part of a value.
func trim(line []byte) []byte {
	return bytes.TrimRight(bytes.TrimLeft(line, "\uFEFF \t\r"), "\r\n")
}

// answer puts the reply to one line in c.reply.
func (c *conn) answer(ctx context.Context, line []byte) {
	if len(line) == 0 {
		return
	}
	if isPlain(line) {
		c.answerPlain(ctx, line)
		return
	}
	req, refusal := parseRequest(line)
	var result []byte
	if refusal == nil {
		c.call = Call{Method: req.method, params: req.params, conn: c}
		refusal = c.guard(func() (err error) {
			result, err = c.server.Handler.Call(ctx, &c.call)
			return err
		})
	}
	switch {
	case req.id == "": // a notification is never answered
	case refusal != nil:
		c.appendError(req.id, refusal)
	default:
		c.appendReply(req.id, "result", result)
	}
}

func (c *conn) answerPlain(ctx context.Context, request []byte) {
	var level, line string
	req, refusal := parsePlain(request)
	if refusal == nil {
		refusal = c.guard(func() (err error) {
			level, line, err = c.server.Handler.Line(ctx, req)
			return err
		})
	}
	if refusal != nil {
		level, line = "error", Printable(refusal.Message)
	}
	c.reply = append(append(append(append(c.reply, level...), '\t'), line...), '\n')
}

// guard runs a handler so that a bug in it costs one request, not the daemon.
func (c *conn) guard(handle func() error) (refusal *Error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.server.Log.Error("request panicked", "cause", cause, "stack", string(debug.Stack()))
			refusal = Errorf(CodeInternal, "internal error; the daemon's log has the details")
		}
	}()
	if err := handle(); err != nil {
		return asError(err)
	}
	return nil
}

func (c *conn) appendReply(id, member string, value []byte) {
	c.reply = append(append(c.reply, `{"jsonrpc":"2.0","id":`...), id...)
	c.reply = append(append(append(c.reply, `,"`...), member...), `":`...)
	c.reply = append(append(c.reply, value...), "}\n"...)
}

func (c *conn) appendError(id string, e *Error) {
	encoded, _ := json.Marshal(e) // strings and numbers always encode
	c.appendReply(id, "error", encoded)
}

// refuse turns a client away before reading from it.
func (c *conn) refuse(e *Error) {
	c.appendError("null", e)
	_ = c.flush() // the connection is closed either way
}

// flush sends c.reply. A long one is held to the same budget and time as a
// long request, so clients that never read cannot pile them up.
func (c *conn) flush() error {
	size := len(c.reply)
	if size == 0 {
		return nil
	}
	if size <= 4*bufferSize {
		return c.write(c.reply)
	}
	reply := c.reply
	c.reply = nil
	if !c.server.budget.grow(size, size) {
		c.refuse(errBusy)
		return errBusy
	}
	defer c.server.budget.release(size)
	defer time.AfterFunc(longLineTimeout, func() { c.socket.Close() }).Stop()
	return c.write(reply)
}

func (c *conn) write(data []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.socket.Write(data)
	return err
}
