// Package probes tests detection end to end: the real daemon and CLI against
// real model servers, and against mocks of the hosted providers.
package probes

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

const (
	hermesConfig = ".hermes/config.yaml"
	ownConfig    = ".config/ctxd/config.yaml"
)

func customRoute(model, url string) string {
	return fmt.Sprintf("model:\n  provider: custom\n  default: %s\n  base_url: %s/v1\n", model, url)
}

// awaitWindow runs no command that could start a probe.
func awaitWindow(r *rig.Rig, sel ipc.Selector, tokens int, source string) {
	r.T.Helper()
	r.AwaitStatus(sel, func(s ipc.Status) bool { return s.Window.Tokens == tokens && s.Window.Source == source })
}

func awaitExplanation(r *rig.Rig, want string, args ...string) (text string) {
	r.T.Helper()
	rig.Eventually(r.T, func() error {
		if text = r.OK(append([]string{"explain"}, args...)...); !strings.Contains(text, want) {
			return fmt.Errorf("no %q in:\n%s", want, text)
		}
		return nil
	})
	return text
}

// A mock is a provider on loopback whose behaviour a test can change.
type mock struct {
	URL string

	mu       sync.Mutex
	handler  http.HandlerFunc
	requests []*http.Request
}

func serve(t testing.TB, handler http.HandlerFunc) *mock {
	m := &mock{handler: handler}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.mu.Lock()
		m.requests = append(m.requests, r)
		handler := m.handler
		m.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(func() {
		server.Listener.Close()
		server.CloseClientConnections()
		server.Close()
	})
	m.URL = server.URL
	return m
}

func (m *mock) become(handler http.HandlerFunc) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.handler = handler
}

func (m *mock) seen() []*http.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

func answering(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

// listing is a server of the model "m".
func listing(window int) http.HandlerFunc {
	return answering(fmt.Sprintf(`{"data":[{"id":"m","max_model_len":%d}]}`, window))
}
