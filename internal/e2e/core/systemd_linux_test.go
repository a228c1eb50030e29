package core

import (
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/internal/rig"
)

// datagrams stands in for one of systemd's sockets. The function that it
// returns reads up to the next message that holds the given text.
func datagrams(t *testing.T, path string) (await func(text string) string) {
	conn, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Net: "unixgram", Name: path})
	rig.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	return func(text string) string {
		t.Helper()
		rig.Must(t, conn.SetReadDeadline(time.Now().Add(rig.Patience)))
		for buffer := make([]byte, 1<<16); ; {
			n, err := conn.Read(buffer)
			rig.Must(t, err)
			if message := string(buffer[:n]); strings.Contains(message, text) {
				return message
			}
		}
	}
}

func TestWatchdogIsFedOnlyWhileQueriesAreAnswered(t *testing.T) {
	t.Parallel()
	if !rig.Isolate(t) {
		return
	}
	// The journal's path is fixed, so this namespace gets a /run of its own.
	rig.Must(t, syscall.Mount("tmpfs", "/run", "tmpfs", 0, ""))
	rig.Must(t, os.MkdirAll("/run/systemd/journal", 0o700))
	journal, notified := datagrams(t, "/run/systemd/journal/socket"), datagrams(t, "/run/notify")
	r := rig.New(t)
	r.Setenv("NOTIFY_SOCKET", "/run/notify")
	r.Setenv("WATCHDOG_USEC", "900000")
	d := r.StartCommand(r.Command("sh", "-c", `JOURNAL_STREAM=$(stat -Lc %d:%i /proc/$$/fd/2) exec ctxd serve`))

	rig.Contains(t, journal("msg=serving"), "PRIORITY=6", "SYSLOG_IDENTIFIER=ctxd")
	rig.Contains(t, notified("READY=1"), "STATUS=Serving")
	notified("WATCHDOG=1")
	rig.Must(t, os.Rename(r.Write("in-the-way", ""), r.Socket))
	rig.Contains(t, journal("not feeding the watchdog"), "PRIORITY=4")
	rig.Must(t, os.Remove(r.Socket))
	r.AwaitLine("ctx 1M", "--model", "claude-opus-5")
	d.Signal(syscall.SIGTERM)
	notified("STOPPING=1")
}
