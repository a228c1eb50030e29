package bench

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

// withSession starts a daemon with a Hermes home and one session in it.
func withSession(b *testing.B) (r *rig.Rig, d *rig.Daemon, here ipc.Selector) {
	r = rig.New(b)
	r.Write(".hermes/config.yaml", pinned(200_000))
	d = r.Start()
	here = ipc.Selector{Cwd: r.Mkdir("src/app/internal")}
	r.Report("session.open", ipc.OpenParams{Selector: ipc.Selector{Session: "s", Cwd: r.Path("src/app")}})
	r.Report("session.usage", rig.Usage("s", 42_000, 500))
	return r, d, here
}

func startEcho(b *testing.B, r *rig.Rig) *rig.Wire {
	server := r.Command(install(b, "./internal/bench/echo"), r.Path("echo.sock"))
	rig.Must(b, server.Start())
	b.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	return rig.Connect(b, r.Path("echo.sock"))
}

func BenchmarkQuery(b *testing.B) {
	r, _, here := withSession(b)
	echo, wire := startEcho(b, r), rig.Connect(b, r.Socket)
	for _, method := range []string{"window", "explain", "anchor", "compress_now", "status", "sessions", "line"} {
		b.Run(method, func(b *testing.B) {
			request := rig.Request(method, here)
			if method == "line" {
				request = "line\tcwd=" + here.Cwd
			}
			times := race(100, 300, roundTrip(b, wire, request), roundTrip(b, echo, request))
			reportTime(b, "median", times[0].median())
			reportRatio(b, "median/echo", times[0].median(), times[1].median())
			reportRatio(b, "p99/echo", times[0].quantile(0.99), times[1].quantile(0.99))
		})
	}
}

// BenchmarkQueryUnderLoad has 1,000 sessions, 200 subscribers, and a config
// that is rewritten 20 times a second.
func BenchmarkQueryUnderLoad(b *testing.B) {
	idle, _, idleHere := withSession(b)
	r, _, here := withSession(b)
	for i := range 1000 {
		id, dir := fmt.Sprint("load-", i), r.Path(fmt.Sprint("load/", i%250))
		r.Report("session.open", ipc.OpenParams{Selector: ipc.Selector{Session: id, Cwd: dir}})
		r.Report("session.usage", rig.Usage(id, 1000+i, 10))
		if i < 200 {
			subscriber := rig.Connect(b, r.Socket)
			subscriber.Send(rig.Request("subscribe", ipc.Selector{Cwd: dir}) + "\n")
			go io.Copy(io.Discard, subscriber) //nolint:errcheck // it ends when the benchmark closes the connection
		}
	}
	ctx, stop := context.WithCancel(b.Context())
	var rewriting sync.WaitGroup
	defer rewriting.Wait()
	defer stop()
	rewriting.Go(func() {
		for tick, n := time.Tick(50*time.Millisecond), 0; ctx.Err() == nil; n++ {
			<-tick
			if err := os.WriteFile(r.Path(".hermes/config.yaml"), []byte(pinned(200_000+1000*n)), 0o600); err != nil {
				b.Error(err)
			}
		}
	})
	times := race(200, 300,
		roundTrip(b, rig.Connect(b, r.Socket), rig.Request("status", here)),
		roundTrip(b, rig.Connect(b, idle.Socket), rig.Request("status", idleHere)))
	reportTime(b, "median", times[0].median())
	reportRatio(b, "median/idle", times[0].median(), times[1].median())
	reportRatio(b, "p99/idle", times[0].quantile(0.99), times[1].quantile(0.99))
}

// BenchmarkLongHistory sets a session of 100,000 messages beside one of 100.
func BenchmarkLongHistory(b *testing.B) {
	r, _, _ := withSession(b)
	for id, length := range map[string]int{"short": 100, "long": 100_000} {
		history := make([]ipc.Raw, length)
		for i := range history {
			history[i] = rig.Message("user", fmt.Sprint("message ", i))
		}
		r.Report("session.messages", rig.Appending(id, history...))
	}
	wire, text := rig.Connect(b, r.Socket), rig.Message("tool", rig.Words(200))
	for _, call := range []struct {
		method string
		params func(id string) any
	}{
		{"session.messages", func(id string) any { return rig.Appending(id, text) }},
		{"session.usage", func(id string) any { return rig.Usage(id, 50_000, 100) }},
		{"status", func(id string) any { return ipc.Selector{Session: id} }},
	} {
		b.Run(call.method, func(b *testing.B) {
			times := race(10, 20,
				roundTrip(b, wire, rig.Request(call.method, call.params("long"))),
				roundTrip(b, wire, rig.Request(call.method, call.params("short"))))
			reportTime(b, "median", times[0].median())
			reportRatio(b, "long/short", times[0].median(), times[1].median())
		})
	}
}

// BenchmarkBesideHugeMessage times one session's reports while another's 30 MB
// message is being counted.
func BenchmarkBesideHugeMessage(b *testing.B) {
	r, _, _ := withSession(b)
	report := roundTrip(b, rig.Connect(b, r.Socket), rig.Request("session.messages", rig.Appending("s", rig.Message("tool", rig.Words(200)))))
	alone := race(1, 300, report)[0]
	rig.Connect(b, r.Socket).Send(rig.Request("session.messages", rig.Appending("huge", rig.Message("tool", rig.Words(6_000_000)))) + "\n")
	beside := race(1, 1000, report)[0]
	reportTime(b, "median", beside.median())
	reportRatio(b, "beside/alone", beside.median(), alone.median())
}

// BenchmarkSaveToSubscriber times a saved pin on its way to a widget.
func BenchmarkSaveToSubscriber(b *testing.B) {
	r, _, here := withSession(b)
	subscriber := rig.Connect(b, r.Socket)
	subscriber.Ask(rig.Request("subscribe", here))
	tokens := 200_000
	times := race(40, 1, func() time.Duration {
		tokens += 1000
		began := time.Now()
		r.Write(".hermes/config.yaml", pinned(tokens))
		for want, line := fmt.Sprintf(`"tokens":%d`, tokens), ""; !strings.Contains(line, want); {
			line = subscriber.Receive()
		}
		return time.Since(began)
	})[0]
	reportTime(b, "median", times.median())
	reportTime(b, "worst", times.quantile(1))
}
