// Package hermes tests the daemon and the plugin against a stand-in for Hermes.
package hermes

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ctxd-project/ctxd/internal/e2e/hermes/standin"
	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

const (
	pinned = "model:\n  provider: zai\n  default: glm-5\n  context_length: 200000\n"
	terra  = "model:\n  provider: bedrock\n  default: us.openai.gpt-6.1-terra\n"
	// onTerra holds the fields that the API events share.
	onTerra = `route = {"provider": "bedrock", "model": "us.openai.gpt-6.1-terra", "base_url": "https://bedrock-runtime.us-east-1.amazonaws.com"}`
)

var session = ipc.Selector{Session: "s"}

func TestFollowsASessionWithNoSetUp(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write(".hermes/config.yaml", pinned)
	project := r.Mkdir("project")
	r.Start()
	hermes := standin.Start(t, r.Path(".hermes"))
	for _, step := range []struct{ script, line string }{
		{``, "ctx 200K pinned"},
		{fmt.Sprintf(`connect(); s = Session(model="glm-5", cwd=%q); s.register(); s.turn(42_000)`, project), "ctx 42K/200K 21% pinned"},
		{fmt.Sprintf(`Session("job", source="cron", cwd=%q).turn(5000); s.turn(150_000)`, project), "ctx 150K/200K 75% pinned compress"},
		{`s.compact(1)`, "ctx ~"},
		{`s.turn(8000); s.switch("claude-haiku-4-5", "anthropic", "https://api.anthropic.com")`, "ctx 8K/200K 4%\n"},
		{fmt.Sprintf(`c = s.compact_into("child", model="glm-5", cwd=%q, billing_provider="zai"); c.config = {}; c.turn(20_000)`, project), "ctx 20K/200K 10% pinned"},
	} {
		hermes.Do(step.script)
		r.AwaitStatus(ipc.Selector{Cwd: project}, func(s ipc.Status) bool {
			return strings.HasPrefix(s.Line+"\n", step.line) && s.Others == 0
		})
	}
	if ended := r.Status(session); ended.Live || ended.Anchor.PromptTokens != 8000 {
		t.Errorf("the parent, asked for by ID: %+v", ended)
	}
	hermes.Kill()
	r.AwaitLine("ctx 200K pinned", "--cwd", project)
}

// withPlugin installs the plugin and loads it into a stand-in.
func withPlugin(t *testing.T, r *rig.Rig) *standin.Hermes {
	r.Write(".hermes/config.yaml", terra)
	r.OK("install", "hermes")
	hermes := standin.Start(t, r.Path(".hermes"), r.Env()...)
	hermes.Do(fmt.Sprintf("load_plugin(%q); %s", r.Mkdir("project"), onTerra))
	return hermes
}

func TestPluginAddsWhatTheDatabaseLacks(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	daemon := r.Start()
	hermes := withPlugin(t, r)
	r.Mkdir(".hermes/profiles/work")
	r.Write(".hermes/active_profile", "work\n")

	hermes.Do(`connect(); s = Session(model=route["model"]); s.say("user", "hush é")
		for request in [{"body": {"toolConfig": {"tools": [{"name": "ls"}]}}}, {"_truncated": True}]: fire("pre_api_request", request_messages=s.memory, request=request, tool_count=1, **route)
		s.anchor(40_000, 500)
		fire("post_api_request", usage={"prompt_tokens": 40_000, "input_tokens": 7, "output_tokens": 500}, context_length=128_000, **route)
		s.say("assistant", "reply"); s.say("tool", "word " * 1000)`)
	status := r.AwaitStatus(ipc.Selector{Cwd: r.Path("project")}, func(s ipc.Status) bool {
		return s.Anchor.AppendedMessages == 1 && s.Anchor.Bytes == int64(len(`[{"role":"user","content":"hush é"}]`+`[{"name":"ls"}]`))
	})
	if used := status.Anchor.Used; used < 41_400 || used > 41_700 || status.Window.Route.Home != r.Path(".hermes") {
		t.Errorf("want the anchor and one tool result, once each, in the root's home: %+v", status)
	}
	rig.Contains(t, status.Line, "41K/128K", "fallback")
	rig.Contains(t, r.OK("status", "--session", "s"), "128,000", "1,050,000", "ctxd pin")

	hermes.Do(`fire("api_request_error", status_code=413, error={"type": "E", "message": "Request Entity Too Large"}, **route)`)
	r.AwaitStatus(session, func(s ipc.Status) bool { return s.CompressNow.Reason == "bytes" })
	hermes.Do(`s.compact(1); fire("post_compaction", old_session_id="s")`)
	r.AwaitStatus(session, func(s ipc.Status) bool { return s.Anchor.State == "estimated" && !s.CompressNow.Compress })

	// A daemon that starts later catches up at the next event.
	daemon.Stop()
	rig.Must(t, os.RemoveAll(r.Path(".local/state")))
	r.Start()
	hermes.Do(`fire("api_request_error", status_code=400, error={"message": "prompt is too long: 130000 tokens > 120000 maximum"}, **route)`)
	r.AwaitStatus(session, func(s ipc.Status) bool {
		return s.CompressNow.Reason == "overflow" && s.AgentWindow == 128_000 && s.Window.Tokens == 120_000
	})
	hermes.Do(`fire("post_api_request", usage=None, **route)`)
	r.AwaitStatus(session, func(s ipc.Status) bool { return s.Live && !s.CompressNow.Compress })

	hermes.Do(`fire("on_session_finalize")`)
	hermes.Exit()
	r.AwaitStatus(session, func(s ipc.Status) bool { return !s.Live })
}

func TestPluginCarriesTheWindowIntoAChildSession(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Start()
	withPlugin(t, r).Do(`fire("post_compaction", session_id="unseen")
		fire("post_api_request", usage={"prompt_tokens": 97_000}, context_length=128_000, **route)
		fire("post_compaction", session_id="child", old_session_id="s")`)
	r.AwaitStatus(ipc.Selector{Cwd: r.Path("project")}, func(s ipc.Status) bool {
		return s.Session == "child" && s.Others == 0 && s.Window.Tokens == 128_000
	})
	if sessions := r.OK("sessions"); strings.Contains(sessions, "unseen") {
		t.Errorf("a compaction made a session up:\n%s", sessions)
	}
}

func TestPluginSendsNoMessageText(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	hermes := withPlugin(t, r)
	hermes.Do(`import queue; batches = queue.Queue(); sys.modules["plugin"].send = batches.put
		text = dict.fromkeys(["request", "response", "user_message", "assistant_message"], "hush")
		for event in hooks: fire(event, request_messages=[{"content": "hush"}], conversation_history=["hush"], old_session_id="s", **text, **route)
		sent = [batches.get(timeout=20) for _ in hooks]
		assert "hush" not in repr(sent), sent`)
}

// More events than the queue holds, some of them nonsense, must all return at once.
func TestPluginNeverHoldsUpOrBreaksATurn(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	hermes := withPlugin(t, r)
	const flood = `for event in list(hooks) * 100: fire(event, usage="?", error=5, request_messages=[{"x": object()}], **route)
		for event in hooks: fire(event, session_id=None); fire(event, request_messages=7, platform=[1])`
	hermes.Do(flood)
	daemon := r.Start()
	daemon.Signal(syscall.SIGSTOP)
	hermes.Do(flood)
	daemon.Signal(syscall.SIGCONT)
	hermes.Do(`fire("post_api_request", session_id="next", usage={"prompt_tokens": 900, "output_tokens": 5}, **route)`)
	r.AwaitStatus(ipc.Selector{Session: "next"}, func(s ipc.Status) bool { return s.Anchor.Used == 905 })
}

func TestInstallGoesWhereHermesWould(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	if result := r.Ctxd("install", "hermes"); result.Code == 0 || !strings.Contains(result.Stderr, "no Hermes home") {
		t.Errorf("with no home: %+v", result)
	}
	const config = "\ufeff# mine\r\nmodel: x   # kept\r\nplugins:\r\n  enabled:\r\n  - other\r\n"
	homes := []string{".hermes", ".hermes/profiles/work", "elsewhere"}
	for _, home := range homes {
		r.Write(home+"/config.yaml", config)
	}
	r.Write(".hermes/active_profile", "work\n")
	for i, flags := range [][]string{{"--profile", "default"}, nil, {"--home", "elsewhere"}} {
		rig.Contains(t, r.OK(slices.Concat([]string{"install", "hermes"}, flags)...), "created", "updated", homes[i]+"/config.yaml")
		if again := r.OK(slices.Concat([]string{"install", "hermes"}, flags)...); strings.Count(again, "unchanged") != 3 {
			t.Errorf("a second install: %s", again)
		}
		if got := r.Read(homes[i] + "/config.yaml"); got != config+"  - ctxd\r\n" {
			t.Errorf("%s: the config became %q", homes[i], got)
		}
		r.Write(homes[i]+"/plugins/ctxd/__pycache__/x.pyc", "")
		r.OK(slices.Concat([]string{"uninstall", "hermes"}, flags)...)
		if _, err := os.Stat(r.Path(homes[i] + "/plugins/ctxd")); err == nil || r.Read(homes[i]+"/config.yaml") != config {
			t.Errorf("%s: uninstall left something behind", homes[i])
		}
	}
	rig.Contains(t, r.Ctxd("install", "hermes", "--profile", "play").Stderr, "default, work")

	for _, unsafe := range []string{"plugins: [", "plugins:\n  disabled: [ctxd]\n"} {
		r.Write("elsewhere/config.yaml", unsafe)
		rig.Contains(t, r.OK("install", "hermes", "--home", "elsewhere"), "not enabled", "hermes -p default plugins enable ctxd")
		if got := r.Read("elsewhere/config.yaml"); got != unsafe {
			t.Errorf("%q became %q", unsafe, got)
		}
	}
}
