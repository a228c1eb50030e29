package main

import (
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/daemon"
	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/ipc/sock"
)

func newServeCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon in the foreground",
		Long: `Run the daemon in the foreground. SIGTERM stops it, and SIGHUP makes it read
every file again. When its program is replaced, it restarts as the new one.`,
		Example: "  CTXD_OFFLINE=1 ctxd serve",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !filepath.IsAbs(app.env.UserHome) {
				return errors.New("HOME must be set to an absolute path")
			}
			socket, err := filepath.Abs(sock.Path())
			if err != nil {
				return err
			}
			self, _ := os.Executable() // without it, upgrades go unnoticed
			underSystemd := os.Getenv("NOTIFY_SOCKET") != "" || os.Getenv("LISTEN_FDS") != ""
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, syscall.SIGINT)
			defer stop()

			err = daemon.Run(ctx, daemon.Options{
				Version: buildVersion(), Socket: socket, Executable: self,
				Env: app.env, Agents: daemon.Agents(), Log: daemon.NewLogger(),
			})
			switch {
			case errors.Is(err, ipc.ErrRunning):
				app.warn("%v on %s", err, socket)
				return exitRunning
			case errors.Is(err, daemon.ErrUpgraded) && underSystemd:
				return exitUpgraded
			case errors.Is(err, daemon.ErrUpgraded):
				return syscall.Exec(self, os.Args, os.Environ())
			}
			return err
		},
	}
}
