package probe

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"
)

var oneModel = pages{"GET /v1/models": `[{"id":"m","max_model_len":4096}]`}

func TestKeysStayWithTheirHost(t *testing.T) {
	server := serve(t, oneModel.serve)
	here := server.URL + "/v1"
	for _, c := range []struct {
		name, configuredURL, key, want string
		env                            env
	}{
		{name: "a stock key", configuredURL: here, env: env{"GROQ_API_KEY": "hush"}},
		{name: "a stock key pointed here", env: env{"GROQ_API_KEY": "hush", "GROQ_BASE_URL": here}, want: "Bearer hush"},
		{name: "this host's key", configuredURL: here, key: " hush\n", want: "Bearer hush"},
		{name: "another port's key", configuredURL: "http://127.0.0.1:1/v1", key: "hush"},
		{name: "credentials in the URL", configuredURL: strings.Replace(here, "http://", "u:hush@", 1), want: "Basic dTpodXNo"},
	} {
		to := target("groq", "m", here)
		to.URL, to.Key, to.Getenv = c.configuredURL, c.key, c.env.get
		if _, err := Run(t.Context(), to); err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		seen := server.seen()
		if got := seen[len(seen)-1].Header.Get("Authorization"); got != c.want {
			t.Errorf("%s: sent %q, want %q", c.name, got, c.want)
		}
	}

	// A key that the environment points at a gateway is not for the stock host.
	to := target("anthropic", "m", "")
	to.Offline, to.Getenv = false, env{"ANTHROPIC_API_KEY": "hush", "ANTHROPIC_BASE_URL": here}.get
	_, err := newSurvey(to)
	wantError(t, err, "needs a key")
}

func TestNothingLeadsToAnotherHost(t *testing.T) {
	other := serve(t, oneModel.serve)
	redirecting := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other.URL+"/v1/models", http.StatusTemporaryRedirect)
	})
	to := target("", "m", redirecting.URL+"/v1")
	to.Key = "hush"
	_, err := Run(t.Context(), to)
	wantError(t, err, "redirects")

	linking := serve(t, pages{
		"GET /v1/models":          `{"data":[],"links":{"next":"` + other.URL + `/v1/models?offset=1"}}`,
		"GET /v1/models?offset=1": `{"data":[{"id":"m","context_length":999}]}`,
	}.serve)
	if finding, err := Run(t.Context(), target("", "m", linking.URL+"/v1")); err != nil || finding.Evidence.Tokens != 999 {
		t.Errorf("got %+v, %v", finding, err)
	}
	if n := len(other.seen()); n > 0 {
		t.Errorf("the other host got %d requests", n)
	}
}

func TestBadServers(t *testing.T) {
	flood := func(w io.Writer) {
		for chunk, err := []byte(strings.Repeat("[", 1<<16)), error(nil); err == nil; {
			_, err = w.Write(chunk)
		}
	}
	for _, c := range []struct {
		name, want string
		slow       bool
		handler    http.HandlerFunc
	}{
		{"hangs", "in time", true, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }},
		{"stalls in the body", "in time", true, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, "[")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}},
		{"floods", "more than 4 MiB", false, func(w http.ResponseWriter, _ *http.Request) { flood(w) }},
		{"announces a gigabyte", "more than 4 MiB", false, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "1000000000")
		}},
		{"floods in gzip", "more than 4 MiB", false, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			packed, _ := gzip.NewWriterLevel(w, gzip.HuffmanOnly)
			flood(packed)
		}},
		{"pages for ever", "20 pages", false, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, `{"nextPageToken":"%sx"}`, r.FormValue("pageToken"))
		}},
		{"echoes the key", "wants a valid key", false, func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, r.Header.Get("Authorization"), http.StatusUnauthorized)
		}},
		{"is still loading", "503", false, func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "hush", http.StatusServiceUnavailable)
		}},
		{"does not speak HTTP", "no usable reply", false, func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprint(conn, "hush\r\n\r\n")
			conn.Close()
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			ctx := t.Context()
			if c.slow {
				var cancel func()
				ctx, cancel = context.WithTimeout(ctx, 50*time.Millisecond)
				defer cancel()
			}
			to := target("", "m", strings.Replace(serve(t, c.handler).URL, "//", "//u:hush@", 1)+"/v1?key=hush")
			to.Key = "hush"
			_, err := Run(ctx, to)
			wantError(t, err, c.want)
		})
	}
}

func TestUnreachableServers(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	_, err := Run(t.Context(), target("", "m", server.URL))
	wantError(t, err, "certificate")
	server.Close()
	_, err = Run(t.Context(), target("", "m", server.URL+"?key=hush"))
	wantError(t, err, "connection refused")
}

func TestOfflineDialsOnlyLoopback(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1:80": true, "127.8.0.1:80": true, "[::1]:80": true, "LocalHost:80": true, "0.0.0.0:80": true,
		"192.0.2.1:80": false, "[2001:db8::1]:80": false, "models.example:443": false, "localhost.example:80": false, ":80": false,
	} {
		dialled := false
		_, _ = loopbackOnly(func(context.Context, string, string) (net.Conn, error) {
			dialled = true
			return nil, io.EOF
		})(t.Context(), "tcp", address)
		if dialled != want {
			t.Errorf("%s: dialled %v, want %v", address, dialled, want)
		}
	}
}

func TestProxyIsUsedOnlyOnline(t *testing.T) {
	to := Target{Getenv: env{"https_proxy": "http://127.0.0.1:3128"}.get}
	proxied := func(rawURL string) bool {
		transport := newClient(to, time.Second, 1).Transport.(bounded).next.(*http.Transport)
		proxy, _ := transport.Proxy(httptest.NewRequest(http.MethodGet, rawURL, nil))
		return proxy != nil
	}
	if !proxied("https://models.example") || proxied("https://0.0.0.0") {
		t.Error("online, the profile's proxy is for everything but loopback")
	}
	if to.Offline = true; proxied("https://models.example") {
		t.Error("offline, a proxy on loopback would carry the request out")
	}
}

func TestModelCannotLeaveItsPlaceInAURL(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		model := rapid.StringOf(rapid.RuneFrom([]rune("a./?#%&=@:{} \n\\é"))).Draw(t, "model")
		s := &survey{model: model, base: &url.URL{Scheme: "http", Host: "h", Path: "/v1"}}
		for _, template := range []string{"{base}/models/{model}", "{base}/models/{path}/endpoints", "{base}/models/?model={model}&autoload=false"} {
			u, err := url.Parse(s.locate(template).String())
			if err != nil || u.Host != "h" || u.Fragment != "" || !strings.HasPrefix(u.ResolveReference(u).EscapedPath(), "/v1/models/") {
				t.Fatalf("%s gives %v, %v", template, u, err)
			}
			if query := u.Query(); u.RawQuery != "" && (len(query) != 2 || query.Get("model") != model || query.Get("autoload") != "false") {
				t.Fatalf("%s gives %v", template, u)
			}
		}
	})
}

func FuzzReaders(f *testing.F) {
	for _, c := range windowCases {
		for _, body := range c.pages {
			f.Add(body, c.model)
		}
	}
	readers := []func(gjson.Result, string) answer{
		readRow, readList, readEndpoints, readOllamaLoaded, readOllamaModelfile, readOllamaCloud, readLlamaProps,
	}
	f.Fuzz(func(t *testing.T, body, model string) {
		if !json.Valid([]byte(body)) {
			return
		}
		for _, read := range readers {
			if a := read(gjson.Parse(body), model); a.tokens < 0 || a.tokens > maxWindow || a.input > a.tokens {
				t.Errorf("got %+v", a)
			}
		}
	})
}
