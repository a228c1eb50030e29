package main

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/resolver"
	"github.com/ctxd-project/ctxd/resolver/rejection"
)

func newDiagnoseCommand(app *app) *cobra.Command {
	var status int
	cmd := &cobra.Command{
		Use:   "diagnose [FILE]",
		Short: "Read a provider's error from standard input, and say what to do",
		Long: `Tell an overflow from an output cap, a byte limit, a rate limit and anything else,
and show the limit if the error cites one. The body may be JSON, an SDK's
exception, a web page or only the message.

Nothing is stored. To have a session learn from an error, use "ctxd report".`,
		Example: `  ctxd diagnose --status 400 < response.json
  echo 'prompt is too long: 233153 tokens > 200000 maximum' | ctxd diagnose
  ctxd diagnose --status 413 --json < /dev/null`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkStatus(status); err != nil {
				return err
			}
			body, err := app.readInput(strings.Join(args, ""), ipc.MaxLine)
			if err != nil {
				return err
			}
			if status == 0 && len(bytes.TrimSpace(body)) == 0 {
				return errors.New("the input is empty: pipe in the error's body, or give its --status")
			}
			_, err = show(cmd, app, "diagnose", ipc.ErrorParams{Status: status, Body: errorBody(body)}, app.printDiagnosis)
			return err
		},
	}
	cmd.Flags().IntVar(&status, "status", 0, "the response's HTTP status `CODE`")
	return cmd
}

func checkStatus(status int) error {
	if status != 0 && (status < 100 || status > 599) {
		return fmt.Errorf("--status %d is not an HTTP status", status)
	}
	return nil
}

// errorBody leaves out what would not be read, since escaping it could overrun the socket's line.
func errorBody(body []byte) ipc.Text {
	return ipc.Text(body[:min(len(body), rejection.MaxBodyBytes+1)])
}

func (a *app) printDiagnosis(d ipc.Diagnosis) {
	limit := "none cited"
	switch {
	case d.LimitTokens > 0:
		limit = fmt.Sprintf("%s tokens (%s)", resolver.Commas(d.LimitTokens), d.Scope)
	case d.LimitBytes > 0:
		limit = fmt.Sprintf("%s bytes (%s)", resolver.Commas(int(d.LimitBytes)), d.Scope)
	}
	a.printf("%s\n", a.paint(bold, d.Kind))
	a.printRows(ipc.Detail{Label: "Limit", Value: limit}, ipc.Detail{Label: "Action", Value: d.Action})
	a.printf("\n%s\n", d.Advice)
}
