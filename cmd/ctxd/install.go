package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/packaging"
)

func newInstallCommand(app *app) *cobra.Command {
	in, refresh := new(packaging.Installer), false
	cmd := &cobra.Command{
		Use:   "install TARGET",
		Short: "Put ctxd into a shell, an editor, an agent or the service manager",
		Long:  "Set up one integration, and say what changed. It is safe to repeat, and keeps\nyour other settings.",
		Example: `  ctxd install zsh
  ctxd install hermes --profile work
  ctxd install systemd --dry-run
  ctxd install --refresh`,
		RunE: func(cmd *cobra.Command, args []string) error {
			// What is installed names this program, and the Go tool deletes the ones that it runs.
			if self, _ := os.Executable(); isGoRun(self) {
				return errors.New("`go run` keeps no program to install; run `go install ./cmd/...` first, and then that ctxd")
			}
			if refresh && len(args) == 0 {
				return app.runInstaller(cmd.Context(), in, "", packaging.Refresh)
			}
			target, err := chosenTarget(args)
			if err != nil {
				return err
			}
			return app.runInstaller(cmd.Context(), in, target.Name, target.Install)
		},
	}
	cmd.Flags().BoolVar(&in.Replace, "replace", false, "take the place of your own status line or service unit")
	cmd.Flags().BoolVar(&refresh, "refresh", false, "with no target: update the editor, tmux and starship plugins that are installed")
	return withTargets(cmd, in)
}

// isGoRun recognises the Go tool's temporary directory and its cache.
func isGoRun(program string) bool {
	return regexp.MustCompile(`/go-build\d+/b\d+/exe/|/[0-9a-f]{2}/[0-9a-f]{64}-d/`).MatchString(program)
}

// withTargets adds what install and uninstall share.
func withTargets(cmd *cobra.Command, in *packaging.Installer) *cobra.Command {
	cmd.Long += "\n\nTargets:\n"
	for _, target := range packaging.Targets() {
		cmd.Long += fmt.Sprintf("\n    %-9s %s", target.Name, target.Summary)
		cmd.ValidArgs = append(cmd.ValidArgs, target.Name)
	}
	cmd.Flags().BoolVar(&in.DryRun, "dry-run", false, "say what would change, and change nothing")
	return cmd
}

func chosenTarget(args []string) (packaging.Target, error) {
	var names []string
	for _, target := range packaging.Targets() {
		if len(args) == 1 && args[0] == target.Name {
			return target, nil
		}
		names = append(names, target.Name)
	}
	return packaging.Target{}, fmt.Errorf("name one target: %s", strings.Join(names, ", "))
}

// runInstaller takes a target's steps and reports them, also those before a failure.
func (a *app) runInstaller(ctx context.Context, in *packaging.Installer, target string, steps func(context.Context, *packaging.Installer) error) error {
	err := a.prepareInstaller(in)
	if err == nil {
		in.AgentHome, err = a.agentHome(target)
	}
	if err != nil {
		return err
	}
	err = steps(ctx, in)
	if err == nil || len(in.Report.Changes)+len(in.Report.Advice) > 0 {
		a.printReport(in, err == nil)
	}
	return err
}

// prepareInstaller tells in about this user and where the programs are.
func (a *app) prepareInstaller(in *packaging.Installer) error {
	if _, err := os.UserHomeDir(); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	in.UserHome, in.Getenv = a.env.UserHome, a.env.Getenv
	in.Plugins, in.HoldDaemon = hermesPlugins{}, holdDaemon
	// A link on PATH outlasts upgrades that move the program it points to.
	if in.Ctxd = self; sameFile(programAt("ctxd"), self) {
		in.Ctxd = programAt("ctxd")
	}
	for _, place := range []string{filepath.Join(filepath.Dir(in.Ctxd), "ctxline"), filepath.Join(filepath.Dir(self), "ctxline"), "ctxline"} {
		if in.Ctxline = programAt(place); in.Ctxline != "" {
			break
		}
	}
	return nil
}

// programAt returns the path of an executable, or "".
func programAt(name string) string {
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	return ""
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// holdDaemon implements [packaging.Installer.HoldDaemon].
func holdDaemon(ctx context.Context) (stop func() error) {
	client, hello, err := dial(ctx)
	if err != nil {
		return nil
	}
	if hello.Supervised {
		client.Close()
		return nil
	}
	return func() error { return shutDown(ctx, client) }
}

func (a *app) printReport(in *packaging.Installer, finished bool) {
	report := in.Report
	if a.json {
		report.Changes = append([]packaging.Change{}, report.Changes...)
		_ = a.printJSON(report) // as with printf, a closed output is not worth an error
		return
	}
	if in.DryRun {
		a.printf("This is a dry run, which changes nothing.\n")
	}
	if finished && len(report.Changes) == 0 {
		a.printf("Nothing to change.\n")
	}
	for _, change := range report.Changes {
		a.printf("%s%s\n", a.paint(dim, fmt.Sprintf("%-10s", change.Action)), a.tilde(change.Subject))
	}
	for _, advice := range report.Advice {
		for line := range strings.SplitSeq(advice, "\n") {
			a.printf("%s\n", line)
		}
	}
}
