package probe

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/ctxd-project/ctxd/resolver/catalog"
)

const (
	stockCatalogURL = "https://models.dev/api.json"
	maxCatalogBytes = 64 << 20
	catalogTimeout  = 2 * time.Minute
	maxRedirects    = 5
)

// FetchCatalog brings the copy of models.dev at path up to date from url, which
// is empty for models.dev itself. It returns nil if the copy was current, and
// then only renews its modification time. The copy is replaced at once and only
// by a download that parses. progress may be nil; its total is negative when
// unknown. Errors are of type [*Error].
func FetchCatalog(ctx context.Context, url, path string, offline bool, progress func(done, total int64)) (*catalog.Catalog, error) {
	u, err := parseURL("the catalogue's address", cmp.Or(url, stockCatalogURL))
	if err != nil {
		return nil, err
	}
	req := (&http.Request{Method: http.MethodGet, URL: u, Header: http.Header{}}).WithContext(ctx)
	etag := storedETag(url, path)
	if etag != "" {
		req.Header.Set("If-None-Match", etag)
	}
	client := newClient(Target{Offline: offline}, catalogTimeout, maxCatalogBytes)
	if u.User == nil && u.RawQuery == "" { // With no credential to lose, a mirror may redirect.
		client.CheckRedirect = followFew
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, describe(u.Host, err)
	}
	defer resp.Body.Close()

	switch {
	case resp.StatusCode == http.StatusNotModified && etag != "":
		return nil, unsaved(os.Chtimes(path, time.Time{}, time.Now()))
	case resp.StatusCode != http.StatusOK:
		return nil, refusal(u.Host, resp.StatusCode)
	}
	fresh, err := install(path, &download{host: u.Host, resp: resp, progress: progress})
	if err == nil {
		// Losing the tag costs one download, so its failure is none of ours.
		_ = renameio.WriteFile(path+".etag", []byte(fingerprint(url, path)+resp.Header.Get("ETag")), 0o600)
	}
	return fresh, err
}

func followFew(req *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects || via[0].URL.Scheme == "https" && req.URL.Scheme != "https" {
		return http.ErrUseLastResponse
	}
	return nil
}

// install goes through a file, so that an endless body costs no memory.
func install(path string, body *download) (*catalog.Catalog, error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, unsaved(err)
	}
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithPermissions(0o600))
	if err != nil {
		return nil, unsaved(err)
	}
	defer pending.Cleanup() //nolint:errcheck // Nothing more can be done about a leftover.
	if _, err := io.Copy(pending, body); err != nil {
		return nil, cmp.Or(body.err, unsaved(err))
	}
	data, err := os.ReadFile(pending.Name())
	if err != nil {
		return nil, unsaved(err)
	}
	fresh, err := catalog.Parse(data)
	if err != nil {
		return nil, failure("%s sent something that is not a models.dev catalogue", body.host)
	}
	if err := pending.CloseAtomicallyReplace(); err != nil {
		return nil, unsaved(err)
	}
	return fresh, nil
}

func unsaved(err error) error {
	if err == nil {
		return nil
	}
	return failure("the catalogue could not be saved: %v", err)
}

// A download reports its progress, and keeps the network's errors apart from
// the disk's.
type download struct {
	host     string
	resp     *http.Response
	progress func(done, total int64)
	done     int64
	err      error
}

func (d *download) Read(p []byte) (int, error) {
	n, err := d.resp.Body.Read(p)
	if d.done += int64(n); n > 0 && d.progress != nil {
		d.progress(d.done, d.resp.ContentLength)
	}
	if err != nil && err != io.EOF {
		d.err = describe(d.host, err)
	}
	return n, err
}

// storedETag returns the tag only while it still describes this file from this
// URL. Otherwise a damaged copy would be called current for ever.
func storedETag(url, path string) string {
	stored, _ := os.ReadFile(path + ".etag")
	if etag, ok := strings.CutPrefix(string(stored), fingerprint(url, path)); ok {
		return strings.TrimSpace(etag)
	}
	return ""
}

func fingerprint(url, path string) string {
	hash := sha256.New()
	fmt.Fprintln(hash, url)
	if f, err := os.Open(path); err == nil {
		defer f.Close()
		_, _ = io.Copy(hash, f) // A failed read gives a fingerprint that matches nothing.
	}
	return fmt.Sprintf("%x ", hash.Sum(nil))
}
