package hermes_test

import (
	"path/filepath"
	"testing"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/hermes"
	"github.com/ctxd-project/ctxd/profiles/lastgood"
	"github.com/ctxd-project/ctxd/resolver"
)

func TestFixesNameTheirOwnProfile(t *testing.T) {
	m := newMachine(t, "profiles/work/config.yaml", "model: {default: m, provider: xai, context_length: 99000}")
	p := m.open("profiles/work").Profile(lastgood.Unwatched{})
	for want, session := range map[string]*profiles.Session{
		"hermes -p work --resume s1":     {ID: "s1"},
		"hermes -p work gateway restart": {ID: "s2", Kind: profiles.Chat},
	} {
		if got := p.Rules.Belief(resolve(p, route("")), session, 256_000).Fix; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOnlyAGatewayThatHasRunIsRestarted(t *testing.T) {
	m := newMachine(t, "profiles/own/gateway.lock", "", "../other/gateway.lock", "")
	for home, want := range map[string]string{
		"":                     "",
		"profiles/own":         "hermes -p own gateway restart",
		"../other/profiles/at": resolver.Command("env", "HERMES_HOME="+filepath.Join(m.root, "../other")) + " hermes -p default gateway restart",
	} {
		if got := hermes.RestartGateway(filepath.Join(m.root, home), m.env); got != want {
			t.Errorf("%q: got %q, want %q", home, got, want)
		}
	}
}
