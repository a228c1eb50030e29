package main

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/daemon/render"
	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/resolver"
	"github.com/ctxd-project/ctxd/resolver/probe"
)

// usualOversize is past the windows of about a million tokens that most large
// models have. A rejection is free and an acceptance is not, so it errs high.
const usualOversize = 1_300_000

func newProbeCommand(app *app) *cobra.Command {
	var oversize, yes bool
	var size string
	cmd := &cobra.Command{
		Use:   "probe [MODEL]",
		Short: "Ask the provider for the window now",
		Long: `Ask the provider for the window now. This loads no model and costs nothing.
Unlike the daemon's own probes, it may ask a URL that is not in your config, and
may run an AWS credential helper or use an SSO session.

Bedrock reveals a window only by rejecting a prompt that is too long. --oversize
sends one, once, after showing its size and asking. If the model accepts it, it
is billed in full and proves only that the window is at least that large.`,
		Example: `  ctxd probe
  ctxd probe --base-url http://localhost:8080/v1 qwen3-32b
  ctxd probe --oversize --provider bedrock us.openai.gpt-6.1-terra`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			params := ipc.ProbeParams{Selector: app.selector(args...)}
			switch {
			case oversize:
				if params.Oversize, err = app.agreeOversize(cmd, params.Selector, size, yes); err != nil {
					return err
				}
			case size != "":
				return errors.New("--tokens is the size of the prompt that --oversize sends; give both or neither")
			}
			_, err = show(cmd, app, "probe", params, app.printProbed)
			return err
		},
	}
	cmd.Flags().BoolVar(&oversize, "oversize", false, "on Bedrock, draw the limit from the rejection of an oversized prompt (billed if accepted)")
	cmd.Flags().StringVar(&size, "tokens", "", "the oversized prompt's `SIZE` (default: 1.3M, or a tenth over the known window if that is more)")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "send the oversized prompt without asking")
	return cmd
}

// agreeOversize shows what would be sent and returns its size once that is agreed.
func (a *app) agreeOversize(cmd *cobra.Command, sel ipc.Selector, size string, yes bool) (tokens int, err error) {
	query := ipc.Query{Selector: sel, FreshMS: freshMS}
	var e ipc.Explanation
	if err := a.call(cmd.Context(), "explain", query, &e); err != nil {
		return 0, err
	}
	route := resolver.Route(e.Route)
	if route.Model == "" || !route.IsBedrock() {
		return 0, errors.New("--oversize is for a Bedrock model, and none is selected; plain `ctxd probe` asks other providers")
	}
	tokens = min(max(usualOversize, e.Known.Tokens+e.Known.Tokens/10), probe.MaxOversize)
	if size != "" {
		if tokens, err = resolver.ParseTokens(size); err != nil {
			return 0, err
		}
	}
	if tokens > probe.MaxOversize {
		return 0, fmt.Errorf("a request to Bedrock holds at most %s tokens", render.Count(probe.MaxOversize))
	}

	fmt.Fprintf(a.errOut, "This sends one prompt of about %s tokens (%s) to %s.\n",
		render.Count(tokens), humanize.Bytes(uint64(tokens*len(probe.Filler))), ipc.Printable(render.Route(e.Route)))
	fmt.Fprintf(a.errOut, "If the model accepts it you are billed in full: %.2f times its price for a million input tokens.\n", float64(tokens)/1e6)
	if !yes {
		fmt.Fprint(a.errOut, "Send it? [y/N] ")
		reply, _ := bufio.NewReader(a.in).ReadString('\n') // No input is a no.
		if reply = strings.ToLower(strings.TrimSpace(reply)); reply != "y" && reply != "yes" {
			fmt.Fprintln(a.errOut, "Nothing was sent. A script can agree with --yes.")
			return 0, exitNo
		}
	}
	// While the question stood, a session may have switched to a dearer model.
	var current ipc.Window
	if err := a.call(cmd.Context(), "window", query, &current); err != nil {
		return 0, err
	}
	if current.Route != e.Route {
		return 0, errors.New("the selected model has changed meanwhile, so nothing was sent")
	}
	return tokens, nil
}

func (a *app) printProbed(result ipc.Probed) {
	if result.Accepted > 0 {
		a.printf("The model accepted %s tokens. Its window is at least that; how much more is unknown.\n\n", render.Count(result.Accepted))
	}
	a.printWindow(result.Window)
	if result.Source == string(resolver.Pinned) {
		a.printf("\nWithout the pin: %s\n", render.Window(result.Known))
	}
	a.printNotes(result.Notes)
}
