package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/profiles/pinning"
)

func newUnpinCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "unpin",
		Short: "Undo a pin, putting back any value that it replaced",
		Long: `Undo "ctxd pin" for a route, putting back any value that it replaced. If the
route's pin was written by hand, it removes that one.`,
		Example: `  ctxd unpin
  ctxd unpin --profile work --model us.anthropic.claude-opus-5`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			job, err := newPinJob(cmd.Context(), app)
			if err != nil {
				return err
			}
			err = job.edit(func(f pinning.File) (_ pinning.File, err error) {
				f.Data, err = job.editor.Unpin(f)
				return f, err
			})
			if err != nil && !errors.Is(err, pinning.ErrNoPin) {
				return fmt.Errorf("%s is left as it is, so remove the pin by hand: %w", job.before.PinFile, err)
			}
			return job.finish(cmd.Context(), 0, func(ipc.Explanation) bool { return true })
		},
	}
}
