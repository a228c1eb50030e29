package main

import (
	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/ipc"
)

func newForgetCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "forget [MODEL]",
		Short: "Drop the limits and the token ratio that a route has learned",
		Example: `  ctxd forget
  ctxd forget --base-url http://localhost:8080/v1 qwen3-32b`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			_, err := show(cmd, app, "forget", app.query(args...), func(result ipc.Forgotten) {
				if result.Forgot {
					app.printf("Forgotten. The window is now:\n\n")
				} else {
					app.printf("This route had learned nothing. The window is:\n\n")
				}
				app.printWindow(result.Window)
				app.printNotes(result.Window.Notes)
			})
			return err
		},
	}
}
