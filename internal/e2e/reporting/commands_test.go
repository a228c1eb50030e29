package reporting

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

func say(role, text string) string { return fmt.Sprintf(`{"role":%q,"content":%q}`, role, text) }

func photo(bytes int) string {
	return `{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,` + strings.Repeat("A", bytes) + `"}}]}`
}

func request(messages ...string) string {
	return `{"model":"house-model","messages":[` + strings.Join(messages, ",") + `]}`
}

func response(prompt, completion int) string {
	return fmt.Sprintf(`{"model":"house-model-0131","choices":[{"message":%s}],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`,
		say("assistant", "Hello."), prompt, completion)
}

// report pipes input to ctxd report for the session s, and returns its status.
func report(r *rig.Rig, input string, flags ...string) ipc.Status {
	r.T.Helper()
	if got := r.Pipe(input, append([]string{"report", "--session", "s"}, flags...)...); got.Code != 0 || got.Stdout == "" {
		r.T.Fatalf("%.80s: %+v", input, got)
	}
	return r.Status(ipc.Selector{Session: "s"})
}

func TestAConversationReportedTurnByTurn(t *testing.T) {
	r := rig.New(t) // the first report starts the daemon
	// Each of these is one word, and so five tokens with its framing.
	hi, hello, more := say("user", "hi"), say("assistant", "hello"), say("user", "more")
	respelled := "\uFEFF{\r\n\"messages\": [{\"content\": [{\"type\": \"text\", \"text\": \"hi\"}], \"role\": \"user\"}," + hello + "," + more + "]}"
	for _, step := range []struct {
		name, input string
		flags       []string
		state       string
		used, held  int
	}{
		{"request", request(hi), nil, "estimated", 5, 1},
		{"response", response(50_000, 20), nil, "anchored", 50_020, 1},
		{"next request", request(hi, hello, more), nil, "anchored", 50_025, 3},
		{"resent in another spelling", respelled, nil, "anchored", 50_025, 3},
		{"stream", "data: " + response(50_030, 9) + "\n\ndata: [DONE]\n\n", nil, "anchored", 50_039, 3},
		{"reply", hello, nil, "anchored", 50_039, 4},
		{"list", "[" + more + "," + more + "]", nil, "anchored", 50_049, 6},
		{"zero usage", response(0, 0), nil, "anchored", 50_049, 6},
		{"rewind", "[]", []string{"--at", "5"}, "anchored", 50_044, 5},
		{"continued on the server", `{"previous_response_id":"r","input":"more"}`, nil, "anchored", 50_049, 6},
		{"JSON Lines", hello + "\n" + more + "\n", nil, "anchored", 50_059, 8},
		{"saved with its usage", "[" + more + `,{"role":"assistant","content":"hello","usage":{"input_tokens":7}}]`, nil, "anchored", 50_069, 10},
		{"compacted", `{"system":"terse","messages":[` + more + `]}`, nil, "estimated", 11, 1},
	} {
		status := report(r, step.input, step.flags...)
		if a := status.Anchor; a.State != step.state || a.Used != step.used || a.Messages != step.held || status.Window.Route.Model != "house-model" {
			t.Fatalf("%s: %+v on %+v", step.name, a, status.Window.Route)
		}
	}
	r.OK("report", "--session", "s", "--close")
	if r.Status(ipc.Selector{Session: "s"}).Live {
		t.Error("the session outlives --close")
	}
}

func TestAResponseAloneNamesTheModel(t *testing.T) {
	r := rig.New(t)
	if got := report(r, response(9, 1)).Window.Route.Model; got != "house-model-0131" {
		t.Errorf("got %q", got)
	}
}

func TestAnErrorTeachesTheWindow(t *testing.T) {
	r := rig.New(t)
	status := report(r, `{"error":{"message":"prompt is too long: 70000 tokens > 65536 maximum"}}`, "--model", "house-model")
	if status.Window.Tokens != 65_536 || status.Window.Source != "detected" || status.CompressNow.Reason != "overflow" {
		t.Errorf("got %+v, %+v", status.Window, status.CompressNow)
	}
}

func TestASilentlyCutPromptIsAnnounced(t *testing.T) {
	r := rig.New(t)
	report(r, request(say("user", strings.Repeat("word ", 6000))))
	got := r.Pipe(`{"done":true,"prompt_eval_count":4096,"eval_count":8}`, "report", "--session", "s")
	if got.Code != 0 || !strings.Contains(got.Stderr, "cut the prompt") {
		t.Errorf("got %+v", got)
	}
	if status := r.Status(ipc.Selector{Session: "s"}); status.Anchor.Used < 6000 || status.CompressNow.Reason != "overflow" {
		t.Errorf("the cut count was believed: %+v, %+v", status.Anchor, status.CompressNow)
	}
}

func TestAnErrorInsideAStreamIsAnError(t *testing.T) {
	status := report(rig.New(t), `data: {"error": {"message": "Prompt is too long"}}`+"\n\n", "--status", "200")
	if status.CompressNow.Reason != "overflow" {
		t.Errorf("got %+v", status.CompressNow)
	}
}

func TestBadReportsSayWhyAndOpenNothing(t *testing.T) {
	r := rig.New(t)
	r.Start()
	for _, c := range []struct{ input, flags, want string }{
		{response(9, 1), "", "--session"},
		{" \n", "--session s", "empty"},
		{"<html>Bad Gateway</html>", "--session s", "--status"},
		{`{"messages":[{"role":`, "--session s", "JSON"},
		{`{"colour":"blue"}`, "--session s", "not a request"},
		{`{"messages":[7]}`, "--session s", "message 0"},
		{`{"prompt_tokens":-4}`, "--session s", "prompt_tokens"},
		{response(9, 1), "--session s --request missing.json", "missing.json"},
		{response(9, 1), "--session s --status 4000", "HTTP status"},
		{`{"usage":{},}`, "--session s", "byte 13"},
		{response(9, 1), "--session s --at 0", "--at"},
	} {
		got := r.Pipe(c.input, append([]string{"report"}, strings.Fields(c.flags)...)...)
		if got.Code != 2 || !strings.Contains(got.Stderr, c.want) {
			t.Errorf("%s: no %q in %+v", c.input, c.want, got)
		}
	}
	var sessions []ipc.Status
	if r.Call("sessions", nil, &sessions); len(sessions) > 0 {
		t.Errorf("got %d sessions", len(sessions))
	}
}

func TestShrink(t *testing.T) {
	r := rig.New(t)
	body := request(photo(3000), photo(3000)) + "\n"
	smaller := request(`{"role":"user","content":[{"type":"text","text":"[image removed]"}]}`, photo(3000)) + "\n"
	for _, c := range []struct {
		input, flags   string
		code           int
		stdout, stderr string
	}{
		{body, "--max-bytes 1MiB", 0, body, ""},
		{body, "--max-bytes 4,000", 0, smaller, "dropped 1 image"},
		{"", "--max-bytes 4KB --json " + r.Write("request.json", body), 0, smaller, `"drop":[{"message":0,"images":1,`},
		{body, "--max-bytes 100", 1, "", "images alone cannot"},
		{body, "", 2, "", "--max-bytes"},
		{body[:50], "--max-bytes 100", 2, "", "not valid JSON"},
	} {
		got := r.Pipe(c.input, append([]string{"shrink"}, strings.Fields(c.flags)...)...)
		if got.Code != c.code || got.Stdout != c.stdout || !strings.Contains(got.Stderr, c.stderr) {
			t.Errorf("%s: exit %d, %d bytes, %q", c.flags, got.Code, len(got.Stdout), got.Stderr)
		}
	}
	if r.TryCall("hello", nil, nil) == nil {
		t.Error("shrink started a daemon")
	}
}
