package widgets

import (
	"strings"
	"testing"
)

// A statusBar is a second tmux, running inside the terminal.
type statusBar struct{ *terminal }

func (s statusBar) shown() string { return s.text() }
func (s statusBar) visitProject() { s.enter("cd project") }

func TestTmuxScenario(t *testing.T) {
	t.Parallel()
	r := newUser(t)
	const length = "set -g status-right-length 200\n"
	config := r.Write(".tmux.conf", "set -g status-right mine\n"+length+"set -g status-interval 1\n# saved on Windows\r\n")
	r.OK("install", "tmux")
	inner := &terminal{r, r.Path("inner.sock")}
	bar := statusBar{newTerminal(r, "tmux", "-u", "-S", inner.socket, "new-session", "sh")}
	t.Cleanup(inner.close)
	playScenario(r, bar)

	// The file is read again as it is, and then without a length of its own.
	before := inner.tmux("show-options", "-g")
	for _, text := range []string{r.Read(config), strings.Replace(r.Read(config), length, "", 1)} {
		inner.tmux("source-file", r.Write(config, text))
		if after := inner.tmux("show-options", "-g"); after != before {
			t.Errorf("a reload changed the options from:\n%s\nto:\n%s", before, after)
		}
	}
	bar.await(" mine")
}
