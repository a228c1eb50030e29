package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/ipc"
)

// reconnectPause keeps watch from racing a daemon that is restarting itself.
const reconnectPause = 500 * time.Millisecond

func newWatchCommand(app *app) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Show the status and every live session, as they change",
		Long: `Show the status and every live session, as they change. When the output is not
a terminal, each change is one line, which suits a status bar or a script.`,
		Example: `  ctxd watch
  ctxd watch --session build-42 --json
  ctxd watch --format '{usage} {percent}'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			query := app.query()
			query.Format, query.All = format, format == "" && query.Session == ""
			view := watchView{app: app, screen: format == "" && isTerminal(os.Stdout)}
			for {
				if err := app.subscribe(cmd.Context(), query, view.show); !errors.Is(err, ipc.ErrHungUp) {
					return err
				}
				app.disconnect()
				time.Sleep(reconnectPause)
			}
		},
	}
	addFormatFlag(cmd, &format)
	return cmd
}

// subscribe passes on each status until the connection or each fails.
func (a *app) subscribe(ctx context.Context, query ipc.Query, each func(json.RawMessage) error) error {
	var status json.RawMessage
	err := a.call(ctx, "subscribe", query, &status)
	for err == nil {
		if err = each(status); err == nil {
			err = a.client.Next(ctx, &status)
		}
	}
	return err
}

// watchView redraws a screen, or else prints only the lines that changed.
type watchView struct {
	app    *app
	screen bool
	lines  map[string]string // last printed, by session; "" is the selected status
}

func (v *watchView) show(raw json.RawMessage) error {
	if v.app.json {
		return v.app.printJSON(raw)
	}
	var status ipc.Status
	if err := json.Unmarshal(raw, &status); err != nil {
		return err
	}
	if v.screen {
		v.app.printf("\x1b[H\x1b[2J")
		if v.app.printStatus(status); len(status.Sessions) > 0 {
			v.app.printf("\n")
			v.app.printSessions(status.Sessions)
		}
		return nil
	}
	lines := map[string]string{"": status.Line}
	if last, printed := v.lines[""]; !printed || last != status.Line {
		v.app.printf("%s\n", status.Line)
	}
	for _, s := range status.Sessions {
		if lines[s.Session] = s.Line; v.lines[s.Session] != s.Line {
			v.app.printf("%s\t%s\n", s.Session, s.Line)
		}
	}
	for id := range v.lines {
		if _, live := lines[id]; !live {
			v.app.printf("%s\tended\n", id)
		}
	}
	v.lines = lines
	return nil
}
