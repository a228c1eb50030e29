package rig

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/ipc"
)

// A Wire is a bare connection, for what the Go client would never send.
type Wire struct {
	*net.UnixConn
	t     testing.TB
	lines *bufio.Reader
}

// Connect opens a wire to any socket, until the test ends.
func Connect(t testing.TB, path string) *Wire {
	t.Helper()
	var conn *net.UnixConn
	Eventually(t, func() (err error) {
		conn, err = net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: path})
		return err
	})
	t.Cleanup(func() { conn.Close() })
	return &Wire{conn, t, bufio.NewReaderSize(conn, 64<<10)}
}

// Send writes text as it is.
func (w *Wire) Send(text string) {
	w.t.Helper()
	_, err := w.Write([]byte(text))
	Must(w.t, err)
}

// Receive reads one line, without its newline.
func (w *Wire) Receive() string {
	w.t.Helper()
	Must(w.t, w.SetReadDeadline(time.Now().Add(Patience)))
	line, err := w.lines.ReadString('\n')
	Must(w.t, err)
	return strings.TrimSuffix(line, "\n")
}

// Ask sends one line and reads one.
func (w *Wire) Ask(line string) string {
	w.t.Helper()
	w.Send(line + "\n")
	return w.Receive()
}

// RoundTrip is Ask at the least cost, for timing. The request ends in a newline.
func (w *Wire) RoundTrip(request []byte) (reply []byte, err error) {
	if _, err := w.Write(request); err != nil {
		return nil, err
	}
	return w.lines.ReadSlice('\n')
}

// Request writes a JSON-RPC request as one line, without its newline.
func Request(method string, params any) string {
	encoded, err := json.Marshal(params)
	if err != nil {
		panic(err)
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, encoded)
}

// Usage is a report of an OpenAI-style usage object.
func Usage(session string, prompt, completion int) ipc.UsageParams {
	return ipc.UsageParams{Session: session, Usage: fmt.Appendf(nil, `{"prompt_tokens":%d,"completion_tokens":%d}`, prompt, completion)}
}

// Message is a chat message of plain text.
func Message(role, text string) ipc.Raw {
	encoded, _ := json.Marshal(map[string]string{"role": role, "content": text}) // strings always encode
	return encoded
}

// Appending is a report of new messages.
func Appending(session string, messages ...ipc.Raw) ipc.MessagesParams {
	return ipc.MessagesParams{Session: session, Messages: messages}
}

// Words returns text of n words, each of which is one token.
func Words(n int) string { return strings.Repeat(" word", n) }
