package core

import (
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
)

func TestColourOnlyOnATerminalThatWantsIt(t *testing.T) {
	r, _ := withFallbackHome(t)
	script := rig.Tool(t, "script")
	for command, coloured := range map[string]bool{
		"TERM=xterm ctxd":            true,
		"TERM=xterm NO_COLOR=1 ctxd": false,
		"TERM=dumb ctxd":             false,
		"TERM=xterm ctxd | cat":      false,
	} {
		output := r.Run(r.Command(script, "-qec", command, "/dev/null")).Stdout
		if rig.Contains(t, output, "ctx 128K fallback"); strings.Contains(output, "\x1b[") != coloured {
			t.Errorf("%s printed %q", command, output)
		}
	}
}

func TestOutputThatIsLostIsAFailure(t *testing.T) {
	r, _ := withFallbackHome(t)
	if result := r.Run(r.Command("sh", "-c", "ctxd window >/dev/full")); result.Code != 2 || !strings.Contains(result.Stderr, "no space") {
		t.Fatalf("%+v", result)
	}
}
