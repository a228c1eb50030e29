package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/daemon/render"
	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/resolver"
)

func newExplainCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "explain [MODEL]",
		Short: "Show what every source said of the window, and why one won",
		Example: `  ctxd explain
  ctxd explain --provider bedrock openai.gpt-6.5-terra`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			_, err := show(cmd, app, "explain", app.query(args...), app.printExplanation)
			return err
		},
	}
}

func (a *app) printExplanation(e ipc.Explanation) {
	a.printWindow(e.Window)
	a.printf("\n")
	table := [][]string{{"", "SOURCE", "TOKENS", "FROM", "WHY"}}
	for _, rung := range e.Rungs {
		mark, tokens, from := "", "-", []string{rung.Name}
		if rung.Won {
			mark = ">"
		}
		if rung.Tokens > 0 {
			tokens = render.Count(rung.Tokens)
		}
		if rung.File != "" {
			from = append(from, resolver.Origin{File: rung.File, Line: rung.Line}.String())
		}
		if !rung.At.IsZero() {
			from = append(from, ago(rung.At))
		}
		table = append(table, []string{mark, rung.Source, tokens, strings.Join(from, ", "), rung.Why})
	}
	a.printTable(table, func(i int) style {
		if e.Rungs[i].Won {
			return bold
		}
		return "0"
	})
	a.printNotes(e.Notes)
}
