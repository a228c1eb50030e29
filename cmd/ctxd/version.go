package main

import (
	"runtime/debug"
	"sync"

	"github.com/spf13/cobra"
)

// version is set by the linker in a release.
var version string

// buildVersion falls back on the version that the Go tool stamps.
var buildVersion = sync.OnceValue(func() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
})

func newVersionCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print this program's version, and the running daemon's",
		Example: "  ctxd version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			versions := map[string]string{"version": buildVersion()}
			if client, hello, err := dial(cmd.Context()); err == nil {
				client.Close()
				versions["daemon"] = hello.Version
			}
			if app.json {
				return app.printJSON(versions)
			}
			if app.printf("ctxd %s\n", buildVersion()); versions["daemon"] != "" {
				app.printf("daemon %s\n", versions["daemon"])
			}
			return nil
		},
	}
}
