package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/ipc"
)

func newStopCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:     "stop",
		Short:   "Stop the daemon",
		Long:    "Stop the daemon. Nothing is lost, and the next command or prompt starts it again.",
		Example: "  ctxd stop",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			stopped, err := stopDaemon(cmd.Context())
			switch {
			case err != nil:
				return err
			case app.json:
				return app.printJSON(map[string]bool{"stopped": stopped})
			case stopped:
				app.printf("Stopped.\n")
			default:
				app.printf("The daemon was not running.\n")
			}
			return nil
		},
	}
}

// stopDaemon returns once another daemon could take the socket and the state.
func stopDaemon(ctx context.Context) (wasRunning bool, err error) {
	client, _, err := dial(ctx)
	if errors.Is(err, errNotRunning) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, shutDown(ctx, client)
}

// shutDown stops the daemon at the other end of client, which it closes.
func shutDown(ctx context.Context, client *ipc.Client) error {
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, helloTimeout)
	defer cancel()
	if err := client.Call(ctx, "shutdown", nil, nil); err != nil && !errors.Is(err, ipc.ErrHungUp) {
		return err
	}
	return nil
}
