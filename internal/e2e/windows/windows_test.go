// Package windows tests, through the real binaries, how windows are resolved and what rejections teach.
package windows

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

func start(t *testing.T) *rig.Rig {
	t.Parallel()
	r := rig.New(t)
	r.Start()
	return r
}

func brief(w ipc.Window) string { return fmt.Sprint(w.Tokens, " ", w.Source) }

// window runs ctxd window, and fails the test unless it answers as in "128000 fallback".
func window(r *rig.Rig, want string, args ...string) (w ipc.Window) {
	r.T.Helper()
	rig.Must(r.T, json.Unmarshal([]byte(r.OK(append([]string{"window", "--json"}, args...)...)), &w))
	if brief(w) != want {
		r.T.Errorf("ctxd window %q: got %s (%s), want %s", args, brief(w), w.Detail, want)
	}
	return w
}

// note fails the test unless there is a note with this code.
func note(t *testing.T, notes []ipc.Note, code string) ipc.Note {
	t.Helper()
	found := rig.FindNote(notes, code)
	if found == nil {
		t.Fatalf("no %s among %+v", code, notes)
	}
	return *found
}

// runFix runs a note's fix in a shell, as a user who pastes it would.
func runFix(r *rig.Rig, n ipc.Note) {
	r.T.Helper()
	if result := r.Run(r.Command("sh", "-c", n.Fix)); result.Code != 0 {
		r.T.Fatalf("%s: %+v", n.Fix, result)
	}
}

func onBedrock(model string) string { return "model:\n  provider: bedrock\n  default: " + model + "\n" }

func TestWindowWithNoConfiguration(t *testing.T) {
	r := start(t)
	rig.Contains(t, r.OK("window", "--provider", "bedrock", "us.openai.gpt-6.1-terra"), "1,050,000", "table")
	rig.Contains(t, r.OK("window", "--provider", "bedrock", "acme.big"), "128,000", "fallback, not a detected limit", "ctxd pin TOKENS")
	rig.Contains(t, r.OK("explain", "eu.anthropic.claude-opus-9"), "family", "claude-opus-5", "outranked")
	window(r, "1000000 table", "claude-opus-5")
	window(r, "262144 family", "qwen3-coder:30b")
	window(r, "272000 table", "--provider", "openai-codex", "gpt-5.5")
	if w := window(r, "1050000 table", "gpt-5.5"); w.InputTokens != 922_000 {
		t.Errorf("input limit %d", w.InputTokens)
	}
}

func TestCredentialsInAURLAreNeverShown(t *testing.T) {
	r := start(t)
	for _, command := range []string{"window", "explain", "status"} {
		out := r.OK(command, "--json", "--model", "acme", "--base-url", "https://me:hunter2@llm.example.com/v1?key=hunter2")
		if strings.Contains(out, "hunter2") || !strings.Contains(out, "llm.example.com") {
			t.Errorf("ctxd %s: %s", command, out)
		}
	}
}

func TestAHomesCatalogueExtendsOurs(t *testing.T) {
	r := start(t)
	r.Write(".hermes/config.yaml", "model:\n  provider: groq\n  default: acme-9b\n")
	r.AwaitLine("ctx 256K fallback")
	r.Write(".hermes/models_dev_cache.json", `{"groq":{"models":{"acme-9b":{"limit":{"context":131072}}}},
		"anthropic":{"models":{"claude-opus-5":{"last_updated":"2025-01-01","limit":{"context":200000}}}}}`)
	r.AwaitLine("ctx 131K")
	window(r, "1000000 table", "--provider", "anthropic", "claude-opus-5")
}

func TestSharedIDsInAHermesHome(t *testing.T) {
	read := func(name string) string {
		data, err := os.ReadFile(rig.Shared(t, name))
		rig.Must(t, err)
		return string(data)
	}
	rows, cache := strings.Split(strings.TrimSpace(read("bedrock-ids.tsv")), "\n")[1:], read("models-dev/api.json")
	r := start(t)
	r.Write(".hermes/config.yaml", onBedrock("acme.big"))
	r.Write(".hermes/models_dev_cache.json", cache)
	for _, row := range rows {
		cells := strings.Split(row, "\t")
		got := brief(r.Status(ipc.Selector{Provider: cells[0], Model: cells[1]}).Window)
		if want := cells[2] + " " + cells[3]; got != want {
			t.Errorf("%s: got %s, want %s", cells[1], got, want)
		}
	}
}

func TestAnAgentsGuessIsLabelledAndItsFixWorks(t *testing.T) {
	r := start(t)
	r.Write(".hermes/config.yaml", onBedrock("us.moonshotai.kimi-k3.1"))
	r.Write(".hermes/profiles/scout/config.yaml", onBedrock("us.meta.llama4-scout-17b-instruct-v1:0"))

	predicted := note(t, window(r, "3500000 table", "--profile", "scout").Notes, "agent_window_low")
	rig.Contains(t, predicted.Message, "predicted", "128,000", "3,500,000")
	runFix(r, predicted)
	if w := window(r, "3500000 pinned", "--profile", "scout"); len(w.Notes) > 0 {
		t.Errorf("after the fix: %+v", w.Notes)
	}

	live := r.Report("session.open", ipc.OpenParams{Selector: ipc.Selector{Session: "s"}, AgentWindow: 128_000})
	if brief(live.Window) != "128000 fallback" {
		t.Errorf("the session shows %s", brief(live.Window))
	}
	rig.Contains(t, note(t, live.Notes, "agent_window_low").Message, "128,000", "1,000,000")
}
