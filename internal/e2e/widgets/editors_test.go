package widgets

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

// An editorHost says which keys do what in an editor that runs in a terminal.
type editorHost struct {
	name        string
	open        func(file string) string
	showDetails string
}

func vimOpen(file string) string { return ":edit " + file }

var editorHosts = []editorHost{
	{"nvim", vimOpen, ":Ctxd"},
	{"vim", vimOpen, ":Ctxd"},
	{"emacs", func(file string) string { return "\x18\x06~/" + file }, "\x1bxctxd-details"},
}

type editor struct {
	*terminal
	editorHost
}

func (e editor) shown() string { return e.text() }
func (e editor) visitProject() { e.enter(e.open("project/notes.txt")) }

func (h editorHost) start(r *rig.Rig) editor {
	// Natively compiling Emacs's own libraries would outlast the test.
	r.Write(".emacs.d/early-init.el", "(setq native-comp-deferred-compilation nil native-comp-jit-compilation nil inhibit-startup-screen t)\n")
	r.OK("install", h.name)
	e := editor{newTerminal(r, h.name, r.Write("first.txt", "first file\n")), h}
	e.await("first file")
	return e
}

func (h editorHost) String() string { return h.name }

// detailValues returns what a details window or tooltip must hold for a session.
func detailValues(r *rig.Rig, session string) (values []string) {
	for _, row := range r.Status(ipc.Selector{Session: session}).Details {
		// A long value is wrapped, so only its start is looked for.
		words := strings.Fields(row.Value)
		values = append(values, row.Label, words[0])
	}
	if len(values) == 0 {
		r.T.Fatal("the daemon gave no details")
	}
	return values
}

func TestEditorScenario(t *testing.T) {
	each(t, editorHosts, func(t *testing.T, h editorHost) {
		r := newUser(t)
		e := h.start(r)
		playScenario(r, e)
		e.enter(h.showDetails)
		e.await(detailValues(r, "work")...)
	})
}

func TestEditorHeedsTheEnvironment(t *testing.T) {
	each(t, editorHosts, func(t *testing.T, h editorHost) {
		r := newUser(t)
		withOwnPlaces(r)
		r.Setenv("CTXD_FORMAT", "<{model}>")
		h.start(r).await("<acme.unheard-of-v1:0>")
	})
}

func TestEditorOutlivesTheDaemon(t *testing.T) {
	each(t, editorHosts, func(t *testing.T, h editorHost) {
		r := newUser(t)
		r.Setenv("CTXD_AUTOSTART", "0")
		withoutRuntimeDir(r)
		daemon := r.Start()
		daemon.Signal(syscall.SIGSTOP)
		fillQueue(r)
		e := h.start(r)
		r.Write("second/file.txt", "second file\n")
		e.enter(h.open("second/file.txt"))
		e.await("second file")

		daemon.Signal(syscall.SIGCONT)
		e.await(fallbackLine)

		// The last project's line must not stand for the next one's.
		daemon.Signal(syscall.SIGSTOP)
		e.visitProject()
		e.await("notes.txt")
		rig.Eventually(t, func() error {
			if screen := e.text(); strings.Contains(screen, fallbackLine) {
				return fmt.Errorf("a stale line in:\n%s", screen)
			}
			return nil
		})
		daemon.Signal(syscall.SIGCONT)
		e.await(fallbackLine)
		if screen := strings.ToLower(e.text()); strings.Contains(screen, "error") {
			t.Errorf("the editor complained:\n%s", screen)
		}
	})
}

// runNvim runs Lua in a headless Neovim that has the plugin, and returns what it wrote.
func runNvim(r *rig.Rig, lua string) string {
	r.T.Helper()
	r.OK("install", "nvim")
	result := r.Run(r.Command(rig.Tool(r.T, "nvim"), "--headless", "-c", "luafile "+r.Write("test.lua", lua), "-c", "qall!"))
	if strings.Contains(result.Stderr, "E5") {
		r.T.Fatal(result.Stderr)
	}
	return result.Stdout
}

func TestNeovimHealthAndHelp(t *testing.T) {
	t.Parallel()
	r := newUser(t)
	r.Start()
	const script = `for _, command in ipairs({ "checkhealth ctxd", "help :Ctxd" }) do
		vim.cmd(command)
		io.write(table.concat(vim.fn.getline(".", "$"), "\n"))
	end`
	const connected = `vim.wait(20000, function() return require("ctxd").status() ~= nil end) `
	rig.Contains(t, runNvim(r, connected+script), "OK program: ", "OK subscribed at "+r.Socket, fallbackLine, "*:Ctxd*")

	r.Setenv("CTXD_SOCKET", r.Path("elsewhere.sock"))
	r.Setenv("CTXD_AUTOSTART", "0")
	rig.Contains(t, runNvim(r, script), "ERROR no daemon at "+r.Path("elsewhere.sock"))
}

// lualine is in no package registry. The stand-in is its base class, reduced
// to the calls that a component makes.
func TestLualineComponent(t *testing.T) {
	t.Parallel()
	r := newUser(t)
	r.Setenv("CTXD_FORMAT", "100% {model}")
	got := runNvim(r, `
		local Base, refreshed = {}, false
		function Base:extend() return setmetatable({ super = self }, { __index = self }) end
		function Base:init(options) self.options = options end
		package.loaded["lualine.component"] = Base
		package.loaded.lualine = { refresh = function() refreshed = true end }

		local component = require("lualine.components.ctxd")
		component:init({})
		vim.wait(20000, function() return component:update_status() ~= "" end)
		vim.api.nvim_set_hl(0, "CtxdOk", { fg = "#00aa00", bg = "#111111" })
		io.write(component:update_status(), " ", vim.json.encode(component.options.color()), " ", tostring(refreshed))`)
	if want := `100%% acme.unheard-of-v1:0 {"fg":"#00aa00"} true`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
