package hermes_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/hermes"
	"github.com/ctxd-project/ctxd/profiles/lastgood"
	"github.com/ctxd-project/ctxd/resolver"
)

// A machine is a scratch user with a Hermes root.
type machine struct {
	t    testing.TB
	root string
	vars map[string]string
	env  profiles.Env
}

// newMachine writes files, given as a name under the root and then its content.
func newMachine(t testing.TB, files ...string) *machine {
	user := t.TempDir()
	m := &machine{t: t, root: filepath.Join(user, ".hermes"), vars: map[string]string{"HERMES_MANAGED_DIR": filepath.Join(user, "etc")}}
	m.env = profiles.Env{UserHome: user, Getenv: func(name string) string { return m.vars[name] }}
	for file := range slices.Chunk(files, 2) {
		m.write(file[0], file[1])
	}
	return m
}

func (m *machine) write(name, content string) {
	path := filepath.Join(m.root, name)
	rig.Must(m.t, os.MkdirAll(filepath.Dir(path), 0o700))
	rig.Must(m.t, os.WriteFile(path, []byte(content), 0o600))
}

func (m *machine) open(name string) profiles.Home {
	home := hermes.Agent{}.Open(filepath.Join(m.root, name), m.env)
	m.t.Cleanup(home.Close)
	return home
}

func (m *machine) profile() *profiles.Profile { return m.open("").Profile(lastgood.Unwatched{}) }

func read(t *testing.T, config string) *profiles.Profile {
	return newMachine(t, "config.yaml", config).profile()
}

func resolve(p *profiles.Profile, asked resolver.Route) resolver.Resolution {
	route := p.Rules.Complete(asked, nil)
	return resolver.Resolve(resolver.Facts{Route: route, Pins: p.Rules.Pins(route), Confirmed: p.Rules.Confirmed(route)})
}

// route reads "provider model URL", with - for a gap.
func route(text string) resolver.Route {
	parts := append(strings.Fields(text), "", "", "")
	for i, part := range parts {
		if part == "-" {
			parts[i] = ""
		}
	}
	return resolver.Route{Provider: parts[0], Model: parts[1], BaseURL: parts[2]}
}

func notes(p *profiles.Profile) string { return fmt.Sprint(p.Notes) }

func TestHomes(t *testing.T) {
	m := newMachine(t)
	m.vars["HERMES_HOME"], m.vars["NAME"], m.vars["HERMES_DATA_DIR_SUFFIX"] = " ~/x/$NAME/ ", "y", "-dev"
	if got, want := (hermes.Agent{}).Homes(m.env), []string{m.env.UserHome + "/x/y", m.root + "-dev"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNamedAndActiveProfiles(t *testing.T) {
	m := newMachine(t, "profiles/work/x", "", "profiles/.deleted/x", "", "profiles/Bad Name/x", "", "profiles/file", "", "active_profile", "\uFEFF work\r\n")
	work, root := filepath.Join(m.root, "profiles/work"), m.open("")
	want := map[string]string{"default": m.root, "work": work}
	if p := root.Profile(lastgood.Unwatched{}); p.Active != work || !maps.Equal(p.Named, want) {
		t.Errorf("the root: %+v", p)
	}
	if p := m.open("profiles/work").Profile(lastgood.Unwatched{}); p.Active != "" || !maps.Equal(p.Named, want) {
		t.Errorf("the profile: %+v", p)
	}
	m.write("active_profile", "gone")
	if p := root.Profile(lastgood.Unwatched{}); p.Active != "" || !strings.Contains(notes(p), `no profile named "gone"`) {
		t.Errorf("a missing profile: %+v", p)
	}
	rig.Must(t, os.Remove(filepath.Join(m.root, "active_profile")))
	if p := root.Profile(lastgood.Unwatched{}); p.Active != "" || len(p.Notes) > 0 {
		t.Errorf("back to the default: %+v", p)
	}
}

func TestProfileIsTheSamePointerUntilAFileChanges(t *testing.T) {
	m := newMachine(t)
	home := m.open("")
	last := home.Profile(lastgood.Unwatched{})
	if last.Exists {
		t.Error("a missing home exists")
	}
	for _, file := range [][2]string{
		{"config.yaml", "model: m\n"},
		{".env", "A=1\n"},
		{"../etc/config.yaml", "a: 1\n"},
		{"../.aws/config", "[default]\nregion = eu-west-1\n"},
		{"profiles/new/x", ""},
		{"context_length_cache.yaml", "a: 1\n"},
		{"models_dev_cache.json", "\uFEFF" + `{"p":{"models":{"m":{"limit":{"context":70000}}}}}`},
		{"config.yaml", "model: [\n"},
	} {
		m.write(file[0], file[1])
		next := home.Profile(lastgood.Unwatched{})
		if m.write(file[0], file[1]); next == last || home.Profile(lastgood.Unwatched{}) != next {
			t.Errorf("%s: want a new profile, and only one", file[0])
		}
		last = next
	}
	if row, _ := last.Catalog.Lookup("p", "m"); row.Tokens != 70000 || last.Route.Model != "m" || !strings.Contains(notes(last), "config.yaml:1") {
		t.Errorf("in the end: %+v", last)
	}
}

func BenchmarkUnchangedProfile(b *testing.B) {
	home := newMachine(b, "config.yaml", strings.Repeat("# "+strings.Repeat("x", 77)+"\n", 1250)+"model: m\n", ".env", "A=1\n").open("")
	for b.Loop() {
		home.Profile(lastgood.Unwatched{})
	}
}
