// Package rig runs ctxd's real binaries for tests, each test in a scratch HOME
// with a clean environment and no network beyond loopback.
package rig

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A Rig is one user's machine. Any daemon on its socket ends with the test.
type Rig struct {
	T      testing.TB
	Home   string // the scratch HOME, and the directory that commands run in
	Socket string
	env    map[string]string
}

// New returns a rig with nothing configured and no daemon running.
func New(t testing.TB) *Rig {
	t.Helper()
	// Not t.TempDir: a socket's path must be short.
	root, err := os.MkdirTemp("", "ctxd")
	Must(t, err)
	t.Cleanup(func() { os.RemoveAll(root) })
	root, err = filepath.EvalSymlinks(root)
	Must(t, err)

	home, runtime := filepath.Join(root, "home"), filepath.Join(root, "run")
	Must(t, errors.Join(os.Mkdir(home, 0o700), os.Mkdir(runtime, 0o700)))
	r := &Rig{T: t, Home: home, Socket: filepath.Join(runtime, "ctxd", "ctxd.sock"), env: map[string]string{
		"HOME":                      home,
		"PATH":                      BinDir(t) + ":" + os.Getenv("PATH"),
		"LANG":                      "C.UTF-8",
		"XDG_RUNTIME_DIR":           runtime,
		"HERMES_MANAGED_DIR":        filepath.Join(root, "etc-hermes"),
		"CTXD_OFFLINE":              "1",
		"AWS_EC2_METADATA_DISABLED": "true",
	}}
	t.Cleanup(r.endStrayDaemon)
	return r
}

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Setenv sets a variable for later commands. An empty value unsets it.
func (r *Rig) Setenv(name, value string) {
	if r.env[name] = value; value == "" {
		delete(r.env, name)
	}
}

// Getenv returns a variable of the rig's environment.
func (r *Rig) Getenv(name string) string { return r.env[name] }

// Env returns the rig's whole environment.
func (r *Rig) Env() []string {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(r.env)) {
		env = append(env, name+"="+r.env[name])
	}
	return env
}

// Path resolves name against the scratch HOME.
func (r *Rig) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(r.Home, name)
}

// Mkdir makes a directory and its parents, and returns its path.
func (r *Rig) Mkdir(name string) string {
	r.T.Helper()
	Must(r.T, os.MkdirAll(r.Path(name), 0o700))
	return r.Path(name)
}

// Write writes a file in place, making its directory, and returns its path.
func (r *Rig) Write(name, content string) string {
	r.T.Helper()
	r.Mkdir(filepath.Dir(name))
	Must(r.T, os.WriteFile(r.Path(name), []byte(content), 0o600))
	return r.Path(name)
}

// Read returns a file's content.
func (r *Rig) Read(name string) string {
	r.T.Helper()
	content, err := os.ReadFile(r.Path(name))
	Must(r.T, err)
	return string(content)
}

// Command prepares a program to run in the rig. The names ctxd and ctxline
// mean the binaries under test.
func (r *Rig) Command(name string, args ...string) *exec.Cmd {
	if name == "ctxd" || name == "ctxline" {
		name = filepath.Join(BinDir(r.T), name)
	}
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = r.Home, r.Env()
	return cmd
}

// A Result is what a finished program left.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Run runs cmd to its end. Only a failure to start it fails the test.
func (r *Rig) Run(cmd *exec.Cmd) Result {
	r.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		r.T.Fatal(err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Ctxd runs ctxd, whatever its exit status.
func (r *Rig) Ctxd(args ...string) Result {
	r.T.Helper()
	return r.Pipe("", args...)
}

// Pipe runs ctxd with the given standard input, whatever its exit status.
func (r *Rig) Pipe(stdin string, args ...string) Result {
	r.T.Helper()
	cmd := r.Command("ctxd", args...)
	cmd.Stdin = strings.NewReader(stdin)
	return r.Run(cmd)
}

// OK runs ctxd, fails the test unless it succeeds, and returns its output.
func (r *Rig) OK(args ...string) string {
	r.T.Helper()
	result := r.Ctxd(args...)
	if result.Code != 0 {
		r.T.Fatalf("ctxd %s: exit %d\n%s%s", strings.Join(args, " "), result.Code, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// Ctxline runs ctxline and returns its line. On a busy machine it may meet its
// deadline and print nothing, so assert on it through [Rig.AwaitLine].
func (r *Rig) Ctxline(args ...string) string {
	r.T.Helper()
	return strings.TrimSuffix(r.Run(r.Command("ctxline", args...)).Stdout, "\n")
}
