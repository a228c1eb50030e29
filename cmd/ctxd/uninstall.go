package main

import (
	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/packaging"
)

func newUninstallCommand(app *app) *cobra.Command {
	in := new(packaging.Installer)
	return withTargets(&cobra.Command{
		Use:     "uninstall TARGET",
		Short:   "Undo `ctxd install`",
		Long:    "Remove what `ctxd install` added, put back what it replaced, and say what changed.",
		Example: "  ctxd uninstall claude",
		RunE: func(cmd *cobra.Command, args []string) error {
			target, err := chosenTarget(args)
			if err != nil {
				return err
			}
			return app.runInstaller(cmd.Context(), in, target.Name, target.Uninstall)
		},
	}, in)
}
