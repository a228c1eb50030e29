package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/daemon/render"
	"github.com/ctxd-project/ctxd/ipc"
)

const barWidth = 40

func newStatusCommand(app *app) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the window, what is used, and whether to compress",
		Example: `  ctxd status
  ctxd status --profile work
  ctxd status --format '{model}: {usage}'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			query := app.query()
			query.Format = format
			_, err := show(cmd, app, "status", query, func(status ipc.Status) {
				if format != "" {
					app.printf("%s\n", status.Line)
				} else {
					app.printStatus(status)
				}
			})
			return err
		},
	}
	addFormatFlag(cmd, &format)
	return cmd
}

func addFormatFlag(cmd *cobra.Command, format *string) {
	cmd.Flags().StringVar(format, "format", "", "print only a line in this `FORMAT`; fields in braces: "+render.Fields)
}

func (a *app) printStatus(s ipc.Status) {
	if s.Line == "" && s.Window.Route.Model == "" {
		a.printf("No agent is running here, and no profile names a model.\n\n")
		a.printf("Start Hermes, Claude Code or Codex in this directory, or ask about a model:\n")
		a.printf("  %s\n", a.paint(bold, "ctxd window claude-opus-5"))
		for _, note := range s.Notes {
			if render.Alert(note) {
				a.printNote("", note)
			}
		}
		return
	}
	a.printf("%s\n", a.paint(levelStyle(s.Level), s.Line))
	a.printBar(s)
	a.printf("\n")
	a.printRows(s.Details...)
	a.printNotes(s.Notes)
}

// printBar draws the window, filled as far as it is used, with the threshold marked.
func (a *app) printBar(s ipc.Status) {
	if s.Window.Tokens <= 0 {
		return
	}
	cells := func(tokens int) int { return min(max(tokens, 0)*barWidth/s.Window.Tokens, barWidth) }
	filled, mark := cells(s.Anchor.Used), cells(s.CompressNow.Threshold)
	stretch := func(from, to int) painted {
		used := min(max(filled-from, 0), to-from)
		return a.paint(levelStyle(s.Level), strings.Repeat("█", used)) + a.paint(dim, strings.Repeat("░", to-from-used))
	}
	a.printf("%s%s%s %s\n", stretch(0, mark), a.paint(bold, "┃"), stretch(mark, barWidth),
		a.paint(dim, "┃ compress at "+render.Short(s.CompressNow.Threshold)))
}
