package probe

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/internal/rig"
)

const goodCatalog = `{"acme":{"models":{"one":{"limit":{"context":77000}}}}}`

func tagged(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("ETag", `"v1"`)
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader(goodCatalog))
}

func TestCatalogIsFetchedOnlyWhenItChanged(t *testing.T) {
	server, path := serve(t, tagged), filepath.Join(t.TempDir(), "new", "models.json")
	var done, total int64
	fetch := func(url string) bool {
		t.Helper()
		c, err := FetchCatalog(t.Context(), url, path, true, func(d, n int64) { done, total = d, n })
		rig.Must(t, err)
		return c != nil
	}
	if !fetch(server.URL) || done != int64(len(goodCatalog)) || total != done {
		t.Fatalf("the first fetch reported %d of %d bytes", done, total)
	}

	old := time.Now().Add(-48 * time.Hour)
	rig.Must(t, os.Chtimes(path, old, old))
	if fetch(server.URL) {
		t.Error("an unchanged catalogue was downloaded again")
	}
	if info, err := os.Stat(path); err != nil || !info.ModTime().After(old.Add(time.Hour)) {
		t.Error("an unchanged copy still looks old")
	}

	rig.Must(t, os.WriteFile(path, []byte("{"), 0o600))
	if !fetch(server.URL) {
		t.Error("a damaged copy was called current")
	}
	if !fetch(server.URL + "/mirror") {
		t.Error("one URL's tag was used for another")
	}
}

func TestBadDownloadKeepsTheCopy(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"not a models.dev catalogue": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"error":"hush"}`) },
		"502":                        func(w http.ResponseWriter, _ *http.Request) { http.Error(w, goodCatalog, http.StatusBadGateway) },
		"304":                        func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNotModified) },
		"more than 64 MiB":           func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "1000000000") },
		"redirects":                  func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/elsewhere", http.StatusFound) },
		"closed the connection": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "1000")
			fmt.Fprint(w, goodCatalog)
		},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "models.json")
		rig.Must(t, os.WriteFile(path, []byte("the good copy"), 0o600))
		_, err := FetchCatalog(t.Context(), serve(t, handler).URL+"?token=hush", path, true, nil)
		wantError(t, err, want)
		kept, _ := os.ReadFile(path)
		if files, _ := os.ReadDir(dir); string(kept) != "the good copy" || len(files) != 1 {
			t.Errorf("%s: left %q among %v", want, kept, files)
		}
	}
}

func TestCatalogMirrorMayRedirect(t *testing.T) {
	final := serve(t, tagged)
	mirror := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, final.URL, http.StatusFound) })
	if c, err := FetchCatalog(t.Context(), mirror.URL, filepath.Join(t.TempDir(), "m"), true, nil); c == nil {
		t.Errorf("got no catalogue: %v", err)
	}
}
