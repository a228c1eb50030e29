package probes

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

const catalogCopy = ".cache/ctxd/models.json"

func catalogue(window int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", fmt.Sprintf(`"%d"`, window))
		body := fmt.Sprintf(`{"acme":{"models":{"one":{"limit":{"context":%d}}}}}`, window)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(body))
	}
}

func TestCatalogueIsKeptFresh(t *testing.T) {
	t.Parallel()
	r, server := rig.New(t), serve(t, catalogue(77_000))
	r.Write(ownConfig, "catalog_url: "+server.URL+"\nmodel:\n  provider: acme\n  default: one\n")
	daemon := r.Start()
	awaitWindow(r, ipc.Selector{}, 77_000, "table")

	rig.Contains(t, r.OK("catalog", "update"), "Already up to date")
	if seen := server.seen(); len(seen) != 2 || seen[1].Header.Get("If-None-Match") != `"77000"` {
		t.Errorf("want one download and one conditional request, got %v", seen)
	}

	server.become(answering("<html>Sign in to the network</html>"))
	good := r.Read(catalogCopy)
	failed := r.Ctxd("catalog", "update")
	rig.Contains(t, failed.Stderr, "not a models.dev catalogue")
	if failed.Code != 2 || r.Read(catalogCopy) != good || r.Status(ipc.Selector{}).Window.Tokens != 77_000 {
		t.Errorf("a bad download did harm, or passed for good: %+v", failed)
	}

	server.become(catalogue(88_000))
	updated := r.Ctxd("catalog", "update")
	rig.Contains(t, updated.Stderr+updated.Stdout, "Downloading", "Updated")
	rig.Contains(t, r.OK("window"), "88,000")

	// A copy over a day old is refreshed once a route in use has no row.
	daemon.Stop()
	old := time.Now().Add(-25 * time.Hour)
	rig.Must(t, os.Chtimes(r.Path(catalogCopy), old, old))
	server.become(catalogue(99_000))
	r.Start()
	r.Report("session.open", ipc.Selector{Session: "s", Provider: "acme", Model: "unheard-of"})
	awaitWindow(r, ipc.Selector{}, 99_000, "table")
}
