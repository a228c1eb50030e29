// Package standin runs a stand-in for Hermes: a Python process that writes a
// home's state.db and calls its plugins the way Hermes does. It shares no code
// with the reader, so Python's own SQLite and JSON are the judge.
package standin

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
)

// Hermes is a running stand-in. It ends with the test.
type Hermes struct {
	t       testing.TB
	cmd     *exec.Cmd
	input   io.WriteCloser
	replies *bufio.Reader
}

// Start runs the stand-in on a home, in the given environment.
func Start(t testing.TB, home string, env ...string) *Hermes {
	t.Helper()
	python, err := exec.LookPath("python3")
	if err != nil {
		rig.Unavailable(t, "needs python3")
	}
	cmd := exec.Command(python, "-S", filepath.Join(rig.Root(), "internal", "e2e", "hermes", "standin", "standin.py"), home)
	cmd.Env, cmd.Stderr = append([]string{"PATH=" + os.Getenv("PATH")}, env...), os.Stderr
	input, err := cmd.StdinPipe()
	rig.Must(t, err)
	output, err := cmd.StdoutPipe()
	rig.Must(t, err)
	rig.Must(t, cmd.Start())
	h := &Hermes{t, cmd, input, bufio.NewReader(output)}
	t.Cleanup(h.Kill)
	return h
}

// Do runs Python statements that call the functions of standin.py, and returns
// once they have finished.
func (h *Hermes) Do(script string) {
	h.t.Helper()
	fmt.Fprintln(h.input, strconv.Quote(script))
	reply, err := h.replies.ReadString('\n')
	if reply = strings.TrimSpace(reply); reply != "ok" {
		h.t.Fatalf("%s\nfailed: %s (%v)", script, reply, err)
	}
}

// Exit ends the stand-in in good order.
func (h *Hermes) Exit() {
	h.t.Helper()
	h.input.Close()
	rig.Must(h.t, h.cmd.Wait())
}

// Kill ends it as a crash would.
func (h *Hermes) Kill() {
	if h.cmd.ProcessState == nil {
		_ = h.cmd.Process.Kill()
		_ = h.cmd.Wait() // reports the signal
	}
}
