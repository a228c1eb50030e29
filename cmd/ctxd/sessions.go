package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/ipc"
)

func newSessionsCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "sessions",
		Short: "List every live session",
		Example: `  ctxd sessions
  ctxd sessions --json | jq -r '.[] | select(.level != "ok") | .session'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := show(cmd, app, "sessions", app.query(), app.printSessions)
			return err
		},
	}
}

func (a *app) printSessions(sessions []ipc.Status) {
	if len(sessions) == 0 {
		a.printf("No live sessions.\n")
		return
	}
	table := [][]string{{"SESSION", "AGENT", "MODEL", "CONTEXT", "ACTIVE", "DIRECTORY"}}
	for _, s := range sessions {
		table = append(table, []string{s.Session, strings.TrimSpace(s.Agent + " " + s.Kind), s.Window.Route.Model, s.Line, ago(s.LastActive), s.Cwd})
	}
	a.printTable(table, func(i int) style { return levelStyle(sessions[i].Level) })
}

// completeSessions starts no daemon: pressing Tab should change nothing.
func (a *app) completeSessions(cmd *cobra.Command, _ []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var sessions []ipc.Status
	if client, _, err := dial(cmd.Context()); err == nil {
		defer client.Close()
		_ = client.Call(cmd.Context(), "sessions", nil, &sessions) // then there is nothing to offer
	}
	completions := make([]cobra.Completion, len(sessions))
	for i, s := range sessions {
		completions[i] = cobra.CompletionWithDesc(ipc.Printable(s.Session), ipc.Printable(s.Agent+" "+a.tilde(s.Cwd)))
	}
	return completions, cobra.ShellCompDirectiveNoFileComp
}
