package faults

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

// TestKillLosesNothingAcknowledged kills the daemon, and a pin command, at a
// random point in a stream of reports and probes.
func TestKillLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Setenv("CTXD_AUTOSTART", "0")
	var served atomic.Int64 // the window, which grows with every probe
	served.Store(100_000)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path != "/v1/models" {
			http.NotFound(w, req)
			return
		}
		fmt.Fprintf(w, `{"data":[{"id":"m","max_model_len":%d}]}`, served.Add(1))
	}))
	defer server.Close()
	probed := ipc.Selector{Provider: "custom", Model: "m", BaseURL: server.URL + "/v1"}
	intact := regexp.MustCompile(`^` + regexp.QuoteMeta(config) + `(?s:.*\d{6}.*\n)?$`)

	random := seeded(1)
	var messages, window int // as last acknowledged
	for round := range length(10, 200) {
		d := r.Start()
		if round > 0 {
			if got := r.Status(ipc.Selector{Session: "s"}).Anchor.Messages; got != messages && got != messages+1 {
				t.Fatalf("round %d: %d messages were acknowledged, and %d are there", round, messages, got)
			}
			if got := r.Status(probed).Window.Tokens; window > 0 && (got < window || got > int(served.Load())) {
				t.Fatalf("round %d: a window of %d was acknowledged, and it is %d", round, window, got)
			}
		}
		pinned := 200_000 + round
		pinning := r.Command("ctxd", "pin", fmt.Sprint(pinned))
		rig.Must(t, pinning.Start())

		acknowledged := make(chan struct{}, 1000)
		var clients sync.WaitGroup
		clients.Go(func() {
			defer close(acknowledged)
			var status ipc.Status
			for len(acknowledged) < cap(acknowledged) && r.TryCall("session.messages", rig.Appending("s", rig.Message("user", "hi")), &status) == nil {
				messages = status.Anchor.Messages
				acknowledged <- struct{}{}
			}
		})
		clients.Go(func() {
			var e ipc.Explanation
			for r.TryCall("probe", probed, &e) == nil {
				window = e.Tokens
			}
		})
		for range 1 + random.IntN(40) {
			<-acknowledged
		}
		d.Kill()
		_ = pinning.Process.Kill() // it may have finished
		finished := pinning.Wait() == nil
		clients.Wait()
		if text := r.Read(configFile); !intact.MatchString(text) || finished && !strings.Contains(text, fmt.Sprint(pinned)) {
			t.Fatalf("round %d left the config as:\n%s", round, text)
		}
	}
	r.Start()
	if notes := r.Status(ipc.Selector{}).Notes; window == 0 || rig.FindNote(notes, "config_error") != nil || rig.FindNote(notes, "state_corrupt") != nil {
		t.Fatalf("last probed window %d; notes %+v", window, notes)
	}
	// The history itself, not only its length, came through.
	if s := r.Report("session.messages", rig.Appending("s")); s.Anchor.Messages < messages {
		t.Fatalf("the ledger has %d of %d messages", s.Anchor.Messages, messages)
	}
}

func TestFiftyStartersLeaveOneDaemon(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	results := make([]rig.Result, 50)
	var starters sync.WaitGroup
	for i := range results {
		starters.Go(func() { results[i] = r.Ctxd("start") })
	}
	starters.Wait()
	for _, result := range results {
		if result.Code != 0 || result.Stdout != results[0].Stdout {
			t.Fatalf("%+v beside %+v", result, results[0])
		}
	}
	if log := r.Read(".local/state/ctxd/daemon.log"); strings.Count(log, "msg=serving") != 1 {
		t.Fatalf("not one daemon:\n%s", log)
	}
}

func TestDeletedSocketComesBack(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	d := r.Start()
	kept := r.Dial()
	for _, path := range []string{r.Socket, filepath.Dir(r.Socket)} {
		_ = os.RemoveAll(path) // it fails only if the daemon is back already
		rig.Eventually(t, func() error {
			var hello ipc.Hello
			if err := r.TryCall("hello", nil, &hello); err != nil || hello.PID == d.PID {
				return err
			}
			return errors.New("another daemon answers")
		})
	}
	rig.Must(t, kept.Call(context.Background(), "status", nil, nil))
}
