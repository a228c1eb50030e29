package widgets

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
)

// A habit is a way in which people set up a shell, and the prompt that it must give.
type habit struct {
	promptHost
	typed string // once the shell runs
	want  string // the whole prompt, with LINE for the line and single spaces
}

func zshHabit(name, zshrc, typed, want string) habit {
	return habit{promptHost{"zsh " + name, "zsh", map[string]string{".zshrc": zshrc}, zshCommand}, typed, want}
}

func bashHabit(name, bashrc, typed, want string) habit {
	return habit{promptHost{"bash " + name, "bash", map[string]string{".bashrc": bashrc}, bashCommand}, typed, want}
}

func fishHabit(name, prompt, typed, want string) habit {
	files := map[string]string{".config/fish/config.fish": "set fish_greeting; function fish_prompt; " + prompt + "; end"}
	return habit{promptHost{"fish " + name, "fish", files, fishCommand}, typed, want}
}

var habits = []habit{
	zshHabit("by hand", `setopt prompt_subst; PROMPT='mine:[$CTXD_PROMPT]'`, "", "mine:[LINE ]"),
	zshHabit("read twice", zshPrompt, "source ~/.zshrc", "mine:0> LINE right"),
	zshHabit("with CRLF", "PROMPT=mine: #\r\n", "", "mine: LINE"),
	zshHabit("counting psvar", "PROMPT='mine:%(1v.branch.none)%2(v.two.)'", "", "mine:none LINE"),
	zshHabit("with a later theme", "PROMPT=mine:", "t() { psvar=(); RPROMPT=theme }; precmd_functions+=(t)", "mine: LINE theme"),
	{promptHost{"zsh with ZDOTDIR unexported", "zsh", map[string]string{
		".zshenv": "ZDOTDIR=~/'my zsh'; print welcome", "my zsh/.zshrc": "PROMPT=mine:",
	}, zshCommand}, "", "mine: LINE"},

	bashHabit("by hand", `PS1='mine:[${CTXD_PROMPT}]'`, "", "mine:[LINE ]"),
	bashHabit("read twice", `PS1='mine:'`, "source ~/.bashrc", "LINE mine:"),
	bashHabit("with CRLF", "PS1=mine: #\r\n", "", "LINE mine:"),
	bashHabit("with an array", `set -eu; t() { PS1=mine:; }; PROMPT_COMMAND=(: t)`, "", "LINE mine:"),

	fishHabit("by hand", `printf 'mine:[%s]' (ctxd_prompt)`, "", "mine:[LINE ]"),
	fishHabit("by hand in a venv", `printf 'mine:[%s]' (ctxd_prompt)`,
		"functions -c fish_prompt old; function fish_prompt; printf env-; old; end", "env-mine:[LINE ]"),
	fishHabit("read twice", "echo mine:", "source ~/.config/fish/conf.d/*", "mine: LINE"),
	fishHabit("wrapped as conda does", "echo mine:",
		"functions -c fish_right_prompt old; function fish_right_prompt; old; echo base; end", "mine: LINE base"),
}

func TestPromptFitsIn(t *testing.T) {
	each(t, habits, func(t *testing.T, h habit) {
		r := newUser(t)
		r.Setenv("CTXD_FORMAT", "<{model}>")
		withOwnPlaces(r)
		s := h.start(r)
		// What is on the screen afterwards was drawn after the typed command.
		s.enter(h.typed)
		s.enter("printf '%s%s\\n' TYP ED")
		s.await("TYPED")
		want := strings.Replace(h.want, "LINE", "<acme.unheard-of-v1:0>", 1)
		rig.Eventually(t, func() error {
			screen := s.shown()
			for line := range strings.Lines(screen[strings.Index(screen, "TYPED")+1:]) {
				if strings.Join(strings.Fields(line), " ") == want {
					return nil
				}
			}
			return fmt.Errorf("no prompt %q in:\n%s", want, screen)
		})
		s.expectNoComplaint()
	})
}
