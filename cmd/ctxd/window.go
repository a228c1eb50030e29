package main

import (
	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/daemon/render"
	"github.com/ctxd-project/ctxd/ipc"
)

func newWindowCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "window [MODEL]",
		Short: "Show how large the context window is, and who says so",
		Example: `  ctxd window
  ctxd window claude-opus-5
  ctxd window --provider bedrock us.openai.gpt-6.1-terra`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			_, err := show(cmd, app, "window", app.query(args...), func(window ipc.Window) {
				app.printWindow(window)
				app.printNotes(window.Notes)
			})
			return err
		},
	}
}

// printWindow leaves the notes to the caller, who may have more to say first.
func (a *app) printWindow(w ipc.Window) {
	a.printf("%s\n", a.paint(bold, render.Window(w.Limit)))
	a.printRows(
		ipc.Detail{Label: "Source", Value: render.Source(w.Limit)},
		ipc.Detail{Label: "Model", Value: render.Route(w.Route)},
		ipc.Detail{Label: "URL", Value: w.Route.BaseURL},
		ipc.Detail{Label: "Home", Value: w.Route.Home},
	)
}
