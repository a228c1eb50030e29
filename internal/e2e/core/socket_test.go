package core

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

func TestBadLinesGetAnErrorAndTheConnectionGoesOn(t *testing.T) {
	r, _ := withFallbackHome(t)
	wire := rig.Connect(t, r.Socket)
	for line, want := range map[string]string{
		`{"id":1,"method":`:                                         `"id":null,"error":{"code":-32700`,
		strings.Repeat("[", 1<<20):                                  `"code":-32700`,
		`[{"id":1,"method":"hello"}]`:                               `"code":-32600`,
		`{"id":"a"}`:                                                `"id":"a","error":{"code":-32600`,
		`{"id":2,"method":"nope"}`:                                  `"id":2,"error":{"code":-32601`,
		`{"id":3,"method":"status","params":[1]}`:                   `"code":-32602`,
		`{"id":4,"method":"status","params":{"cwd":"relative"}}`:    `cwd must be an absolute path`,
		`{"id":5,"method":"status","params":{"format":"{typo}"}}`:   `no field {typo}`,
		`{"id":6,"method":"status","params":{"profile":"missing"}}`: `"code":-32001`,
		strings.Repeat("x", ipc.MaxLine+1):                          `longer than 64 MiB`,
		"line\tnonsense":                                            "error\t",
		"line":                                                      "ok\tctx 128K fallback",
		"line\tformat={window}\\t{source}\tlater=1\r":               "ok\t128K fallback",
		`{"method":"hello"}` + "\n\n" + `{"id":7,"method":"hello"}`: `"id":7,"result"`,
	} {
		if reply := wire.Ask(line); !strings.Contains(reply, want) {
			t.Errorf("%.60q got %.200q, want %q", line, reply, want)
		}
	}
}

func TestSubscriberThatStoppedSendingStillHears(t *testing.T) {
	r, _ := withFallbackHome(t)
	wire := rig.Connect(t, r.Socket)
	wire.Send(rig.Request("subscribe", ipc.Selector{Session: "later"})) // and no newline
	rig.Must(t, wire.CloseWrite())
	rig.Contains(t, wire.Receive(), `"line":""`, "not_found")
	r.Report("session.usage", rig.Usage("later", 64_000, 0))
	rig.Contains(t, wire.Receive(), `"method":"status"`, "ctx 64K/128K 50% fallback")
}

func TestSubscribingAgainReplacesTheSubscription(t *testing.T) {
	r, _ := withFallbackHome(t)
	wire := rig.Connect(t, r.Socket)
	wire.Ask(rig.Request("subscribe", ipc.Selector{Session: "first"}))
	wire.Ask(rig.Request("subscribe", ipc.Selector{Session: "second"}))
	r.Report("session.usage", rig.Usage("first", 1000, 0))
	r.Report("session.usage", rig.Usage("second", 2000, 0))
	rig.Contains(t, wire.Receive(), `"session":"second"`)
}

func TestSubscriberThatDoesNotReadHarmsNobodyAndEndsOnTheLatest(t *testing.T) {
	r, _ := withFallbackHome(t)
	// Long statuses fill the socket's buffer in a few changes.
	for i := range 100 {
		r.Report("session.usage", rig.Usage(fmt.Sprint("filler-", i), 1000, 0))
	}
	slow, quick := rig.Connect(t, r.Socket), rig.Connect(t, r.Socket)
	slow.Ask(rig.Request("subscribe", ipc.Query{Selector: ipc.Selector{Session: "s"}, All: true}))
	quick.Ask(rig.Request("subscribe", ipc.Selector{Session: "s"}))
	const changes = 60
	for i := 1; i <= changes; i++ {
		r.Report("session.usage", rig.Usage("s", 1000*i, 0))
		rig.Contains(t, quick.Receive(), fmt.Sprintf(`"used":%d,`, 1000*i))
	}
	heard := 0
	for used := 0; used != 1000*changes; heard++ {
		var notification struct{ Params ipc.Status }
		rig.Must(t, json.Unmarshal([]byte(slow.Receive()), &notification))
		used = notification.Params.Anchor.Used
	}
	if heard > changes/2 {
		t.Fatalf("%d of %d changes were queued for a reader that was away", heard, changes)
	}
}

func TestWatchShowsEverySessionAndOutlivesTheDaemon(t *testing.T) {
	r, d := withFallbackHome(t)
	watch := r.Command("ctxd", "watch")
	output, err := watch.StdoutPipe()
	rig.Must(t, err)
	rig.Must(t, watch.Start())
	defer watch.Wait()         //nolint:errcheck // it is killed
	defer watch.Process.Kill() //nolint:errcheck // it runs until then
	lines := bufio.NewScanner(output)
	expect := func(want string) {
		t.Helper()
		if !lines.Scan() || lines.Text() != want {
			t.Fatalf("watch printed %q, want %q", lines.Text(), want)
		}
	}
	expect("ctx 128K fallback")
	r.Report("session.usage", rig.Usage("elsewhere", 64_000, 0))
	expect("elsewhere\tctx 64K/128K 50% fallback")
	r.Call("session.close", ipc.Selector{Session: "elsewhere"}, nil)
	expect("elsewhere\tended")
	d.Kill()
	r.Write(".hermes/config.yaml", unknownOnBedrock+"  context_length: 200000\n")
	expect("ctx 200K pinned")
}

func TestOutputStaysText(t *testing.T) {
	r, _ := withFallbackHome(t)
	const hostile = "evil\x1b]0;title\a\n\u009b31m\u202e"
	open(r, ipc.Selector{Session: hostile, Cwd: r.Path(hostile), Provider: "custom", Model: hostile})
	for _, args := range [][]string{{"status"}, {"explain"}, {"sessions"}, {"doctor"}, {"status", "--format", "{model}{session}"}} {
		result := r.Ctxd(append(args, "--session", hostile)...)
		if output := result.Stdout + result.Stderr; !strings.Contains(output, "evil") || strings.ContainsAny(output, "\x1b\a\u009b\u202e") {
			t.Errorf("%v printed %q", args, output)
		}
	}
}
