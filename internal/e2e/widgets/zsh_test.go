package widgets

import (
	"bufio"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
)

// runZsh runs a script after the segment, with no program to be found on PATH.
func runZsh(r *rig.Rig, script string) string {
	r.T.Helper()
	segment := r.Write("segment.zsh", r.OK("init", "zsh"))
	result := r.Run(r.Command(rig.Tool(r.T, "zsh"), "-f", "-c", "PATH=/none; source "+segment+"\n"+script))
	if result.Code != 0 || result.Stderr != "" {
		r.T.Fatalf("zsh: exit %d\n%s", result.Code, result.Stderr)
	}
	return result.Stdout
}

const untilAnswered = "repeat 1000; do _ctxd_precmd; [[ -n $CTXD_LINE ]] && break; zselect -t 2; done\n"

func TestZshNeitherForksNorLeaks(t *testing.T) {
	t.Parallel()
	r := newUser(t)
	r.Start()
	// Field 11 of stat counts the page faults of children that have ended.
	output := runZsh(r, `usage() { local stat; sysread stat </proc/$$/stat; fds=(/proc/$$/fd/*); print ${${=stat}[11]} $#fds }
		usage
		repeat 20; do `+untilAnswered+` done
		usage
		print -r -- $CTXD_LEVEL $CTXD_LINE`)
	if lines := strings.Split(output, "\n"); lines[0] != lines[1] || lines[2] != "ok "+fallbackLine {
		t.Errorf("want the same children and descriptors before and after, and then the line:\n%s", output)
	}
}

func TestZshStartsTheDaemonSparingly(t *testing.T) {
	t.Parallel()
	r := newUser(t)
	// The clock stands still, and a function takes the program's place. $(...)
	// ends only when every start has closed descriptor 3.
	got := runZsh(r, `zmodload -F zsh/datetime -p:EPOCHSECONDS
		record() { print $1 at $EPOCHSECONDS >&3 }; _ctxd_program=record
		print -r -- "$(for EPOCHSECONDS in 100 100 104 105 109; do _ctxd_precmd; done 3>&1)"`)
	if starts := slices.Sorted(strings.Lines(got)); !slices.Equal(starts, []string{"start at 100\n", "start at 105\n"}) {
		t.Errorf("the prompts ran %q", starts)
	}
}

func TestZshRefusesAnotherUsersSocket(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		t.Skip("giving a file away needs root")
	}
	r := newUser(t)
	r.Start()
	const nobody = 65534
	for _, path := range []string{r.Socket, filepath.Dir(r.Socket)} {
		rig.Must(t, os.Chown(path, nobody, nobody))
		if got := runZsh(r, `repeat 5 _ctxd_precmd; print -n $CTXD_LINE $_ctxd_fd`); got != "0" {
			t.Errorf("connected though %s is another user's: %q", path, got)
		}
		rig.Must(t, os.Chown(path, 0, 0))
	}
}

// A daemon at the far end of an SSH connection always answers late.
func TestZshDrawsALateAnswer(t *testing.T) {
	t.Parallel()
	r := newUser(t)
	listener := listenWithoutAnswering(r)
	s := promptHosts[0].start(r)
	conn, err := listener.Accept()
	rig.Must(t, err)
	defer conn.Close()
	request, err := bufio.NewReader(conn).ReadString('\n')
	if want := "line\tcwd=" + r.Home + "\n"; request != want {
		t.Errorf("asked %q (%v), want %q", request, err, want)
	}
	_, err = conn.Write([]byte("warn\tbetter late\n"))
	rig.Must(t, err)
	s.await("better late right")
}

// powerlevel10k is in no package registry. Like the real `p10k segment`, this
// stand-in puts -c and, after -e, -t into the prompt between double quotes.
const p10kStandIn = `
p10k() {
	[[ $1 == segment ]] || return 0
	shift
	local -A flags
	zparseopts -A flags s: f: c: t: e
	drawn+='${${:-"'$flags[-c]'"}:+'"$flags[-s] $flags[-f] "'${P9K_CONTENT::="'$flags[-t]'"}}'
}
setopt prompt_subst
read_settings() { POWERLEVEL9K_RIGHT_PROMPT_ELEMENTS=(time) }
`

func TestPowerlevel10kSegment(t *testing.T) {
	t.Parallel()
	r := newUser(t)
	r.Setenv("CTXD_FORMAT", "100%n $(>pwned) `>pwned` $HOME \" \\")
	r.Start()
	got := runZsh(r, p10kStandIn+"read_settings; _ctxd_precmd; read_settings; _ctxd_precmd; prompt_ctxd\n"+untilAnswered+
		`print -rP -- $drawn; print -r -- $POWERLEVEL9K_RIGHT_PROMPT_ELEMENTS "[$RPROMPT]"`)
	if want := "OK green " + r.Getenv("CTXD_FORMAT") + "\nctxd time []\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
