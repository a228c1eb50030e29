package ipc

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/ctxd-project/ctxd/ipc/sock"
)

// A Client is one connection to the daemon. It is not safe for concurrent use,
// and is of no more use once a context has ended one of its calls.
type Client struct {
	// OnNotification, if set, gets the notifications that arrive during a call.
	OnNotification func(method string, params json.RawMessage)

	conn   net.Conn
	lines  *bufio.Reader
	lastID int
}

// Dial connects to the socket at path, or at the usual place if path is empty.
// It does not start a daemon; [sock.Absent] tells when that would help.
func Dial(ctx context.Context, path string) (*Client, error) {
	if path == "" {
		path = sock.Path()
	}
	if err := sock.Check(path); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	return &Client{conn: conn, lines: bufio.NewReader(conn)}, nil
}

// Close ends the connection.
func (c *Client) Close() error { return c.conn.Close() }

// message is any line that the daemon sends.
type message struct {
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result Raw             `json:"result"`
	Error  *Error          `json:"error"`
}

// Call sends a request and decodes its result into result, which may be nil.
// The daemon's refusals are of type [*Error].
func (c *Client) Call(ctx context.Context, method string, params, result any) error {
	defer c.bind(ctx)()
	c.lastID++
	encoder := json.NewEncoder(c.conn)
	encoder.SetEscapeHTML(false) // the daemon measures messages by their bytes
	sendErr := encoder.Encode(map[string]any{
		"jsonrpc": "2.0", "id": c.lastID, "method": method, "params": params,
	})
	if _, broken := errors.AsType[*net.OpError](sendErr); sendErr != nil && !broken {
		return sendErr
	}
	// After a broken write, the reply may say why the daemon hung up.
	for {
		m, err := c.receive(ctx)
		switch {
		case err != nil:
			return err
		case m.Error != nil:
			return m.Error
		case m.Method != "":
			if c.OnNotification != nil {
				c.OnNotification(m.Method, m.Params)
			}
		case result == nil || m.Result == nil:
			return nil
		default:
			return json.Unmarshal(m.Result, result)
		}
	}
}

// Next waits for the next notification of a subscription and decodes its
// params into status.
func (c *Client) Next(ctx context.Context, status any) error {
	defer c.bind(ctx)()
	m, err := c.receive(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(m.Params, status)
}

// bind makes the end of ctx interrupt the connection, until stop is called.
func (c *Client) bind(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = c.conn.SetDeadline(time.Now()) })
}

// ErrHungUp means that the daemon closed the connection.
var ErrHungUp = errors.New("the daemon closed the connection")

func (c *Client) receive(ctx context.Context) (m message, err error) {
	line, err := c.lines.ReadBytes('\n')
	switch {
	case err == nil:
		err = json.Unmarshal(line, &m)
		return m, err
	case ctx.Err() != nil:
		return m, context.Cause(ctx)
	case errors.Is(err, io.EOF):
		return m, ErrHungUp
	}
	return m, fmt.Errorf("%w: %w", ErrHungUp, err)
}
