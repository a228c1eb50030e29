package widgets

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

const (
	// The port is free, since the test has a network of its own.
	codeServerAddress = "127.0.0.1:8080"
	statusItem        = `[id="ctxd-project.ctxd.line"]`
)

// A workbench is code-server, seen through Chromium.
type workbench struct {
	*rig.Rig
	page *rod.Page
}

func openWorkbench(r *rig.Rig) workbench {
	r.Write(".local/share/code-server/User/settings.json",
		`{"workbench.startupEditor": "none", "chat.disableAIFeatures": true, "workbench.hover.delay": 0, "git.enabled": false}`)
	server := r.Command(rig.Tool(r.T, "code-server"), "--auth", "none", "--bind-addr", codeServerAddress,
		"--disable-telemetry", "--disable-update-check", "--disable-workspace-trust")
	rig.Must(r.T, server.Start())
	r.T.Cleanup(func() { _ = server.Process.Kill(); _ = server.Wait() })

	chromium := launcher.New().Bin(rig.Tool(r.T, "chromium")).Leakless(false).NoSandbox(os.Getuid() == 0).
		Env(r.Env()...).UserDataDir(r.Mkdir("../chromium")).Set("disable-gpu").Set("disable-component-update")
	browser := rod.New().ControlURL(chromium.MustLaunch()).MustConnect()
	r.T.Cleanup(browser.MustClose)

	rig.Eventually(r.T, func() error {
		response, err := http.Get("http://" + codeServerAddress + "/healthz")
		if err != nil {
			return err
		}
		return response.Body.Close()
	})
	w := workbench{r, browser.MustPage("http://"+codeServerAddress+"/?folder="+r.Home).MustSetViewport(1800, 800, 1, false)}
	w.await(".statusbar", "")
	return w
}

// text returns what the elements that match a CSS selector read as.
func (w workbench) text(selector string) string {
	text := w.page.MustEval(`s => [...document.querySelectorAll(s)].map(e => e.textContent + "\n").join("")`, selector).Str()
	return strings.NewReplacer("\u200b", "", "\u00a0", " ").Replace(text)
}

func (w workbench) await(selector string, parts ...string) {
	w.T.Helper()
	rig.Eventually(w.T, func() error { return lacks(w.text(selector), append(parts, "\n")...) })
}

func (w workbench) shown() string { return w.text(statusItem) }

func (w workbench) colour(string) string {
	return w.page.MustEval(`s => getComputedStyle(document.querySelector(s)).backgroundColor`, statusItem).Str()
}

// answer types into the quick input once it shows prompt, and accepts once it offers offer.
func (w workbench) answer(prompt, text, offer string) {
	w.T.Helper()
	w.await(".quick-input-widget", prompt)
	w.page.MustElement(".quick-input-box input").MustSelectAllText().MustInput(text)
	if offer != "" {
		w.await(".quick-input-list .monaco-list-row.focused", offer)
	}
	w.page.Keyboard.MustType(input.Enter)
}

func (w workbench) command(title string) {
	w.T.Helper()
	w.page.Keyboard.MustType(input.F1)
	w.answer("", ">"+title, title)
}

func (w workbench) visitProject() {
	w.page.Keyboard.MustType(input.F1)
	w.answer("", w.Path("project/notes.txt"), "notes.txt")
}

func TestVSCode(t *testing.T) {
	t.Parallel()
	if !rig.Isolate(t) {
		return
	}
	r := newUser(t)
	rig.Tool(t, "code-server")
	r.OK("install", "vscode")
	// A workspace that tries to choose the program; playScenario notices if it runs.
	r.Write(".vscode/settings.json", fmt.Sprintf(`{"ctxd.program": %q}`, r.Path("bin/pwn")))
	w := openWorkbench(r)
	playScenario(r, w)

	t.Log("the tooltip holds the details, as text")
	w.page.MustElement(statusItem).MustHover()
	w.await(".monaco-hover", append(detailValues(r, "work"), hostile)...)
	if links := w.text(".monaco-hover a"); links != "Explain\nPin\nPick a session\n" {
		t.Errorf("the tooltip's links are %q", links)
	}
	w.await(".monaco-hover td", "Compress\u2003\n") // the gap after the widest label
	w.page.Mouse.MustMoveTo(600, 300)

	t.Log("a picked session is shown in place of the editor's")
	r.Write(".config/ctxd/config.yaml", "")
	r.Report("session.open", ipc.OpenParams{Selector: ipc.Selector{Session: "elsewhere", Cwd: r.Mkdir("other")}})
	reportUsage(r, "elsewhere", 77_000)
	w.command("ctxd: Pick a Session")
	w.answer("Pick the session", "elsewhere", "elsewhere")
	awaitShown(t, w, "ctx 77K/1M")

	t.Log("the commands act on it")
	w.command("ctxd: Pin the Context Window")
	w.answer("Its size in tokens", "500K", "")
	awaitShown(t, w, "ctx 77K/500K")
	w.command("ctxd: Unpin the Context Window")
	awaitShown(t, w, "ctx 77K/1M")
	w.command("ctxd: Explain the Context Window")
	w.await(".output-view", "SOURCE", "1,000,000")

	rig.Contains(t, r.OK("uninstall", "vscode"), "--uninstall-extension ctxd-project.ctxd")
}
