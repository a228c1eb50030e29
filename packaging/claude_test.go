package packaging

import (
	"maps"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const claudeSettings = ".claude/settings.json"

func claudeCommand(files map[string]string) string {
	return gjson.Get(strings.TrimPrefix(files[claudeSettings], "\ufeff"), "statusLine.command").Str
}

func TestClaudeUninstallRestoresEveryByte(t *testing.T) {
	for _, files := range []map[string]string{
		nil,
		{claudeSettings: "{}"},
		{claudeSettings: "{\n}\n"},
		{claudeSettings: "\ufeff {\r\n\t\"z\": 1.0,\r\n\t\"env\": {\"statusLine\": \"é\"}\r\n}\r\n"},
		{claudeSettings: `{"statusLine": null}`},
		{claudeSettings: "{\n  \"statusLine\": {\n    \"type\": \"command\",\n    \"command\": \"git status; ctxline --claude\"\n  },\n  \"a\": []\n}"},
	} {
		u := newWidgetUser(t, files)
		u.Replace, u.Ctxline = true, "/my tools/it's/ctxline"
		installed := u.do(installClaude)
		if got, want := claudeCommand(installed), `'/my tools/it'\''s/ctxline' --claude`; got != want {
			t.Errorf("%q: the command is %q, want %q", files, got, want)
		}
		if again := u.do(installClaude); !maps.Equal(again, installed) {
			t.Errorf("a second install gave %q after %q", again, installed)
		}
		for range 2 {
			if got := u.do(uninstallClaude); !maps.Equal(got, files) {
				t.Errorf("%q came back as %q", files, got)
			}
		}
	}
}

func TestClaudeKeepsTheUsersStatusLine(t *testing.T) {
	theirs := map[string]string{claudeSettings: `{"statusLine": {"type": "command", "command": "ctxline --claude | tr a-z A-Z"}}`}
	u := newWidgetUser(t, theirs)
	if got := u.do(installClaude); !maps.Equal(got, theirs) || !strings.Contains(u.Report.Advice[0], "--replace") {
		t.Errorf("got %q and the advice %q", got, u.Report.Advice)
	}
	if got := u.do(uninstallClaude); !maps.Equal(got, theirs) {
		t.Errorf("uninstall left %q", got)
	}
}

func TestClaudeFollowsAMovedProgramAndKeepsItsFlags(t *testing.T) {
	const text = `{"statusLine": {"padding": 1, "command": "/old/ctxline --claude --format '{model} | {percent}'"}, "a": 1}`
	u := newWidgetUser(t, map[string]string{claudeSettings: text})
	if got := u.do(installClaude)[claudeSettings]; got != strings.Replace(text, "/old/", "/opt/", 1) {
		t.Errorf("got %s", got)
	}
	if got := u.do(uninstallClaude)[claudeSettings]; got != `{"a": 1}` {
		t.Errorf("uninstall left %s", got)
	}
}

func TestClaudeRefusesBrokenSettingsWithoutQuotingThem(t *testing.T) {
	for text, cause := range map[string]string{
		"{\n\"key\": sk-secret\n}": "line 2",
		`["sk-secret"]`:            "not a JSON object",
		"\xff\xfe{\x00}\x00":       "UTF-16",
	} {
		u := newWidgetUser(t, map[string]string{claudeSettings: text})
		err := installClaude(t.Context(), u.Installer)
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "secret") || u.files()[claudeSettings] != text {
			t.Errorf("%q: got %v and %q", text, err, u.files())
		}
	}
}

func FuzzJSONObject(f *testing.F) {
	for _, text := range []string{"{}", " {\"a\" : [1] ,\n\"k\\u0065y\":2}", "\ufeff{\"a\":{\"key\":1}}", "\ufeff", "{"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		before, err := parseJSONObject(text)
		if err != nil {
			return
		}
		after, err := parseJSONObject(before.with("key", "[7]"))
		if err != nil || after.get("key") != "[7]" {
			t.Fatalf("%q became %q (%v)", text, after.text, err)
		}
		back := after.without("key")
		if _, err := parseJSONObject(back); err != nil || before.get("key") == "" && back != text {
			t.Fatalf("%q came back as %q (%v)", text, back, err)
		}
	})
}
