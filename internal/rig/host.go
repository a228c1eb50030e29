package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Unavailable skips a test that this machine cannot run. With
// CTXD_TEST_HOSTS=1, as in CI, it fails instead, so nothing is skipped unseen.
func Unavailable(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CTXD_TEST_HOSTS") == "1" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// Tool returns the path of a real host, such as an editor or a model server.
// Hosts are opt-in, so that the tests never drive a developer's own agent.
func Tool(t testing.TB, name string) string {
	t.Helper()
	if os.Getenv("CTXD_TEST_HOSTS") != "1" {
		t.Skipf("needs %s: install the hosts with .ci/tools and set CTXD_TEST_HOSTS=1", name)
	}
	path, err := exec.LookPath(name)
	Must(t, err)
	return path
}

// Shared returns the path of a file of labelled cases that is kept beside the
// checkout, or skips the test if there is none.
func Shared(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", "data", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("no labelled cases at %s", path)
	}
	return path
}

const isolatedVariable = "CTXD_TEST_ISOLATED"

// Isolate runs the calling test again in new network, process and mount
// namespaces with only loopback up, and reports whether this is that run:
//
//	if !rig.Isolate(t) {
//		return
//	}
//
// Everything the test starts ends with the namespaces. Further flags go to unshare.
func Isolate(t *testing.T, flags ...string) bool {
	t.Helper()
	if os.Getenv(isolatedVariable) != "" {
		return true
	}
	unshare := Tool(t, "unshare")
	if os.Getuid() != 0 {
		Unavailable(t, "namespaces need root")
	}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	// The shell stays as process 1, to reap orphans.
	args := append([]string{"--net", "--pid", "--mount", "--fork", "--kill-child", "--mount-proc"}, flags...)
	args = append(args, "sh", "-c", `ip link set lo up && "$@"; exit`, "sh", os.Args[0], "-test.v", "-test.run", pattern)
	cmd := exec.Command(unshare, args...)
	cmd.Env = append(os.Environ(), isolatedVariable+"=1", "CTXD_TEST_BIN="+BinDir(t))
	output, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("in its own namespaces: %v\n%s", err, output)
	}
	t.Logf("in its own namespaces:\n%s", output)
	return false
}
