package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/ipc"
)

func newCatalogCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "catalog",
		Short:   "Refresh ctxd's copy of the models.dev catalogue",
		Example: "  ctxd catalog update",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "update",
		Short: "Download the catalogue now, if it has changed",
		Long: `Download the catalogue now, if it has changed. The daemon does so by itself, at
most once a day, when a model in use has no row. A bad download never replaces a
good copy.`,
		Example:           "  ctxd catalog update",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return app.updateCatalog(cmd) },
	})
	return cmd
}

func (a *app) updateCatalog(cmd *cobra.Command) error {
	client, err := a.connect(cmd.Context())
	if err != nil {
		return err
	}
	// A terminal gets one line that is redrawn and then erased; a log gets one line.
	redraw, announced := isTerminal(os.Stderr), false
	erase := func() {
		if redraw {
			fmt.Fprint(a.errOut, "\r\x1b[K")
		}
	}
	defer erase()
	client.OnNotification = func(_ string, params json.RawMessage) {
		var p ipc.Progress
		switch err := json.Unmarshal(params, &p); {
		case err != nil:
		case redraw:
			erase()
			fmt.Fprint(a.errOut, "Downloading the catalogue: ", progressText(p))
		case !announced:
			announced = true
			fmt.Fprintln(a.errOut, "Downloading the catalogue...")
		}
	}
	_, err = show(cmd, a, "catalog.update", ipc.Query{}, func(result ipc.CatalogUpdate) {
		erase()
		if result.Changed {
			a.printf("Updated %s\n", a.tilde(result.Path))
		} else {
			a.printf("Already up to date: %s\n", a.tilde(result.Path))
		}
	})
	return err
}

func progressText(p ipc.Progress) string {
	text := humanize.Bytes(uint64(p.Done))
	if p.Total > 0 {
		text += fmt.Sprintf(" of %s (%d%%)", humanize.Bytes(uint64(p.Total)), p.Done*100/p.Total)
	}
	return text
}
