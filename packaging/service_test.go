package packaging

import (
	"context"
	"encoding/xml"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// fakeProgram makes a shell script the only program on PATH.
func fakeProgram(t *testing.T, name, script string) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
}

func TestSystemdKeepsAUnitThatTheUserWrote(t *testing.T) {
	fakeProgram(t, "systemctl", "exit 0")
	theirs := map[string]string{".config/systemd/user/ctxd.service": "[Service]\n"}
	u := newWidgetUser(t, theirs)
	if err := installSystemd(t.Context(), u.Installer); err == nil || !strings.Contains(err.Error(), "--replace") {
		t.Errorf("got %v", err)
	}
	if got := u.do(uninstallSystemd); !maps.Equal(got, theirs) {
		t.Errorf("left %q", got)
	}
}

func TestSystemdWithoutAManagerSaysSo(t *testing.T) {
	fakeProgram(t, "systemctl", "echo Failed to connect to bus; exit 1")
	u := newWidgetUser(t, nil)
	if err := installSystemd(t.Context(), u.Installer); err == nil || !strings.Contains(err.Error(), "not enabled") || !strings.Contains(err.Error(), "to bus") {
		t.Errorf("got %v", err)
	}
	if got := u.do(uninstallSystemd); len(got) > 0 {
		t.Errorf("left %q", got)
	}
}

// No launchd runs here, so this checks the file and the order of the commands.
func TestLaunchd(t *testing.T) {
	fakeProgram(t, "launchctl", `case $1 in print) test -s "$0.loaded";; bootstrap) echo >"$0.loaded";; bootout) : >"$0.loaded";; esac`)
	u := newWidgetUser(t, nil)
	u.Ctxd = "/a <b> & c/ctxd"
	u.Getenv = func(name string) string { return map[string]string{"TMPDIR": "/t", "OPENAI_API_KEY": "secret"}[name] }
	u.HoldDaemon = func(context.Context) func() error { return func() error { return nil } }

	var plist struct {
		Arguments []string `xml:"dict>array>string"`
		Values    []string `xml:"dict>dict>string"`
	}
	err := xml.Unmarshal([]byte(u.do(installLaunchd)["Library/LaunchAgents/"+launchdLabel+".plist"]), &plist)
	if err != nil || !slices.Equal(plist.Arguments, []string{u.Ctxd, "serve"}) || !slices.Equal(plist.Values, []string{"/t"}) {
		t.Errorf("got %+v (%v)", plist, err)
	}
	u.do(installLaunchd)
	left := u.do(uninstallLaunchd)
	var steps []Action
	for _, change := range u.Report.Changes {
		steps = append(steps, change.Action)
	}
	if want := []Action{Created, Stopped, Ran, Unchanged, Ran, Removed}; !slices.Equal(steps, want) || len(left) > 0 {
		t.Errorf("the steps were %v, and %q is left", u.Report.Changes, left)
	}
}
