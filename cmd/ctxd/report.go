package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/daemon/render"
	"github.com/ctxd-project/ctxd/ipc"
)

func newReportCommand(app *app) *cobra.Command {
	r := &reporter{app: app}
	cmd := &cobra.Command{
		Use:   "report --session ID [FILE]",
		Short: "Feed a session a request, a response or an error from standard input",
		Long: `Tell ctxd what a script sent to a model or got back, and print the session's line.
What the input is follows from its shape:

  a request    its messages become the history; resend it whole at every turn
  messages     one, a list or one a line: appended to the history
  a response   a body, a captured stream or a usage object: the new anchor
  an error     diagnosed and learned from; pass --status unless it is JSON

The first report opens the session. Exits 0 once the report is stored, whatever
it said, and 2 if it is not. "ctxd compress-now" tells what to do next.`,
		Example: `  ctxd report --session job-7 --provider openai < request.json
  curl -s --json @request.json "$URL" | ctxd report --session job-7
  ctxd report --session job-7 --request request.json --status 413 < response.html
  echo '{"role":"tool","content":"42"}' | ctxd report --session job-7
  ctxd report --session job-7 --close`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r.cmd = cmd
			return r.run(strings.Join(args, ""))
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&r.status, "status", 0, "the response's HTTP status `CODE`")
	flags.StringVar(&r.requestFile, "request", "", "report the request in `FILE` first, with its exact size")
	flags.Int64Var(&r.requestBytes, "request-bytes", 0, "the size `N` of the request that this answers")
	flags.IntVar(&r.at, "at", 0, "make the messages replace the history from `INDEX` on")
	flags.BoolVar(&r.closing, "close", false, "end the session, and read nothing")
	cmd.MarkFlagsMutuallyExclusive("request", "request-bytes", "at", "close")
	cmd.MarkFlagsMutuallyExclusive("status", "at", "close")
	return cmd
}

// reporter is one run of ctxd report.
type reporter struct {
	*app
	cmd *cobra.Command

	status       int
	requestFile  string
	requestBytes int64
	at           int
	closing      bool
}

// run reads and checks all of the input first, so that a bad part reports nothing.
func (r *reporter) run(path string) error {
	session := r.flags.Session
	if session == "" {
		return errors.New("--session is required: any ID that names this conversation")
	}
	if r.closing {
		_, err := show(r.cmd, r.app, "session.close", ipc.Selector{Session: session}, func(struct{}) {})
		return err
	}
	if err := checkStatus(r.status); err != nil {
		return err
	}
	body, err := r.readInput(path, ipc.MaxLine)
	if err != nil {
		return err
	}
	kind, err := kindOf(bytes.TrimSpace(body), r.status)
	if err != nil {
		return err
	}
	if kind == requestInput || kind == messagesInput {
		return r.reportHistory(kind, body)
	}

	if r.cmd.Flags().Changed("at") {
		return errors.New("--at goes with messages, but the input is a response")
	}
	if err := r.prepare(body); err != nil {
		return err
	}
	if kind == errorInput {
		params := ipc.ErrorParams{Session: session, Status: r.status, Body: errorBody(body), RequestBytes: r.requestBytes}
		_, err := show(r.cmd, r.app, "session.error", params, func(d ipc.Diagnosis) {
			r.printf("%s: %s\n", d.Kind, d.Advice)
			r.printRows(ipc.Detail{Label: "Plan", Value: render.Plan(d.Plan)})
		})
		return err
	}
	if !json.Valid(body) {
		body, _ = json.Marshal(string(body)) // a stream travels as a string, which always encodes
	}
	return r.showLine("session.usage", ipc.UsageParams{Session: session, Usage: body, RequestBytes: r.requestBytes})
}

func (r *reporter) reportHistory(kind inputKind, body []byte) error {
	if r.requestFile != "" {
		return errors.New("--request goes with a response or an error, but the input is neither")
	}
	if kind == messagesInput {
		var err error
		if body, err = asList(body); err != nil {
			return err
		}
	}
	params, err := r.openWith(kind, body)
	if err != nil {
		return err
	}
	return r.showLine("session.messages", params)
}

// prepare opens the session that a response is for, and reports the request
// that it answers if --request names one.
func (r *reporter) prepare(response []byte) error {
	if r.requestFile == "" {
		// A response's model is often a dated name for the one asked for, so it
		// only fills a gap.
		status, err := r.open(ipc.OpenParams{})
		if model := gjson.GetBytes(response, "model").Str; err == nil && status.Window.Route.Model == "" && model != "" {
			_, err = r.open(ipc.OpenParams{Selector: ipc.Selector{Model: model}})
		}
		return err
	}
	body, err := r.readInput(r.requestFile, ipc.MaxLine)
	if err != nil {
		return err
	}
	params, err := r.openWith(requestInput, body)
	if err != nil {
		return fmt.Errorf("%s: %w", r.requestFile, err)
	}
	r.requestBytes = int64(len(body))
	return r.call(r.cmd.Context(), "session.messages", params, nil)
}

// openWith opens the session for a request or a list of messages, and returns
// the call that reports the messages.
func (r *reporter) openWith(kind inputKind, body []byte) (ipc.MessagesParams, error) {
	params := ipc.MessagesParams{Session: r.flags.Session}
	request, err := anchor.ParseRequest(body)
	if err != nil {
		return params, err
	}
	for _, message := range request.Messages {
		params.Messages = append(params.Messages, message)
	}
	open := ipc.OpenParams{Selector: ipc.Selector{Model: request.Model}}
	if kind == requestInput {
		open.System, open.Tools = orEmpty(request.System), orEmpty(request.Tools)
	}
	if kind == requestInput && !request.Continues || r.cmd.Flags().Changed("at") {
		params.At = &r.at
	}
	_, err = r.open(open)
	return params, err
}

// orEmpty makes a part that a request leaves out erase the one last reported.
func orEmpty(part []byte) ipc.Raw {
	if part == nil {
		return ipc.Raw("[]")
	}
	return part
}

// open calls session.open. The flags win over a model named in params.
func (r *reporter) open(params ipc.OpenParams) (status ipc.Status, err error) {
	params.Selector = r.selector(cmp.Or(r.flags.Model, params.Model))
	err = r.call(r.cmd.Context(), "session.open", params, &status)
	return status, err
}

func (r *reporter) showLine(method string, params any) error {
	_, err := show(r.cmd, r.app, method, params, func(status ipc.Status) {
		r.printf("%s\n", r.paint(levelStyle(status.Level), status.Line))
		for _, note := range status.Notes {
			if note.Code == "usage_ignored" || note.Code == "prompt_truncated" {
				r.warn("%s", note.Message)
			}
		}
	})
	return err
}
