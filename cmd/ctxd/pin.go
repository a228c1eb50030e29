package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/profiles/hermes"
	"github.com/ctxd-project/ctxd/profiles/pinning"
	"github.com/ctxd-project/ctxd/profiles/settings"
	"github.com/ctxd-project/ctxd/profiles/yamledit"
	"github.com/ctxd-project/ctxd/resolver"
)

func newPinCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "pin [TOKENS]",
		Short: "Write a route's window into the config that its agent reads",
		Long: `Write a route's window into the config that its agent reads: Hermes's
config.yaml, or for any other client ctxd's own. Every other byte of the file
stays, and "ctxd unpin" undoes the edit.

With no number, it pins the best window that ctxd knows.`,
		Example: `  ctxd pin
  ctxd pin 1.05M
  ctxd pin 200K --profile work --model us.anthropic.claude-opus-5`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			tokens := 0
			if len(args) > 0 {
				if tokens, err = resolver.ParseTokens(args[0]); err != nil {
					return err
				}
			}
			job, err := newPinJob(cmd.Context(), app)
			if err != nil {
				return err
			}
			if tokens, err = job.choose(tokens); err != nil {
				return err
			}
			err = job.edit(func(f pinning.File) (pinning.File, error) { return job.editor.Pin(f, tokens) })
			if err != nil {
				return job.byHand(tokens, err)
			}
			return job.finish(cmd.Context(), tokens, func(e ipc.Explanation) bool {
				// A session may keep its agent's window, and then no pin has won.
				return slices.ContainsFunc(e.Rungs, func(r ipc.Rung) bool {
					return r.File == e.PinFile && r.Tokens == tokens && (r.Won || e.Session != "")
				})
			})
		},
	}
}

// choose returns the number to pin, given the one typed or 0.
func (j *pinJob) choose(tokens int) (int, error) {
	known, route := j.before.Known, j.editor.Route
	switch {
	case route.Model == "":
		return 0, errors.New("no model is known here: name one with --model")
	case tokens == 0 && known.Source == string(resolver.Fallback):
		return 0, fmt.Errorf("the window of %s is not known: %s is a fallback, not a detected limit, and a pin would hide that.\n"+
			"Give the model's real figure, as in `ctxd pin 200K`, or let `ctxd probe` ask the provider",
			route.Model, resolver.Commas(known.Tokens))
	case tokens == 0:
		tokens = known.Tokens
		if known.Source == string(resolver.Family) { // once pinned, nothing else would say so
			j.notes = []ipc.Note{{Code: "pin_borrowed", Message: "the figure now pinned is a guess, " + known.Detail}}
		}
	}
	if least := j.config.Config().Minimum(route); tokens < least {
		return 0, fmt.Errorf("%s tokens is not pinned, because Hermes will not start with fewer than %s.\n"+
			"Give the model a larger window on its server, or choose another model", resolver.Commas(tokens), resolver.Commas(least))
	}
	return tokens, nil
}

// byHand explains a refused edit, with the lines that would make it.
func (j *pinJob) byHand(tokens int, cause error) error {
	err := fmt.Errorf("%s is left as it is: %w", j.before.PinFile, cause)
	targets, _ := j.config.Config().Targets(j.editor.Route, tokens) // with none, cause says why
	for _, target := range targets {
		err = fmt.Errorf("%w\n\nTo pin it by hand, merge these lines into that file:\n\n%s", err, yamledit.Snippet(target[0], tokens))
	}
	return err
}

// advise says what it takes for the agent itself to follow a pin of so many
// tokens, or with 0, its removal.
func (j *pinJob) advise(tokens int) []ipc.Note {
	var message, fix string
	switch home := j.before.Route.Home; {
	case j.dialect == settings.Hermes:
		message, fix = "a Hermes that is running keeps its old window until it is restarted", hermes.RestartGateway(home, j.app.env)
	case tokens == 0:
		return nil
	case j.before.Agent == "claude-code":
		message = fmt.Sprintf(`Claude Code does not read this pin. Its own setting, in %s, is "autoCompactWindow": %d, `+
			`or for a model that it does not know "env": {"CLAUDE_CODE_MAX_CONTEXT_TOKENS": "%[2]d"}; restart it afterwards`,
			filepath.Join(home, "settings.json"), tokens)
	case j.before.Agent == "codex":
		message = fmt.Sprintf("Codex does not read this pin. Its own setting, at the top of %s, is model_context_window = %d; restart it afterwards",
			filepath.Join(home, "config.toml"), tokens)
	default:
		return nil
	}
	return []ipc.Note{{Code: "agent_setting", Message: message, Fix: fix}}
}
