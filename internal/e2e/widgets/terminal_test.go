package widgets

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/ctxd-project/ctxd/internal/rig"
)

// A terminal is a tmux server with one pane, whose screen a test can read.
type terminal struct {
	*rig.Rig
	socket string
}

func newTerminal(r *rig.Rig, command ...string) *terminal {
	r.T.Helper()
	rig.Tool(r.T, "tmux")
	rig.Tool(r.T, command[0])
	term := &terminal{r, r.Path("terminal.sock")}
	// Through env, because tmux gives a lone word to a shell.
	term.tmux(append([]string{"-f", os.DevNull, "new-session", "-d", "-x", "240", "-y", "40", "env", "-u", "TMUX"}, command...)...)
	r.T.Cleanup(term.close)
	return term
}

// close ends the server and what runs in it, unless they have ended already.
// It comes before the rig's own clean-up, so no widget restarts the daemon.
func (term *terminal) close() { term.Run(term.Command("tmux", "-S", term.socket, "kill-server")) }

func (term *terminal) tmux(args ...string) string {
	term.T.Helper()
	result := term.Run(term.Command("tmux", append([]string{"-u", "-S", term.socket}, args...)...))
	if result.Code != 0 {
		term.T.Fatalf("tmux %s: %s", strings.Join(args, " "), result.Stderr)
	}
	return result.Stdout
}

// press sends keys by their tmux names.
func (term *terminal) press(keys ...string) { term.tmux(append([]string{"send-keys"}, keys...)...) }

// enter types a line.
func (term *terminal) enter(line string) { term.press("-l", line+"\r") }

func (term *terminal) text() string { return term.tmux("capture-pane", "-p", "-J") }

// colour returns the escape codes that come just before the last copy of text.
func (term *terminal) colour(text string) string {
	pattern := regexp.MustCompile(`((?:\x1b\[[0-9;:]*m)*)` + regexp.QuoteMeta(text))
	matches := pattern.FindAllStringSubmatch(term.tmux("capture-pane", "-p", "-e"), -1)
	if matches == nil {
		return ""
	}
	return matches[len(matches)-1][1]
}

// await waits until the screen holds every one of the parts.
func (term *terminal) await(parts ...string) {
	term.T.Helper()
	rig.Eventually(term.T, func() error { return lacks(term.text(), parts...) })
}

func lacks(screen string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(screen, part) {
			return fmt.Errorf("no %q in:\n%s", part, strings.TrimSpace(screen))
		}
	}
	return nil
}
