package profiles

import (
	"time"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/resolver"
	"github.com/ctxd-project/ctxd/resolver/catalog"
)

// A Profile is one reading of a home's config. It is immutable.
type Profile struct {
	File   string // the main config file, whether or not it exists
	Exists bool   // the home is there

	Route       resolver.Route // the configured route, completed; no Model if there is none
	RouteOrigin resolver.Origin

	Named  map[string]string // every profile of this root, "default" too: name to home
	Active string            // the home that a query for this one is handed on to, if any

	Catalog   *catalog.Catalog // the home's own copy of models.dev, if any
	HoldsPins bool             // if not, the pins of ctxd's own config serve its routes
	Notes     []resolver.Note
	Rules     Rules

	// Again, when positive, asks for another reading after this long even if
	// no file changes: a file that just vanished may be in mid-save.
	Again time.Duration
}

// Rules apply a home's config the way its agent would. They are immutable,
// pure and quick, since they run on the query path. The session is nil unless
// the home's own reader found it.
type Rules interface {
	// Complete fills r's gaps from the config and returns it in canonical
	// form. It leaves Home alone.
	Complete(r resolver.Route, s *Session) resolver.Route
	// Pins lists the pins for r, strongest first, skipped ones included.
	Pins(r resolver.Route) []resolver.Pin
	// Confirmed lists limits for r that the agent itself had from the provider.
	Confirmed(r resolver.Route) []resolver.Evidence
	// Belief says what window the agent works with. reported is the figure
	// that it sent over the socket, or 0.
	Belief(res resolver.Resolution, s *Session, reported int) resolver.Belief
	// Trigger says when the agent compresses, given the window it works with.
	Trigger(r resolver.Route, window int, s *Session) anchor.Trigger
	// Access says how r may be probed.
	Access(r resolver.Route) Access
}

// Access holds secrets: it is never logged, stored or served.
type Access struct {
	Configured bool                // the URL stands in the user's own config files
	URL        string              // as configured, with any credentials
	Key        string              // only a key configured for that URL's host
	Getenv     func(string) string // the profile's environment; nil for the daemon's
}

// NoConfig is the [Rules] of a home that configures nothing. Embed it to
// implement only the rules that an agent has.
type NoConfig struct{}

// Complete only puts r in canonical form.
func (NoConfig) Complete(r resolver.Route, _ *Session) resolver.Route { return r.Canonical("") }

// Pins finds none.
func (NoConfig) Pins(resolver.Route) []resolver.Pin { return nil }

// Confirmed finds nothing.
func (NoConfig) Confirmed(resolver.Route) []resolver.Evidence { return nil }

// Belief takes a reported window at its word.
func (NoConfig) Belief(_ resolver.Resolution, _ *Session, reported int) resolver.Belief {
	return resolver.Belief{Tokens: reported, Basis: resolver.Deliberate}
}

// Trigger knows of none.
func (NoConfig) Trigger(resolver.Route, int, *Session) anchor.Trigger { return anchor.Trigger{} }

// Access vouches for no URL.
func (NoConfig) Access(resolver.Route) Access { return Access{} }
