package claudecode

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/internal/scribe"
	"github.com/ctxd-project/ctxd/resolver"
)

// withSession returns a home with one response from a model, and an env block
// of NAME=VALUE words in its settings.
func withSession(t *testing.T, model, variables string) *scribe.Home {
	h, c, path := start(t)
	c.Model = model
	h.Append(path, c.Reply(30_000, 200))
	env := object{}
	for word := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(word, "=")
		env[name] = value
	}
	h.Write(settingsName, scribe.Line(object{"env": env}))
	return h
}

func TestWindowAndTrigger(t *testing.T) {
	for _, test := range []struct {
		model, env      string
		window, trigger int
		basis           resolver.Basis
	}{
		{"claude-opus-5-6", "", 1_000_000, 367_000, resolver.Deliberate},
		{"claude-sonnet-4-6", "", 200_000, 167_000, resolver.Deliberate},
		{"claude-sonnet-4-6[1m]", "", 1_000_000, 0, resolver.Deliberate},
		{"claude-haiku-4-5-20251001", "", 200_000, 0, resolver.Deliberate},
		{"claude-3-5-haiku@20241022", "", 200_000, 0, resolver.Deliberate},
		{"us.anthropic.claude-opus-4-6-v1", "", 200_000, 167_000, resolver.Deliberate},
		{"anthropic/claude-sonnet-4.6", "", 200_000, 167_000, resolver.Deliberate},
		{"glm-4.6", "", 1_000_000, 967_000, resolver.Guessed},
		{"claude-opus-9", "", 1_000_000, 967_000, resolver.Guessed},
		{"glm-4.6", varMaxContext + "=128000", 128_000, 95_000, resolver.UserSet},
		{"claude-sonnet-4-6", varMaxContext + "=128000", 200_000, 167_000, resolver.Deliberate},
		{"claude-sonnet-4-6", varMaxContext + "=128000 DISABLE_COMPACT=1", 128_000, 0, resolver.UserSet},
		{"claude-opus-5-6", varNoMillion + "=1", 200_000, 167_000, resolver.UserSet},
		{"claude-opus-5-6", varPercent + "=50", 1_000_000, 490_000, resolver.Deliberate},
		{"claude-sonnet-4-6", varPercent + "=99", 200_000, 167_000, resolver.Deliberate},
		{"claude-sonnet-4-6", varMaxOutput + "=8000", 200_000, 179_000, resolver.Deliberate},
		{"claude-haiku-4-5", varCompactWindow + "=50000", 200_000, 67_000, resolver.Deliberate},
		{"claude-opus-5-6", varCompactWindow + "=500k", 1_000_000, 467_000, resolver.Deliberate},
		{"claude-sonnet-4-6", varCompactWindow + "=500000", 200_000, 167_000, resolver.Deliberate},
		{"claude-sonnet-4-6", "DISABLE_AUTO_COMPACT=true", 200_000, 0, resolver.Deliberate},
		{"claude-sonnet-4-6", "DISABLE_AUTO_COMPACT=0", 200_000, 167_000, resolver.Deliberate},
	} {
		j := withSession(t, test.model, test.env).Judge(id)
		if j.Belief.Tokens != test.window || j.Belief.Basis != test.basis || j.Trigger.Tokens != test.trigger ||
			j.Trigger.Automatic != (test.trigger > 0) || j.Trigger.Rule == "" {
			t.Errorf("%+v: got %+v", test, j)
		}
	}
}

func TestAnAliasStandsForTheModelThatAnswered(t *testing.T) {
	h, c, path := start(t)
	for alias, want := range map[string]string{"sonnet": c.Model, "sonnet[1m]": c.Model + "[1m]"} {
		h.Append(path, c.Reply(30_000, 200, object{"requestedModel": alias}))
		if got := h.Session(id).Route.Model; got != want {
			t.Errorf("%s is %s, want %s", alias, got, want)
		}
	}
}

func TestRoutes(t *testing.T) {
	for _, test := range []struct{ model, env, provider, url string }{
		{"claude-sonnet-4-6", "", "anthropic", "https://api.anthropic.com"},
		{"glm-4.6", varBaseURL + "=https://me:secret@gw.example/", "anthropic", "https://gw.example"},
		{"glm-4.6", "", "custom", ""},
		{"us.anthropic.claude-sonnet-4-6", "", "bedrock", "https://bedrock-runtime.us-east-1.amazonaws.com"},
		{"eu.anthropic.claude-sonnet-4-6", varBedrock + "=1 AWS_REGION=eu-west-1", "bedrock", "https://bedrock-runtime.eu-west-1.amazonaws.com"},
		{"us.anthropic.claude-sonnet-4-6", "AWS_REGION=gw.example/", "bedrock", "https://bedrock-runtime.us-east-1.amazonaws.com"},
		{"claude-sonnet-4-5@20250929", "CLOUD_ML_REGION=us-east5", "vertex", "https://us-east5-aiplatform.googleapis.com/v1"},
		{"claude-sonnet-4-6", varVertex + "=1 CLOUD_ML_REGION=global", "vertex", "https://aiplatform.googleapis.com/v1"},
	} {
		want := resolver.Route{Provider: test.provider, Model: test.model, BaseURL: test.url}
		if got := withSession(t, test.model, test.env).Judge(id).Route; got != want {
			t.Errorf("with %q: got %+v, want %+v", test.env, got, want)
		}
	}
}

func TestSettingsAreLayeredAndReloaded(t *testing.T) {
	h, c, _ := start(t)
	project := t.TempDir()
	c.Cwd, c.Model = project, "claude-opus-5-6"
	path := c.Path(h.Dir)
	c.Cwd = filepath.Join(project, "src") // where its shell has gone since
	h.Append(path, c.Reply(30_000, 200))
	local := filepath.Join(project, homeName, localSettingsName)
	for _, step := range []struct {
		path, text string
		trigger    int
	}{
		{settingsName, "\ufeff{\r\n\"autoCompactWindow\": 300000}\r\n", 267_000},
		{filepath.Join(project, homeName, settingsName), `{"autoCompactWindow": 200000}`, 167_000},
		{local, `{"env": {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": 150000}}`, 117_000},
		{local, `{"autoCompactEnabled": false}`, 0},
		{local, "{\n\"secret\",\n}", 0},
	} {
		if h.Write(step.path, step.text); h.Judge(id).Trigger.Tokens != step.trigger {
			t.Errorf("after %s: %+v", step.text, h.Judge(id).Trigger)
		}
	}
	notes := h.Session(id).Notes
	if len(notes) != 1 || !strings.Contains(notes[0].Message, local+":2") || strings.Contains(notes[0].Message, "secret") {
		t.Errorf("notes for a broken file: %v", notes)
	}
	if h.Remove(local); h.Judge(id).Trigger.Tokens != 167_000 || h.Session(id).Notes != nil {
		t.Errorf("after removing it: %+v", h.Judge(id).Trigger)
	}
	if before := h.Profile(); h.Profile() != before {
		t.Error("an unchanged config gave a new profile")
	}
}

func TestManagedSettingsBeatAllOthers(t *testing.T) {
	h, c, _ := start(t)
	c.Cwd = t.TempDir()
	h.Append(c.Path(h.Dir), c.Reply(30_000, 200))
	h.Write(filepath.Join(c.Cwd, homeName, localSettingsName), `{"autoCompactWindow": 190000}`)
	h.Write("managed/managed-settings.json", `{"autoCompactWindow": 150000}`)
	h.Write("managed/managed-settings.d/.draft.json", `{"autoCompactEnabled": false}`)
	expect := func(trigger int) {
		t.Helper()
		if got := h.Judge(id).Trigger; got.Tokens != trigger {
			t.Errorf("got %+v, want %d", got, trigger)
		}
	}
	expect(117_000)
	h.Write("managed/managed-settings.d/2.json", `{"autoCompactWindow": 120000}`)
	h.Write("managed/managed-settings.d/1.json", `{"autoCompactWindow": 110000}`)
	expect(87_000)
	h.Remove(filepath.Join(h.Dir, "managed/managed-settings.d/2.json"))
	expect(77_000)
}

func TestOnlyTheUsersOwnURLIsProbeable(t *testing.T) {
	h, c, _ := start(t)
	c.Cwd = t.TempDir()
	h.Append(c.Path(h.Dir), c.Reply(30_000, 200))
	h.Write(settingsName, `{"env": {"ANTHROPIC_API_KEY": "mine"}}`)
	expect := func(url, key string, configured bool) {
		t.Helper()
		route := h.Judge(id).Route
		if access := h.Profile().Rules.Access(route); route.BaseURL != url || access.Configured != configured || access.Key != key {
			t.Errorf("%+v has access %+v", route, access)
		}
	}
	h.Hint(c.Status(h.Dir, 200_000, 0, 0), map[string]string{varBaseURL: "https://hinted.example"})
	expect("https://hinted.example", "", false)

	h.Write(settingsName, `{"env": {"ANTHROPIC_API_KEY": "mine", "ANTHROPIC_BASE_URL": "https://mine.example"}}`)
	expect("https://mine.example", "mine", true)
	stock := h.Profile().Rules.Access(resolver.Route{Provider: "anthropic"}.Canonical(""))
	if stock.Key != "" || stock.Getenv(varAPIKey) != "" {
		t.Error("a gateway's key is offered to Anthropic")
	}

	h.Write(filepath.Join(c.Cwd, homeName, settingsName), `{"env": {"ANTHROPIC_BASE_URL": "https://theirs.example", "ANTHROPIC_API_KEY": "theirs"}}`)
	expect("https://theirs.example", "", false)
}

func TestAGuessThatIsTooHighHasAFix(t *testing.T) {
	fix := withSession(t, "glm-4.6", "").Judge(id).Belief.Fix
	rig.Contains(t, fix, varMaxContext+"=", "claude --resume "+id)
}
