package widgets

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
)

// A shell draws the line anew at each prompt.
type shell struct {
	*terminal
	name string
}

func (s shell) shown() string {
	defer s.press("Enter")
	if s.name == "starship-bash" && os.Getuid() == 0 {
		// starship writes $ as \$, which bash draws as # for root.
		return strings.ReplaceAll(s.text(), strings.ReplaceAll(hostile, "$", "#"), hostile)
	}
	return s.text()
}

func (s shell) visitProject() { s.enter("cd project") }

// A promptHost is a shell whose user already has a prompt that shows the last status.
type promptHost struct {
	name, target string
	files        map[string]string
	command      []string
}

var (
	zshCommand  = []string{"zsh", "-d", "-i"}
	bashCommand = []string{"bash", "--noprofile", "-i"}
)

const (
	zshPrompt      = "PROMPT='mine:%?> ' RPROMPT='right'\n"
	starshipPrompt = "add_newline = false\nformat = '${custom}mine:$status> '\n[status]\ndisabled = false\nformat = '$status'\nsuccess_symbol = '.'\n"
)

var promptHosts = []promptHost{
	{"zsh", "zsh", map[string]string{".zshrc": zshPrompt}, zshCommand},
	{"zsh-options", "zsh", map[string]string{
		".zshrc": "PS1='mine:%?> ' RPS1='right'\nsetopt prompt_subst prompt_bang no_unset ksh_arrays sh_word_split warn_create_global\n",
	}, zshCommand},
	{"bash", "bash", map[string]string{
		".bashrc": "set -u\ntheme() { PS1=\"mine:$?> \"; }\nPROMPT_COMMAND='theme;'\n",
	}, bashCommand},
	{"fish", "fish", map[string]string{
		".config/fish/config.fish": "set fish_greeting\nfunction fish_prompt; echo 'mine:'; end\nfunction fish_right_prompt; echo \"mine:$status> right\"; end\n",
		// Its presence keeps fish from parsing every man page in the background.
		".local/share/fish/generated_completions/none": "",
	}, []string{"fish", "-i"}},
	{"starship-bash", "starship", map[string]string{
		".bashrc": `eval "$(starship init bash)"`, ".config/starship.toml": starshipPrompt,
	}, bashCommand},
	{"starship-zsh", "starship", map[string]string{
		".zshrc": `eval "$(starship init zsh)"`, ".config/starship.toml": starshipPrompt,
	}, zshCommand},
}

func (p promptHost) start(r *rig.Rig) shell {
	rig.Tool(r.T, p.target)
	for name, content := range p.files {
		r.Write(name, content)
	}
	r.OK("install", p.target)
	s := shell{newTerminal(r, p.command...), p.name}
	s.await("mine:")
	return s
}

func (p promptHost) String() string { return p.name }

func TestPromptScenario(t *testing.T) {
	each(t, promptHosts, func(t *testing.T, p promptHost) {
		r := newUser(t)
		playScenario(r, p.start(r))
	})
}

// expectPrompt fails a command, and expects the next prompt to show its status
// and the shell to remember it.
func (s shell) expectPrompt(status int) {
	s.T.Helper()
	s.enter(fmt.Sprintf("sh -c 'exit %d'", status))
	s.await(fmt.Sprintf("mine:%d>", status))
	if s.name == "fish" {
		s.enter("echo kept $status")
	} else {
		s.enter("echo kept $?")
	}
	s.await(fmt.Sprintf("kept %d", status))
}

func TestPromptOutlivesTheDaemon(t *testing.T) {
	each(t, promptHosts, func(t *testing.T, p promptHost) {
		r := newUser(t)
		r.Setenv("CTXD_AUTOSTART", "0")
		withoutRuntimeDir(r)
		s := p.start(r)
		s.expectPrompt(3) // missing

		hung := listenWithoutAnswering(r)
		s.expectPrompt(4)
		hung.Close()

		daemon := r.Start()
		awaitShown(t, s, fallbackLine)
		if p.target == "zsh" {
			s.await(fallbackLine + " right")
		}
		s.expectPrompt(5)

		daemon.Signal(syscall.SIGSTOP)
		fillQueue(r)
		s.expectPrompt(6)

		daemon.Kill()
		s.expectPrompt(7) // a stale socket

		for line := range strings.Lines(s.tmux("capture-pane", "-p", "-J", "-S", "-")) {
			if strings.Contains(strings.ToLower(line), "ctxd") || strings.Contains(line, ": ") && !strings.Contains(line, "mine:") {
				t.Errorf("the shell printed %q", line)
			}
		}
	})
}

func listenWithoutAnswering(r *rig.Rig) net.Listener {
	r.Mkdir(filepath.Dir(r.Socket))
	listener, err := net.Listen("unix", r.Socket)
	rig.Must(r.T, err)
	r.T.Cleanup(func() { listener.Close() })
	return listener
}

// fillQueue connects to a stopped daemon until the kernel queues no more.
func fillQueue(r *rig.Rig) {
	for range 1 << 17 {
		conn, err := net.Dial("unix", r.Socket)
		if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.ECONNREFUSED) {
			return
		}
		rig.Must(r.T, err)
		conn.Close()
	}
	r.T.Fatal("the queue never filled")
}

func TestPromptPlacedByHand(t *testing.T) {
	t.Parallel()
	for _, p := range []promptHost{
		{"zsh", "zsh", map[string]string{".zshrc": `setopt prompt_subst; PROMPT='mine:[$CTXD_PROMPT]'`}, zshCommand},
		{"bash", "bash", map[string]string{".bashrc": `PS1='mine:[${CTXD_PROMPT}]'`}, bashCommand},
		{"fish", "fish", map[string]string{
			".config/fish/config.fish":                     "function fish_prompt; printf 'mine:[%s]' (ctxd_prompt); end",
			".local/share/fish/generated_completions/none": "",
		}, []string{"fish", "-i"}},
	} {
		t.Run(p.name, func(t *testing.T) {
			r := newUser(t)
			r.Setenv("CTXD_FORMAT", "<{model}>")
			withOwnPlaces(r)
			s := p.start(r)
			awaitShown(t, s, "mine:[<acme.unheard-of-v1:0> ]")
			for line := range strings.Lines(s.text()) {
				if strings.Count(line, "<acme") > strings.Count(line, "mine:") {
					t.Errorf("placed a second time: %q", line)
				}
			}
		})
	}
}

// A statusBar is a second tmux, running inside the terminal.
type statusBar struct{ *terminal }

func (s statusBar) shown() string { return s.text() }
func (s statusBar) visitProject() { s.enter("cd project") }

func TestTmuxScenario(t *testing.T) {
	t.Parallel()
	r := newUser(t)
	config := r.Write(".tmux.conf", "set -g status-right mine\nset -g status-right-length 200\nset -g status-interval 1\n")
	r.OK("install", "tmux")
	inner := &terminal{r, r.Path("inner.sock")}
	bar := statusBar{newTerminal(r, "tmux", "-u", "-S", inner.socket, "new-session", "sh")}
	t.Cleanup(inner.close)
	playScenario(r, bar)

	before := inner.tmux("show-options", "-g")
	inner.tmux("source-file", config)
	if after := inner.tmux("show-options", "-g"); after != before {
		t.Errorf("a reload changed the options from:\n%s\nto:\n%s", before, after)
	}
	bar.await(" mine")
}
