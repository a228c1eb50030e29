// Package probe asks providers how large a window is. It is the only code in
// ctxd that uses the network; docs/network.md lists every request.
//
// The caller decides what may be probed, and when. This package sees to it that
// a probe is harmless: it loads no model, takes bounded time and memory, sends a
// key only where it belongs, and returns errors that are safe to show.
package probe

import (
	"context"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ctxd-project/ctxd/resolver"
)

const (
	requestTimeout = 10 * time.Second // one request, to its last byte
	runTimeout     = 90 * time.Second // all of one probe; a credential helper may take a minute
)

// A Target is a route and the means to ask about it. It holds secrets.
type Target struct {
	Route resolver.Route
	// URL is the route's base URL as the user's own config spells it, with any
	// credentials. It is empty if the URL came from anywhere else.
	URL string
	// Key is a key that the user configured for the route's host.
	Key string
	// Getenv is the profile's environment; nil means the process's.
	Getenv func(string) string

	Offline          bool // nothing but loopback may be reached
	Explicit         bool // the user asked, so AWS credential helpers and SSO may run
	InstanceMetadata bool // AWS instance and container metadata may be asked for credentials
}

// A Finding is what a probe learned. One of its fields is set.
type Finding struct {
	Evidence   *resolver.Evidence
	BaseModels []string // the models behind an opaque Bedrock ARN
	Accepted   int      // a prompt of this many tokens fitted: a lower bound, not a window
}

// Possible reports, without any I/O, whether Run could learn something. When it
// could not, Run says why and sends nothing.
func Possible(t Target) bool {
	if t.Route.IsBedrock() {
		_, err := opaqueARN(t)
		return err == nil && (!t.Offline || isLoopbackURL(endpointFromEnv(t, controlPlane)))
	}
	_, err := newSurvey(t)
	return err == nil
}

// Run probes t. Its errors are of type [*Error].
func Run(ctx context.Context, t Target) (Finding, error) {
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	if t.Route.IsBedrock() {
		models, err := baseModels(ctx, t)
		return Finding{BaseModels: models}, err
	}
	s, err := newSurvey(t)
	if err != nil {
		return Finding{}, err
	}
	evidence, err := s.run(ctx)
	return Finding{Evidence: evidence}, err
}

// Local reports whether r leads to a self-hosted server, whose window changes
// when it is restarted or reloads a model.
func Local(r resolver.Route) bool {
	u, err := url.Parse(r.BaseURL)
	return err == nil && !r.IsBedrock() && resolver.IsLocalHost(u.Hostname())
}

// address returns the route's base URL, and the key configured for it. Both
// come from the config only if that really names the route's origin.
func (t Target) address() (base *url.URL, key string, err error) {
	if base, err = parseURL("the route's base URL", t.Route.BaseURL); err != nil {
		return nil, "", err
	}
	if t.URL != "" && origin(t.URL) != origin(t.Route.BaseURL) {
		return base, "", nil
	}
	spelled := strings.TrimSpace(t.URL)
	if !strings.Contains(spelled, "://") {
		spelled = base.Scheme + "://" + spelled
	}
	if u, err := url.Parse(spelled); err == nil && strings.EqualFold(u.Hostname(), base.Hostname()) {
		base.User, base.Path, base.RawQuery = u.User, strings.TrimRight(u.Path, "/"), u.RawQuery
	}
	return base, strings.TrimSpace(t.Key), nil
}

// origin returns a URL's scheme, host and port in normal form.
func origin(rawURL string) string {
	u, err := url.Parse(resolver.NormalizeURL(rawURL))
	if err != nil {
		return ""
	}
	return u.Scheme + "://" + u.Host
}

// env returns the first of the named variables that is set.
func (t Target) env(names ...string) string {
	getenv := t.Getenv
	if getenv == nil {
		getenv = os.Getenv
	}
	for _, name := range names {
		if value := strings.TrimSpace(getenv(name)); value != "" {
			return value
		}
	}
	return ""
}

// command spells a ctxd command that selects t's route.
func (t Target) command(args ...string) string {
	return resolver.Command(slices.Concat([]string{"ctxd"}, args, t.Route.Flags())...)
}

// pinInstead is the error for a window that only the user can supply.
func (t Target) pinInstead(format string, args ...any) *Error {
	err := failure(format, args...)
	err.Fix = t.command("pin", "TOKENS")
	return err
}
