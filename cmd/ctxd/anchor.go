package main

import (
	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/daemon/render"
	"github.com/ctxd-project/ctxd/ipc"
)

func newAnchorCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "anchor",
		Short: "Show how much is used: the provider's count, plus an estimate of the rest",
		Example: `  ctxd anchor
  ctxd anchor --session build-42 --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := show(cmd, app, "anchor", app.query(), func(anchor ipc.Anchor) {
				app.printf("%s\n", render.Anchor(anchor))
				app.printNotes(anchor.Notes)
			})
			return err
		},
	}
}
