package core

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
)

const module = "github.com/ctxd-project/ctxd/"

// mayImport is the architecture: each top folder, and those it may import.
var mayImport = map[string][]string{
	"resolver": nil, "anchor": nil, "watcher": nil, "ipc": nil, "packaging": nil,
	"profiles": {"resolver", "anchor"},
	"daemon":   {"resolver", "anchor", "watcher", "profiles", "ipc"},
	"cmd":      {"resolver", "anchor", "watcher", "profiles", "ipc", "daemon", "packaging"},
}

func goList(t *testing.T, args ...string) string {
	list := exec.Command("go", append([]string{"list"}, args...)...)
	list.Dir = rig.Root()
	output, err := list.Output()
	rig.Must(t, err)
	return string(output)
}

func TestImportsFollowTheArchitecture(t *testing.T) {
	t.Parallel()
	top := func(pkg string) string { return strings.Split(strings.TrimPrefix(pkg, module), "/")[0] }
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		fields := strings.Fields(line)
		pkg := fields[0]
		allowed, listed := mayImport[top(pkg)]
		if top(pkg) == "internal" {
			continue
		}
		if !listed {
			t.Errorf("%s is in no known folder", pkg)
		}
		for _, imported := range fields[1:] {
			if strings.HasPrefix(imported, module) && top(imported) != top(pkg) && !slices.Contains(allowed, top(imported)) {
				t.Errorf("%s imports %s", pkg, imported)
			}
			if imported == "net/http" && !strings.HasPrefix(pkg, module+"resolver/probe") {
				t.Errorf("%s uses the network", pkg)
			}
		}
	}
}

func TestCtxlineLinksNextToNothing(t *testing.T) {
	t.Parallel()
	for _, pkg := range strings.Fields(goList(t, "-deps", "./cmd/ctxline")) {
		foreign := strings.Contains(pkg, ".") && pkg != module+"ipc/sock" && pkg != module+"cmd/ctxline"
		if foreign || slices.Contains([]string{"net", "fmt", "reflect", "unicode"}, pkg) {
			t.Errorf("ctxline links %s", pkg)
		}
	}
}
