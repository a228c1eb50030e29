// Package packaging holds ctxd's integrations (shell segments, editor and
// agent plugins, service units) and the code that installs them.
//
// Every step is safe to repeat, is reported as a [Change], and touches only
// what ctxd itself put there.
package packaging

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Action says what a step did.
type Action string

// The actions of a [Change].
const (
	Created   Action = "created"
	Updated   Action = "updated"
	Removed   Action = "removed"
	Unchanged Action = "unchanged"
	Ran       Action = "ran"
	Stopped   Action = "stopped"
)

// Change is one step taken, or in a dry run one that would be.
type Change struct {
	Action  Action `json:"action"`
	Subject string `json:"subject"` // a path, or a command line
}

// Report is what an installation did and what it leaves to the user.
type Report struct {
	Changes []Change `json:"changes"`
	Advice  []string `json:"advice,omitempty"`
}

// Installer carries out a target's steps for one user and records them.
type Installer struct {
	UserHome string
	Getenv   func(string) string
	Ctxd     string // absolute path of the ctxd program
	Ctxline  string // absolute path of the ctxline program; "" when it is not installed
	DryRun   bool   // report the steps and take none
	Replace  bool   // take the place of something that the user set up

	// AgentHome is the home that the hermes and claude targets install into.
	// For claude, "" means the one that Claude Code itself would use.
	AgentHome string
	// Plugins edits the list of plugins in Hermes's config.
	Plugins PluginList
	// HoldDaemon connects to a daemon that systemd does not run and returns a
	// function that stops it, or nil if there is none. The connection still
	// works after a service has taken over the socket's path.
	HoldDaemon func(context.Context) (stop func() error)

	Report Report
}

// configHome returns $XDG_CONFIG_HOME or its default, joined with elem.
func (in *Installer) configHome(elem ...string) string {
	return filepath.Join(in.envDir("XDG_CONFIG_HOME", ".config"), filepath.Join(elem...))
}

// dataHome returns $XDG_DATA_HOME or its default, joined with elem.
func (in *Installer) dataHome(elem ...string) string {
	return filepath.Join(in.envDir("XDG_DATA_HOME", ".local/share"), filepath.Join(elem...))
}

// envDir returns the directory that an environment variable names, or else
// fallback under the user's home. As the XDG specification asks, a relative
// value counts as unset.
func (in *Installer) envDir(variable, fallback string) string {
	if dir := in.Getenv(variable); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(in.UserHome, fallback)
}

// Advise leaves the user a sentence: what to do next, or why a step was skipped.
func (in *Installer) Advise(format string, args ...any) {
	if advice := fmt.Sprintf(format, args...); !slices.Contains(in.Report.Advice, advice) {
		in.Report.Advice = append(in.Report.Advice, advice)
	}
}

// run runs a program that changes something. Its output is shown only on failure.
func (in *Installer) run(ctx context.Context, name string, args ...string) error {
	line := ShellQuote(append([]string{name}, args...)...)
	if !in.DryRun {
		if out, err := exec.CommandContext(ctx, name, args...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w", line, withOutput(err, out))
		}
	}
	in.record(Ran, line)
	return nil
}

func withOutput(err error, output []byte) error {
	if text := strings.TrimSpace(string(output)); text != "" {
		return fmt.Errorf("%s (%w)", text, err)
	}
	return err
}

func (in *Installer) record(action Action, subject string) {
	in.Report.Changes = append(in.Report.Changes, Change{action, subject})
}

// ShellQuote joins words into a POSIX shell command line.
func ShellQuote(words ...string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@+,"
	quoted := make([]string, len(words))
	for i, word := range words {
		if word == "" || strings.Trim(word, plain) != "" {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}
