package probe

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpproxy"

	"github.com/ctxd-project/ctxd/resolver"
)

const (
	maxReplyBytes  = 4 << 20 // counted after decompression
	maxHeaderBytes = 64 << 10
	inMemoryBytes  = 64 << 10
)

// newClient returns the only kind of HTTP client that ctxd uses, the AWS SDK
// included. It follows no redirect and keeps no connection. Every request ends
// within timeout, and no body yields more than limit bytes.
func newClient(t Target, timeout time.Duration, limit int64) *http.Client {
	proxy := (&httpproxy.Config{
		HTTPProxy:  t.env("HTTP_PROXY", "http_proxy"),
		HTTPSProxy: t.env("HTTPS_PROXY", "https_proxy"),
		NoProxy:    t.env("NO_PROXY", "no_proxy"),
	}).ProxyFunc()
	transport := &http.Transport{
		Proxy: func(req *http.Request) (*url.URL, error) {
			// Offline, even a proxy on loopback would carry the request out.
			if t.Offline || resolver.IsLoopback(req.URL.Hostname()) {
				return nil, nil
			}
			return proxy(req.URL)
		},
		DialContext:            (&net.Dialer{Timeout: requestTimeout}).DialContext,
		TLSHandshakeTimeout:    requestTimeout,
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
	if t.Offline {
		transport.DialContext = loopbackOnly((&net.Dialer{Timeout: requestTimeout, Control: checkResolved}).DialContext)
	}
	return &http.Client{
		Transport:     bounded{transport, limit},
		Timeout:       timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// loopbackOnly refuses other hosts by name, since a DNS query is traffic too.
func loopbackOnly(dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if err := checkResolved(network, address, nil); err != nil {
			return nil, err
		}
		return dial(ctx, network, address)
	}
}

// checkResolved runs again on the address that a name resolved to.
func checkResolved(_, address string, _ syscall.RawConn) error {
	if host, _, _ := net.SplitHostPort(address); !resolver.IsLoopback(host) {
		return offline(host)
	}
	return nil
}

func offline(host string) *Error {
	return failure("%s was not asked: ctxd is offline (CTXD_OFFLINE, or `offline: true` in its config)", host)
}

func isLoopbackURL(rawURL string) bool {
	u, err := url.Parse(rawURL)
	return err == nil && resolver.IsLoopback(u.Hostname())
}

// parseURL accepts an http or https URL. The error does not repeat it.
func parseURL(what, rawURL string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(rawURL))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, failure("%s is not an http or https URL", what)
	}
	return u, nil
}

// bounded caps every response body.
type bounded struct {
	next  http.RoundTripper
	limit int64
}

func (b bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	if req.Header.Get("User-Agent") == "" {
		req.Header.Set("User-Agent", "ctxd")
	}
	resp, err := b.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if resp.ContentLength > b.limit {
		resp.Body.Close()
		return nil, &http.MaxBytesError{Limit: b.limit}
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, b.limit)
	return resp, nil
}

// A reply is a whole response.
type reply struct {
	status int
	header http.Header
	doc    gjson.Result // empty unless the body is JSON
}

func send(client *http.Client, req *http.Request) (reply, error) {
	resp, err := client.Do(req)
	if err != nil {
		return reply{}, describe(req.URL.Host, err)
	}
	defer resp.Body.Close()
	body, err := readBody(resp.Body)
	if err != nil {
		return reply{}, describe(req.URL.Host, err)
	}
	r := reply{status: resp.StatusCode, header: resp.Header}
	// gjson reads a cut-off number as a smaller one, and unlike its own
	// validator this one bounds nesting.
	if json.Valid(body) {
		r.doc = gjson.ParseBytes(body)
	}
	return r, nil
}

// readBody holds a long body in a nameless file until it is known to end, so a
// server that floods costs no memory.
func readBody(body io.Reader) ([]byte, error) {
	head, err := io.ReadAll(io.LimitReader(body, inMemoryBytes))
	if err != nil || len(head) < inMemoryBytes {
		return head, err
	}
	spool, err := os.CreateTemp("", "ctxd-reply")
	if err != nil {
		return nil, failure("a long reply could not be kept: %v", err)
	}
	defer spool.Close()
	_ = os.Remove(spool.Name()) // It stays readable while it is open.
	size, err := io.Copy(spool, body)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == spool.Name() {
		return nil, failure("a long reply could not be kept: %v", pathErr)
	} else if err != nil {
		return nil, err
	}
	whole := make([]byte, len(head)+int(size))
	_, err = spool.ReadAt(whole[copy(whole, head):], 0)
	return whole, err
}

// segment escapes text as one path segment. Dots alone would climb the path.
func segment(text string) string {
	if strings.Trim(text, ".") == "" {
		return strings.Repeat("%2E", len(text))
	}
	return url.PathEscape(text)
}
