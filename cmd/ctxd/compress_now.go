package main

import (
	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/daemon/render"
	"github.com/ctxd-project/ctxd/ipc"
)

func newCompressNowCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:     "compress-now",
		Short:   "Say whether it is time to compress, also by the exit status",
		Long:    "Say whether it is time to compress. Exits 0 when it is, 1 when not, and 2 on an error.",
		Example: `  if ctxd compress-now --session build-42 >/dev/null; then summarise; fi`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			verdict, err := show(cmd, app, "compress_now", app.query(), func(verdict ipc.Verdict) {
				app.printRows(
					ipc.Detail{Label: "Compress", Value: render.Verdict(verdict)},
					ipc.Detail{Label: "Rule", Value: verdict.Rule},
					ipc.Detail{Label: "Plan", Value: render.Plan(verdict.Plan)},
				)
				app.printNotes(verdict.Notes)
			})
			if err == nil && !verdict.Compress {
				return exitNo
			}
			return err
		},
	}
}
