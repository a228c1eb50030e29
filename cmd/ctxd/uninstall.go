package main

import (
	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/packaging"
)

func newUninstallCommand(app *app) *cobra.Command {
	cmd := targetCommand(app, new(packaging.Installer), func(t packaging.Target) installStep { return t.Uninstall })
	cmd.Use, cmd.Short = "uninstall TARGET", "Undo `ctxd install`"
	cmd.Long = "Remove what `ctxd install` added, put back what it replaced, and say what changed." + targetList()
	cmd.Example = "  ctxd uninstall claude"
	return cmd
}
