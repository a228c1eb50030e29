// Package core tests the daemon, the CLI and ctxline through the real binaries.
package core

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

const unknownOnBedrock = "model:\n  default: acme.unknown-v1:0\n  provider: bedrock\n"

// withFallbackHome starts a daemon whose profile has a 128,000 fallback window.
func withFallbackHome(t *testing.T) (*rig.Rig, *rig.Daemon) {
	t.Parallel()
	r := rig.New(t)
	r.Write(".hermes/config.yaml", unknownOnBedrock)
	d := r.Start()
	r.AwaitLine("ctx 128K fallback")
	return r, d
}

func open(r *rig.Rig, sel ipc.Selector) ipc.Status {
	r.T.Helper()
	return r.Report("session.open", ipc.OpenParams{Selector: sel})
}

func wantLine(t *testing.T, got ipc.Status, want string) {
	t.Helper()
	if got.Line != want {
		t.Fatalf("line %q, want %q; notes %+v", got.Line, want, got.Notes)
	}
}

func wantCode(t *testing.T, err error, code int) *ipc.Error {
	t.Helper()
	refusal, ok := errors.AsType[*ipc.Error](err)
	if !ok || refusal.Code != code {
		t.Fatalf("got %#v, want an error with code %d", err, code)
	}
	return refusal
}

func TestFirstCommandNeedsNoDaemonAndNoConfig(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	rig.Contains(t, r.OK("window", "--provider", "bedrock", "us.openai.gpt-6.1-terra"), "1,050,000 tokens (table)")
	rig.Contains(t, r.OK(), "No agent is running here")
	wantLine(t, r.Status(ipc.Selector{Cwd: r.Home}), "")
}

func TestVerdictFollowsTheAnchorAndWhatComesAfter(t *testing.T) {
	r, _ := withFallbackHome(t)
	open(r, ipc.Selector{Session: "s", Cwd: r.Home})
	wantLine(t, r.Report("session.messages", rig.Appending("s", rig.Message("user", rig.Words(23_100)))), "ctx ~23K/128K 18% fallback")

	status := r.Report("session.usage", rig.Usage("s", 90_000, 1000))
	wantLine(t, status, "ctx 91K/128K 71% fallback 5K left")
	if status.Anchor.Used != 91_000 || status.Level != "warn" || r.Ctxd("compress-now").Code != 1 {
		t.Fatalf("under the threshold: %+v", status)
	}

	status = r.Report("session.messages", rig.Appending("s", rig.Message("assistant", rig.Words(1000)), rig.Message("tool", rig.Words(6100))))
	wantLine(t, status, "ctx 97K/128K 75% fallback compress")
	if v := status.CompressNow; v.Reason != "tokens" || v.Threshold != 96_000 || !v.Automatic || r.Ctxd("compress-now").Code != 0 {
		t.Fatalf("over the threshold: %+v", v)
	}

	status = r.Report("session.usage", ipc.UsageParams{Session: "s", Usage: ipc.Raw(`{"input_tokens":4,"cache_read_input_tokens":94990,"output_tokens":6}`)})
	if a := status.Anchor; a.Used != 95_000 || a.AppendedTokens != 0 || status.CompressNow.Compress {
		t.Fatalf("the next usage did not replace the estimate: %+v", a)
	}
	status = r.Report("session.usage", rig.Usage("s", 0, 0))
	if status.Anchor.Used != 95_000 || rig.FindNote(status.Notes, "usage_ignored") == nil {
		t.Fatalf("zero usage must keep the anchor and say so: %+v", status)
	}
	if result := r.Ctxd("compress-now", "--session", "typo"); result.Code != 2 || !strings.Contains(result.Stderr, `no session "typo"`) {
		t.Fatalf("unknown session: %+v", result)
	}
}

func TestOutsideHermesTheThresholdIsThreeQuarters(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Start()
	v := open(r, ipc.Selector{Session: "s", Provider: "anthropic", Model: "claude-opus-5"}).CompressNow
	if v.Threshold != 750_000 || v.Automatic {
		t.Fatalf("%+v", v)
	}
}

func TestSelectorFindsTheLatestSessionForADirectory(t *testing.T) {
	r, _ := withFallbackHome(t)
	app, link := r.Mkdir("app"), r.Path("link")
	rig.Must(t, os.Symlink(app, link))
	for i, sel := range []ipc.Selector{{Session: "home", Cwd: r.Home}, {Session: "outer", Cwd: link}, {Session: "inner", Cwd: app + "/sub/"}} {
		open(r, sel)
		r.Report("session.usage", rig.Usage(sel.Session, 10_000*(i+1), 0))
	}
	at := func(dir string) ipc.Status { return r.Status(ipc.Selector{Cwd: r.Path(dir)}) }
	wantLine(t, at("."), "ctx 10K/128K 7% fallback")
	wantLine(t, at("elsewhere"), "ctx 128K fallback")
	wantLine(t, at("application"), "ctx 128K fallback")
	wantLine(t, at("app"), "ctx 20K/128K 15% fallback")
	wantLine(t, at("link"), "ctx 20K/128K 15% fallback")
	wantLine(t, at("app/sub/deep"), "ctx 30K/128K 23% fallback +1")

	r.Report("session.usage", rig.Usage("outer", 21_000, 0))
	wantLine(t, at("app/sub"), "ctx 21K/128K 16% fallback +1")
	wantLine(t, r.Status(ipc.Selector{Cwd: app, Model: "amazon.nova-pro-v1:0"}), "ctx 300K")

	r.Call("session.close", ipc.Selector{Session: "outer"}, nil)
	wantLine(t, at("app/sub"), "ctx 30K/128K 23% fallback")
	wantLine(t, r.Status(ipc.Selector{Session: "outer"}), "ctx 21K/128K 16% fallback")
	var live []ipc.Status
	rig.Must(t, json.Unmarshal([]byte(r.OK("sessions", "--json")), &live))
	if len(live) != 2 || live[0].Session != "inner" || live[1].Session != "home" {
		t.Fatalf("live sessions: %+v", live)
	}
}

func TestRejectionTeachesOnlyItsOwnRoute(t *testing.T) {
	r, d := withFallbackHome(t)
	r.Write(".hermes/profiles/work/config.yaml", unknownOnBedrock)
	open(r, ipc.Selector{Session: "s"})
	var found ipc.Diagnosis
	r.Call("session.error", ipc.ErrorParams{Session: "s", Status: 400, Body: "prompt is too long: 90000 tokens > 81920 maximum"}, &found)
	if found.Kind != "context_overflow" || found.LimitTokens != 81_920 {
		t.Fatalf("%+v", found)
	}

	d.Kill()
	r.Start()
	if s := r.Status(ipc.Selector{Session: "s"}); s.CompressNow.Reason != "overflow" || s.Window.Tokens != 81_920 {
		t.Fatalf("after a restart: %+v", s)
	}
	rig.Contains(t, r.OK("window"), "81,920 tokens (detected)")
	wantLine(t, r.Status(ipc.Selector{Profile: "work"}), "ctx 128K fallback")
	if other := r.Status(ipc.Selector{BaseURL: "https://bedrock-runtime.eu-west-1.amazonaws.com"}); other.Window.Source != "fallback" {
		t.Fatalf("another URL learned it too: %+v", other.Window)
	}

	rig.Contains(t, r.OK("forget"), "Forgotten", "fallback, not a detected limit")
	if s := r.Status(ipc.Selector{Session: "s"}); s.Window.Tokens != 128_000 {
		t.Fatalf("the session still has the forgotten limit: %+v", s.Window)
	}
}

func TestTooLargeGivesAPlanAndThenWarnsBeforehand(t *testing.T) {
	r, _ := withFallbackHome(t)
	image := ipc.Raw(`{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,` + strings.Repeat("AAAA", 100_000) + `"}}]}`)
	r.Report("session.messages", rig.Appending("s", rig.Message("user", "look"), image, image, image))
	var found ipc.Diagnosis
	r.Call("session.error", ipc.ErrorParams{Session: "s", Status: 413, Body: "Maximum request body size 1048576 exceeded", RequestBytes: 1_200_500}, &found)
	if p := found.Plan; found.Kind != "payload_too_large" || p == nil || !p.Fits || len(p.Drop) != 1 || p.Drop[0].Message != 1 {
		t.Fatalf("%+v, plan %+v", found, found.Plan)
	}
	if s := r.Status(ipc.Selector{Session: "s"}); s.CompressNow.Reason != "bytes" || s.Window.Tokens != 128_000 {
		t.Fatalf("after a 413: %+v", s)
	}
	if s := r.Report("session.messages", ipc.MessagesParams{Session: "s", At: new(1), Messages: ipc.Messages{image, image}}); s.CompressNow.Compress {
		t.Fatalf("after dropping an image: %+v", s.CompressNow)
	}
	if v := r.Report("session.messages", rig.Appending("next", image, image, image)).CompressNow; v.Reason != "bytes" || v.Plan == nil {
		t.Fatalf("another session got no warning: %+v", v)
	}
}

func TestBadReportChangesNothing(t *testing.T) {
	r, _ := withFallbackHome(t)
	before := r.Report("session.messages", rig.Appending("s", rig.Message("user", "a"), rig.Message("user", "b")))
	refusal := wantCode(t, r.TryCall("session.messages", ipc.MessagesParams{Session: "s", At: new(3)}, nil), ipc.CodeInvalidParams)
	if *refusal.Data.Messages != 2 {
		t.Fatalf("%+v", refusal)
	}
	for _, params := range []string{`{"session":"s","messages":"hello"}`, `{"session":"s","messages":[{},7]}`, `{"session":"s","at":-1}`, `{"messages":[]}`, `{"session":7}`, `{"session":"s","message":[{}]}`} {
		_ = wantCode(t, r.TryCall("session.messages", ipc.Raw(params), nil), ipc.CodeInvalidParams)
	}
	if after := r.Status(ipc.Selector{Session: "s"}); after.Anchor.Used != before.Anchor.Used || after.Anchor.Messages != 2 {
		t.Fatalf("%+v became %+v", before.Anchor, after.Anchor)
	}
}

func TestHugeMessageIsCountedExactlyInTheEnd(t *testing.T) {
	r, _ := withFallbackHome(t)
	var text strings.Builder
	for i := range 3000 {
		text.WriteString(rig.Words(i%97) + strings.Repeat(" 7", i%5))
	}
	// One report a piece is exact at once, and differs only by its framing.
	const piece = 200_000
	exact := 0
	for rest := text.String(); rest != ""; {
		cut := len(rest)
		if cut > piece {
			cut = strings.LastIndex(rest[:piece], " ")
		}
		exact = r.Report("session.messages", rig.Appending("pieces", rig.Message("user", rest[:cut]))).Anchor.Used
		rest = rest[cut:]
	}
	r.Report("session.messages", rig.Appending("whole", rig.Message("user", text.String())))
	r.AwaitStatus(ipc.Selector{Session: "whole"}, func(s ipc.Status) bool { return exact-s.Anchor.Used >= 0 && exact-s.Anchor.Used < 40 })
}

func TestStalledHomeHoldsUpNoQuery(t *testing.T) {
	r, _ := withFallbackHome(t)
	stalled := r.Mkdir("stalled")
	rig.Must(t, syscall.Mkfifo(stalled+"/config.yaml", 0o600))
	if s := r.Report("status", ipc.Selector{Home: stalled}); len(s.Notes) == 0 || !strings.Contains(s.Notes[0].Message, stalled) {
		t.Fatalf("no note on the stalled home: %+v", s.Notes)
	}
	wantLine(t, r.Report("status", ipc.Selector{}), "ctx 128K fallback")

	rig.Must(t, os.Rename(r.Write("saved", unknownOnBedrock), stalled+"/config.yaml"))
	r.AwaitLine("ctx 128K fallback", "--home", stalled)
}

func TestTwoSpellingsOfAHomeAreOneKey(t *testing.T) {
	r, _ := withFallbackHome(t)
	rig.Must(t, os.Symlink(r.Path(".hermes"), r.Path("alias")))
	open(r, ipc.Selector{Session: "s", Home: r.Path("alias") + "/"})
	r.Call("session.error", ipc.ErrorParams{Session: "s", Status: 400, Body: "maximum context length is 70000 tokens"}, nil)
	if w := r.Status(ipc.Selector{Home: "~/.hermes"}).Window; w.Tokens != 70_000 || w.Route.Home != r.Path(".hermes") {
		t.Fatalf("%+v", w)
	}

	r.Write("other/config.yaml", unknownOnBedrock+"  context_length: 300000\n")
	rig.Must(t, os.Symlink(r.Path("other"), r.Path("alias.new")))
	rig.Must(t, os.Rename(r.Path("alias.new"), r.Path("alias")))
	r.AwaitStatus(ipc.Selector{Home: r.Path("alias")}, func(s ipc.Status) bool { return s.Window.Tokens == 300_000 })
}

func TestFixAimsAtTheProfileItIsAbout(t *testing.T) {
	r, _ := withFallbackHome(t)
	r.Write(".hermes/config.yaml", "model: {default: us.anthropic.claude-opus-5, provider: bedrock, context_length: 2000000}\n")
	r.Write(".hermes/profiles/work/config.yaml", unknownOnBedrock)
	r.Write(".hermes/active_profile", "work\n")
	root := ipc.Selector{Profile: "default"}
	if fixed := r.Run(r.Command("sh", "-c", rig.FindNote(r.Status(root).Notes, "pin_above_limit").Fix)); fixed.Code != 0 {
		t.Fatalf("%+v", fixed)
	}
	wantLine(t, r.Status(root), "ctx 1M pinned")
	if r.Read(".hermes/profiles/work/config.yaml") != unknownOnBedrock {
		t.Fatal("the fix changed the active profile")
	}
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	rig.Contains(t, r.Ctxd("probe", "--profile", "default", "--base-url", server.URL, "--provider", "custom", "m").Stderr, "try: ctxd pin", "--profile default")
}

func TestDoctorFindsAndFixes(t *testing.T) {
	r, _ := withFallbackHome(t)
	for config, finding := range map[string]string{
		unknownOnBedrock: "fallback",
		"model: [":       "config_error",
		"model: {default: us.anthropic.claude-opus-5, provider: bedrock, context_length: 100000}":  "compress_early",
		"model: {default: us.anthropic.claude-opus-5, provider: bedrock, context_length: 2000000}": "pin_above_limit",
		"model: {default: us.anthropic.claude-opus-5, provider: bedrock}":                          "",
	} {
		r.Write(".hermes/config.yaml", config)
		result := r.Ctxd("doctor", "--json")
		if finding == "" && result.Code != 0 || finding != "" && (result.Code != 1 || !strings.Contains(result.Stdout, fmt.Sprintf(`"code":%q`, finding))) {
			t.Errorf("%s: want finding %q, got %+v", config, finding, result)
		}
	}
}

func TestDoctorSeesEverySessionAndGivesEachFindingAFix(t *testing.T) {
	r, _ := withFallbackHome(t)
	r.Write(".hermes/profiles/work/config.yaml", "model: [")
	r.Write(".codex/config.toml", "model = = 1\n")
	onOpus := func(id string, believed int) {
		r.Report("session.open", ipc.OpenParams{Selector: ipc.Selector{Session: id, Provider: "anthropic", Model: "claude-opus-5"}, AgentWindow: believed})
	}
	onOpus("mistaken", 2_000_000)
	r.Report("session.open", ipc.OpenParams{Selector: ipc.Selector{Session: "small", Provider: "custom", Model: "m"}})
	r.Call("session.error", ipc.ErrorParams{Session: "small", Status: 400, Body: "maximum context length is 8192 tokens"}, nil)
	rig.Must(t, os.RemoveAll(r.Path(".local")))
	r.Write(".local", "in the way")
	onOpus("later", 1_000_000)

	var checkup ipc.Checkup
	r.Call("doctor", nil, &checkup)
	var codes string
	for _, check := range checkup.Checks {
		for _, finding := range check.Findings {
			if codes += " " + finding.Code; finding.Fix == "" {
				t.Errorf("no fix for %+v", finding)
			}
		}
	}
	rig.Contains(t, codes, "config_error", "agent_window_high", "window_too_small", "state_memory")
}

func TestOwnConfigBehindASymlinkIsOneHome(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("dotfiles/ctxd/config.yaml", unknownOnBedrock+"  context_length: 256K\n")
	rig.Must(t, os.Symlink(r.Path("dotfiles"), r.Path(".config")))
	if unnamed, named := r.OK("window"), r.OK("window", "--home", r.Path(".config/ctxd")); unnamed != named {
		t.Fatalf("%s\nbut by its name:\n%s", unnamed, named)
	}
}

func TestCtxlineSelectsAsCtxdDoes(t *testing.T) {
	r, _ := withFallbackHome(t)
	r.Write(".hermes/profiles/work/config.yaml", unknownOnBedrock+"  context_length: 300000\n")
	open(r, ipc.Selector{Session: "s", Cwd: r.Home})
	rig.Contains(t, r.OK("status", "--profile", "work"), "ctx 300K pinned")
	r.AwaitLine("ctx 300K pinned", "--profile", "work")
}

func TestBareUsageFromOllamaMayBeOfACutPrompt(t *testing.T) {
	r, _ := withFallbackHome(t)
	open(r, ipc.Selector{Session: "s", Provider: "ollama", Model: "m", BaseURL: "https://llm.example/v1"})
	r.Report("session.messages", rig.Appending("s", rig.Message("user", rig.Words(2000))))
	if s := r.Report("session.usage", rig.Usage("s", 252, 1)); s.Anchor.Used < 2000 || rig.FindNote(s.Notes, "prompt_truncated") == nil {
		t.Fatalf("%+v", s)
	}
}
