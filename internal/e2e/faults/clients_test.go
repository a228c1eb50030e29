package faults

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

func TestHostileClientsAreBoundedAndHarmNobody(t *testing.T) {
	r := newRig(t)
	// Past this much private memory, the daemon would die.
	d := r.StartCommand(r.Command("sh", "-c", "ulimit -d 800000; exec ctxd serve"))
	status := rig.Request("status", nil)

	for range 100 {
		rig.Connect(t, r.Socket).Send(status[:20]) // stalls in mid-line
	}
	deaf, dripping := rig.Connect(t, r.Socket), rig.Connect(t, r.Socket)
	go deaf.Write(bytes.Repeat([]byte(status+"\n"), 200_000)) //nolint:errcheck // it ends when the test closes the connection

	huge := []byte(rig.Request("diagnose", ipc.ErrorParams{Body: ipc.Text(strings.Repeat("a", 40<<20))}) + "\n")
	nested := append(bytes.Repeat([]byte("["), 40<<20), '\n')
	endless := append(bytes.Repeat([]byte("x"), ipc.MaxLine+1), '\n')
	var floods sync.WaitGroup
	for i := range length(9, 60) {
		wire := rig.Connect(t, r.Socket)
		floods.Go(func() {
			reply, err := wire.RoundTrip([][]byte{huge, nested, endless}[i%3])
			expected := []string{`"kind":"other"`, "nests deeper", "longer than 64 MiB"}[i%3]
			if err != nil || !bytes.Contains(reply, []byte(expected)) && !bytes.Contains(reply, []byte("try again")) {
				t.Errorf("flood %d got %q, %v", i, reply, err)
			}
		})
	}
	for i := range len(status) {
		dripping.Send(status[i : i+1])
		r.Report("session.messages", rig.Appending("s", rig.Message("tool", rig.Words(2000))))
	}
	floods.Wait()
	rig.Contains(t, dripping.Ask(""), "ctx 128K fallback")

	if peak := d.Stat("VmHWM"); peak > 450<<10 {
		t.Errorf("memory peaked at %d KiB", peak)
	}
	rig.Eventually(t, func() error {
		if resident := d.Stat("VmRSS"); resident > 70<<10 {
			return fmt.Errorf("%d KiB are still resident", resident)
		}
		return nil
	})
}

func TestRunningOutOfDescriptorsPasses(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const limit = 48
	d := r.StartCommand(r.Command("sh", "-c", fmt.Sprintf("ulimit -n %d; exec ctxd serve", limit)))
	r.AwaitLine("ctx 128K fallback")
	kept := rig.Connect(t, r.Socket)
	kept.Ask("line")
	var hogs []*rig.Wire
	for range 2 * limit {
		hogs = append(hogs, rig.Connect(t, r.Socket))
	}
	rig.Eventually(t, func() error {
		if open := descriptors(t, d.PID); open < limit {
			return fmt.Errorf("only %d are open", open)
		}
		return nil
	})
	pin(r, 300_000)
	// The last good values are served, with a note.
	rig.Eventually(t, func() error {
		if line := kept.Ask("line"); line != "ok\tctx 128K fallback !" {
			return fmt.Errorf("the line is %q", line)
		}
		return nil
	})
	for _, hog := range hogs {
		hog.Close()
	}
	r.AwaitLine("ctx 300K pinned")
}

// TestRunningOutOfWatches lowers the limit in a user namespace of the daemon's own.
func TestRunningOutOfWatches(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.StartCommand(r.Command(rig.Tool(t, "unshare"), "--map-root-user", "sh", "-c", "echo 1 >/proc/sys/user/max_inotify_watches && exec ctxd serve"))
	awaitNote(r, "watch_degraded", true)
	pin(r, 300_000)
	r.AwaitLine("ctx 300K pinned !")
	rig.Contains(t, r.Ctxd("doctor").Stdout, "polled")
}

func TestAnotherUserIsRefused(t *testing.T) {
	t.Parallel()
	netcat := rig.Tool(t, "nc")
	if os.Getuid() != 0 {
		rig.Unavailable(t, "becoming another user needs root")
	}
	r := newRig(t)
	r.Start()
	// With the file modes out of the way, only the peer check is left.
	for path := r.Socket; path != filepath.Dir(filepath.Dir(r.Home)); path = filepath.Dir(path) {
		rig.Must(t, os.Chmod(path, 0o777))
	}
	stranger := r.Command(netcat, "-d", "-U", r.Socket)
	stranger.Dir, stranger.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	rig.Contains(t, r.Run(stranger).Stdout, `"code":-32003`)
}

func TestKeysAndMessageTextGoNowhere(t *testing.T) {
	t.Parallel()
	const secret = "zqxsecretzqx"
	r := rig.New(t)
	r.Setenv("OPENAI_API_KEY", secret)
	url := "https://user:" + secret + "@llm.example/v1?key=" + secret
	r.Write(".hermes/.env", "KEY="+secret+"\nbroken line "+secret+"\nPIN='"+secret+"'\n")
	r.Write(configFile, "model:\n  default: m\n  base_url: "+url+"\n  api_key: ${KEY}\n  context_length: ${PIN}\n")
	r.Write(".hermes/profiles/broken/config.yaml", "model:\n  api_key: *"+secret+"\n")
	r.Write(".claude/settings.json", `{"env":{"ANTHROPIC_API_KEY":"`+secret+`"} `+secret)
	r.Write(".codex/config.toml", "token = "+secret+"\n")
	r.Write(".claude/projects/-app/5f0c3c1e-7a54-4c1b-9d0e-2b6f8a1d4e77.jsonl",
		`{"type":"user","uuid":"a","parentUuid":null,"cwd":"/app","message":{"role":"user","content":"`+secret+`"}}`+"\n"+secret+"\n")
	d := r.Start()

	wire, text := rig.Connect(t, r.Socket), rig.Message("user", secret)
	var seen strings.Builder
	for _, line := range []string{
		rig.Request("session.open", ipc.OpenParams{Selector: ipc.Selector{Session: "s", Model: "m", BaseURL: url}, System: text, Tools: text}),
		rig.Request("session.messages", rig.Appending("s", text)),
		rig.Request("session.messages", map[string]any{"session": "s", "messages": []string{secret}, "at": secret}),
		rig.Request("session.usage", ipc.UsageParams{Session: "s", Usage: text, Message: text}),
		rig.Request("session.usage", map[string]any{"session": "s", "usage": secret}),
		rig.Request("session.error", ipc.ErrorParams{Session: "s", Status: 400, Body: "maximum context length is 9000 tokens: " + secret}),
		rig.Request("explain", ipc.Selector{Session: "s"}),
		`{"` + secret,
	} {
		seen.WriteString(wire.Ask(line))
	}
	for _, command := range []string{"status", "explain", "sessions", "doctor", "probe"} {
		fmt.Fprint(&seen, r.Ctxd(command), r.Ctxd(command, "--json"))
	}
	seen.WriteString(d.Log())
	rig.Must(t, filepath.WalkDir(r.Path(".local"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			seen.WriteString(r.Read(path))
		}
		return err
	}))
	for _, proof := range []string{"llm.example", "claude-code", "9000", "SQLite format"} {
		if !strings.Contains(seen.String(), proof) {
			t.Errorf("what was searched has no %q, so it is not everything", proof)
		}
	}
	if before, after, leaked := strings.Cut(seen.String(), secret); leaked {
		t.Fatalf("leaked: %q", before[max(len(before)-200, 0):]+secret+after[:min(len(after), 100)])
	}
}
