package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/packaging"
)

func newInstallCommand(app *app) *cobra.Command {
	in := new(packaging.Installer)
	cmd := targetCommand(app, in, func(t packaging.Target) installStep { return t.Install })
	cmd.Use, cmd.Short = "install TARGET", "Put ctxd into a shell, an editor, an agent or the service manager"
	cmd.Long = `Set up one integration, and say what changed. It is safe to repeat, and keeps
your other settings.` + targetList()
	cmd.Example = `  ctxd install zsh
  ctxd install hermes --profile work
  ctxd install systemd --dry-run`
	cmd.Flags().BoolVar(&in.Replace, "replace", false, "take the place of your own status line or service unit")
	return cmd
}

type installStep = func(context.Context, *packaging.Installer) error

// targetCommand is what install and uninstall share.
func targetCommand(app *app, in *packaging.Installer, stepOf func(packaging.Target) installStep) *cobra.Command {
	targets := packaging.Targets()
	var names []string
	for _, target := range targets {
		names = append(names, target.Name)
	}
	cmd := &cobra.Command{
		ValidArgs: names,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || !slices.Contains(names, args[0]) {
				return fmt.Errorf("name one target: %s", strings.Join(names, ", "))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			err := app.prepareInstaller(in)
			if err == nil {
				in.AgentHome, err = app.agentHome(args[0])
			}
			if err != nil {
				return err
			}
			// The steps before a failure are reported too.
			err = stepOf(targets[slices.Index(names, args[0])])(cmd.Context(), in)
			if len(in.Report.Changes) > 0 || err == nil {
				app.printReport(in)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&in.DryRun, "dry-run", false, "say what would change, and change nothing")
	return cmd
}

func targetList() string {
	var list strings.Builder
	list.WriteString("\n\nTargets:\n")
	for _, target := range packaging.Targets() {
		fmt.Fprintf(&list, "\n    %-9s %s", target.Name, target.Summary)
	}
	return list.String()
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

func (a *app) printReport(in *packaging.Installer) {
	report := in.Report
	if a.json {
		report.Changes = append([]packaging.Change{}, report.Changes...)
		_ = a.printJSON(report) // as with printf, a closed output is not worth an error
		return
	}
	if in.DryRun {
		a.printf("This is a dry run, which changes nothing.\n")
	}
	if len(report.Changes) == 0 {
		a.printf("Nothing to change.\n")
	}
	for _, change := range report.Changes {
		a.printf("%s%s\n", a.paint(dim, fmt.Sprintf("%-10s", change.Action)), a.tilde(change.Subject))
	}
	for _, advice := range report.Advice {
		a.printf("%s\n", advice)
	}
}
