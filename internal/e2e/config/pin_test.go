package config_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

// line asks without fresh_ms, so it sees only what the daemon has read already.
func line(r *rig.Rig) string { return r.Report("status", ipc.Selector{}).Line }

func wantFile(r *rig.Rig, name, want string) {
	r.T.Helper()
	if got := r.Read(name); got != want {
		r.T.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func TestPinAndUnpinKeepEverythingElse(t *testing.T) {
	r := rig.New(t)
	original := "\uFEFF# mine\r\n" + strings.ReplaceAll(unknownModel, "\n", "\r\n") + "  api_key: sk-planted"
	target := r.Write("dotfiles/hermes.yaml", original)
	rig.Must(t, errors.Join(os.Chmod(target, 0o640), os.Symlink(target, r.Mkdir(".hermes")+"/config.yaml")))
	r.Start()

	out := r.OK("pin", "1.05M")
	rig.Contains(t, out, "+      context_window: 1050000", "1,050,000", "restart")
	if got := line(r); got != "ctx 1.05M pinned" || strings.Contains(out, "sk-planted") {
		t.Errorf("the line is %q after:\n%s", got, out)
	}
	wantFile(r, target, original+"\r\nmodel_overrides:\r\n  bedrock:\r\n    \"acme.unheard-of-v1:0\":\r\n      context_window: 1050000")
	rig.Contains(t, r.OK("pin", "1050000"), "already")

	r.OK("unpin")
	wantFile(r, target, original)
	if info, err := os.Stat(target); err != nil || info.Mode() != 0o640 || line(r) != fallback {
		t.Errorf("after unpin: %v (%v), %q", info.Mode(), err, line(r))
	}
	rig.Contains(t, r.OK("unpin"), "no pin")
	if left, err := os.ReadDir(r.Path(".local/state/ctxd/pins")); err != nil || len(left) > 0 {
		t.Errorf("journals left: %v (%v)", left, err)
	}
}

func TestUnpinPutsBackAReplacedValueAfterOtherEdits(t *testing.T) {
	r := rig.New(t)
	r.Write(hermesConfig, unknownModel+"  context_length: 200_000 # a guess\n")
	r.Start()
	r.OK("pin", "300K")
	r.OK("pin", "400,000")
	r.Write(hermesConfig, "theme: dark\n"+r.Read(hermesConfig))
	rig.Contains(t, r.OK("unpin"), "200,000")
	wantFile(r, hermesConfig, "theme: dark\n"+unknownModel+"  context_length: 200_000 # a guess\n")
	r.OK("unpin")
	wantFile(r, hermesConfig, "theme: dark\n"+unknownModel)
}

func TestPinRefusalsLeaveTheFileAlone(t *testing.T) {
	r := rig.New(t)
	r.Start()
	for _, c := range []struct{ config, args, want string }{
		{unknownModel, "pin", "fallback, not a detected limit"},
		{unknownModel, "pin 32K", "64,000"},
		{unknownModel, "pin lots", "not a number"},
		{unknownModel, "pin 200K --home nowhere --model m", "no home"},
		{unknownModel + "all: &all {}\nmodel_overrides: *all\n", "pin 200K", "\n      context_window: 200000"},
		{unknownModel + "broken: [\n", "pin 200K", "line 4"},
		{"model: {provider: bedrock, default: meta.llama3-8b-instruct-v1:0}\n", "pin", "64,000"},
		{"theme: dark\n", "pin 200K", "--model"},
	} {
		r.Write(hermesConfig, c.config)
		if result := r.Ctxd(strings.Fields(c.args)...); result.Code != 2 || !strings.Contains(result.Stderr, c.want) {
			t.Errorf("%s on %q: %+v", c.args, c.config, result)
		}
		wantFile(r, hermesConfig, c.config)
	}
}

func TestPinsForOtherAgentsGoInOurOwnConfig(t *testing.T) {
	r := rig.New(t)
	r.Write(".claude/settings.json", "{}")
	r.Write(".codex/config.toml", "")
	r.Start()
	routes := map[string][]string{
		"CLAUDE_CODE_MAX_CONTEXT_TOKENS": {"--home", "~/.claude", "--model", "claude-haiku-4-5"},
		"model_context_window = 32000":   {"--home", "~/.codex", "--model", "gpt-5.5"},
		"auto:":                          {"--model", "nameless"},
	}
	for want, route := range routes {
		rig.Contains(t, r.OK(append([]string{"pin", "32K"}, route...)...), want, ownConfig, "pinned")
	}
	for _, route := range routes {
		var result struct{ Source, File, Diff string }
		rig.Must(t, json.Unmarshal([]byte(r.OK(append([]string{"unpin", "--json"}, route...)...)), &result))
		if result.Source == "pinned" || result.File != r.Path(ownConfig) || result.Diff == "" {
			t.Errorf("unpin %v: %+v", route, result)
		}
	}
	if _, err := os.Stat(r.Path(ownConfig)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the file that pin made is still there: %v", err)
	}
	wantFile(r, ".claude/settings.json", "{}")
}

func TestConcurrentPinsAllLand(t *testing.T) {
	r := rig.New(t)
	r.Write(hermesConfig, unknownModel)
	r.Start()
	for _, verb := range [][]string{{"pin", "200K"}, {"unpin"}} {
		var commands []*exec.Cmd
		for i := range 8 {
			commands = append(commands, r.Command("ctxd", append(verb, "--model", fmt.Sprint("acme.m", i))...))
			rig.Must(t, commands[i].Start())
		}
		for _, command := range commands {
			rig.Must(t, command.Wait())
		}
		if got := strings.Count(r.Read(hermesConfig), "200000"); verb[0] == "pin" && got != len(commands) {
			t.Errorf("%d pins in:\n%s", got, r.Read(hermesConfig))
		}
	}
	wantFile(r, hermesConfig, unknownModel)
}

func TestAKilledPinDamagesNothing(t *testing.T) {
	r := rig.New(t)
	r.Write(hermesConfig, pinnedAt(200))
	r.Start()
	start := time.Now()
	r.OK("pin", "300K")
	span, random := time.Since(start), rand.New(rand.NewPCG(1, 2))
	held, landed := 300, 0
	for thousands := 301; thousands <= 360; thousands++ {
		pin := r.Command("ctxd", "pin", fmt.Sprint(thousands, "K"))
		rig.Must(t, pin.Start())
		kill := time.AfterFunc(time.Duration(random.Int64N(int64(span))), func() { _ = pin.Process.Kill() })
		acknowledged := pin.Wait() == nil
		kill.Stop()
		if acknowledged || r.Read(hermesConfig) != pinnedAt(held) {
			held = thousands
			landed++
		}
		wantFile(r, hermesConfig, pinnedAt(held))
	}
	t.Logf("%d of 60 pins landed", landed)
	r.OK("unpin")
	wantFile(r, hermesConfig, pinnedAt(200))
	if left, err := os.ReadDir(r.Path(".hermes")); err != nil || len(left) != 1 {
		t.Errorf("left in the home: %v (%v)", left, err)
	}
}

func TestPinSaysWhenItsFigureIsBorrowed(t *testing.T) {
	r := rig.New(t)
	r.Write(hermesConfig, "model: {provider: bedrock, default: us.anthropic.claude-opus-99}\n")
	r.Start()
	rig.Contains(t, r.OK("pin"), "1,000,000", "is a guess, borrowed from")
}
