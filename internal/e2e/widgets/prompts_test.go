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
	fishCommand = []string{"fish", "-i"}
)

const (
	zshPrompt = "PROMPT='mine:%?> ' RPROMPT='right'\n"
	// Its own deadlines are lifted, or on a busy machine it would print warnings.
	starshipPrompt = "add_newline = false\nscan_timeout = 60000\ncommand_timeout = 60000\nformat = '${custom}mine:$status> '\n[status]\ndisabled = false\nformat = '$status'\nsuccess_symbol = '.'\n"
)

var promptHosts = []promptHost{
	{"zsh", "zsh", map[string]string{".zshrc": zshPrompt}, zshCommand},
	{"zsh-options", "zsh", map[string]string{
		".zshrc": "PS1='mine:%?> ' RPS1='right'\nsetopt prompt_subst prompt_bang no_unset ksh_arrays sh_word_split warn_create_global sh_glob rc_quotes\n" +
			"alias local=false setopt=false zsocket=false\n",
	}, zshCommand},
	{"bash", "bash", map[string]string{
		".bashrc": "set -u\ntheme() { PS1=\"mine:$?> \"; }\nPROMPT_COMMAND='theme;'\n",
	}, bashCommand},
	{"fish", "fish", map[string]string{
		".config/fish/config.fish": "set fish_greeting\nfunction fish_prompt; echo 'mine:'; end\nfunction fish_right_prompt; echo \"mine:$status> right\"; end\n",
	}, fishCommand},
	{"starship-bash", "starship", map[string]string{
		".bashrc": `eval "$(starship init bash)"`, ".config/starship.toml": starshipPrompt,
	}, bashCommand},
	{"starship-zsh", "starship", map[string]string{
		".zshrc": `eval "$(starship init zsh)"`, ".config/starship.toml": starshipPrompt,
	}, zshCommand},
}

func (p promptHost) start(r *rig.Rig) shell {
	rig.Tool(r.T, p.target)
	// Its presence keeps fish from parsing every man page in the background.
	r.Mkdir(".local/share/fish/generated_completions")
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

		s.expectNoComplaint()
	})
}

// expectNoComplaint looks through all that the shell has printed for an error message.
func (s shell) expectNoComplaint() {
	s.T.Helper()
	for line := range strings.Lines(s.tmux("capture-pane", "-p", "-J", "-S", "-")) {
		if strings.Contains(strings.ToLower(line), "ctxd") || strings.Contains(line, ": ") && !strings.Contains(line, "mine:") {
			s.T.Errorf("the shell printed %q", line)
		}
	}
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
