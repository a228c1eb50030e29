package probes

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

func TestOnlyConfiguredURLsAreProbedUnasked(t *testing.T) {
	t.Parallel()
	r, configured, stranger := rig.New(t), serve(t, listing(70_000)), serve(t, listing(90_000))
	r.Write(".hermes/.env", "OPENAI_API_KEY=hush\nOPENROUTER_API_KEY=hush\n")
	r.Start()
	named := ipc.Selector{Model: "m", BaseURL: stranger.URL + "/v1"}
	r.Status(named)
	named.Session = "reported"
	r.Report("session.open", named)

	// The survey that finds this route has seen the session's too.
	r.Write(hermesConfig, customRoute("m", configured.URL)+"  api_key: hush\n")
	awaitWindow(r, ipc.Selector{}, 70_000, "detected")
	if got := configured.seen()[0].Header.Get("Authorization"); got != "Bearer hush" {
		t.Errorf("the configured host got %q", got)
	}
	if n := len(stranger.seen()); n > 0 {
		t.Fatalf("a URL from a query and a report got %d requests", n)
	}

	rig.Contains(t, r.OK("probe", "--session", "reported"), "90,000", "detected")
	if got := stranger.seen()[0].Header.Get("Authorization"); got != "" {
		t.Errorf("another host's key went with an explicit probe: %q", got)
	}
}

func TestFailureKeepsTheResultAndHidesSecrets(t *testing.T) {
	t.Parallel()
	r, server := rig.New(t), serve(t, listing(70_000))
	r.Write(hermesConfig, customRoute("m", strings.Replace(server.URL, "//", "//me:hush@", 1)))
	daemon := r.Start()
	awaitWindow(r, ipc.Selector{}, 70_000, "detected")
	if _, password, _ := server.seen()[0].BasicAuth(); password != "hush" {
		t.Errorf("the URL's password arrived as %q", password)
	}

	server.become(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "hush is wrong", http.StatusUnauthorized) })
	failed := r.Ctxd("probe")
	if failed.Code != 2 {
		t.Errorf("a failed probe exits %d", failed.Code)
	}
	rig.Contains(t, failed.Stderr, "HTTP 401")
	explained := r.OK("explain")
	rig.Contains(t, explained, "70,000", "detected", "HTTP 401")
	if all := failed.Stderr + explained + r.OK("status", "--json") + daemon.Log(); strings.Contains(all, "hush") {
		t.Errorf("a secret shows:\n%s", all)
	}
}

func TestLiteLLMIsOnlyATable(t *testing.T) {
	t.Parallel()
	r, proxy := rig.New(t), serve(t, answering(`{"data":[{"id":"m","owned_by":"openai","max_input_tokens":90000}]}`))
	r.Write(hermesConfig, customRoute("m", proxy.URL))
	r.Start()
	awaitWindow(r, ipc.Selector{}, 90_000, "table")
}

// addBadProviders gives each a profile, and returns once all are being probed.
func addBadProviders(r *rig.Rig) map[string]*mock {
	megabyte := []byte(strings.Repeat(`{"id":"x"},`, 100_000))
	servers := map[string]*mock{
		"hangs": serve(r.T, func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }),
		"drips": serve(r.T, func(w http.ResponseWriter, req *http.Request) {
			for drip := time.Tick(20 * time.Millisecond); req.Context().Err() == nil; <-drip {
				fmt.Fprint(w, " ")
				_ = http.NewResponseController(w).Flush()
			}
		}),
		"floods": serve(r.T, func(w http.ResponseWriter, _ *http.Request) {
			for range 1000 {
				if _, err := w.Write(megabyte); err != nil {
					return
				}
			}
		}),
	}
	for name, server := range servers {
		r.Write(".hermes/profiles/"+name+"/config.yaml", customRoute("m", server.URL))
		rig.Eventually(r.T, func() error {
			if len(server.seen()) == 0 {
				return fmt.Errorf("the provider that %s was never probed", name)
			}
			return nil
		})
	}
	return servers
}

func startWithGoodProvider(t testing.TB) (*rig.Rig, *rig.Daemon) {
	r := rig.New(t)
	r.Write(hermesConfig, customRoute("m", serve(t, listing(70_000)).URL))
	daemon := r.Start()
	awaitWindow(r, ipc.Selector{}, 70_000, "detected")
	return r, daemon
}

func TestBadProvidersCostQueriesNothing(t *testing.T) {
	t.Parallel()
	r, daemon := startWithGoodProvider(t)
	before := daemon.Stat("VmHWM")
	servers := addBadProviders(r)

	for _, name := range []string{"hangs", "drips"} {
		if source := r.Status(ipc.Selector{Profile: name}).Window.Source; source != "fallback" {
			t.Errorf("the provider that %s gave a %s window", name, source)
		}
		// Had the query waited for the probe, that would have ended by now.
		if seen := servers[name].seen(); seen[len(seen)-1].Context().Err() != nil {
			t.Errorf("the query was answered only after the provider that %s was given up", name)
		}
	}

	awaitExplanation(r, "more than 4 MiB", "--profile", "floods")
	for range 10 {
		rig.Contains(t, r.Ctxd("probe", "--profile", "floods").Stderr, "more than 4 MiB")
	}
	grown := daemon.Stat("VmHWM") - before
	t.Logf("peak memory grew by %d KiB from %d KiB", grown, before)
	if grown > 10<<10 {
		t.Errorf("eleven floods raised peak memory by %d KiB", grown)
	}
}

func BenchmarkQueryBesideProviders(b *testing.B) {
	r, _ := startWithGoodProvider(b)
	wire, request := rig.Connect(b, r.Socket), []byte(rig.Request("status", ipc.Selector{})+"\n")
	query := func(b *testing.B) {
		for b.Loop() {
			_, err := wire.RoundTrip(request)
			rig.Must(b, err)
		}
	}
	b.Run("good", query)
	addBadProviders(r)
	b.Run("bad", query)
}
