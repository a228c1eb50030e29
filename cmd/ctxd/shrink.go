package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/anchor"
)

// maxShrinkInput is the largest request that any provider accepts.
const maxShrinkInput = 512 << 20

func newShrinkCommand(app *app) *cobra.Command {
	var maxBytes string
	cmd := &cobra.Command{
		Use:   "shrink --max-bytes N [FILE]",
		Short: "Drop old images from a request until it fits a byte limit",
		Long: `Read a request body (OpenAI chat or Responses, Anthropic, Gemini, Converse) and
print it with as few images dropped as it takes, oldest first. A short text takes
each one's place, and all else stays byte for byte. No daemon is needed.

What was dropped goes to standard error, as JSON with --json. Exits 0 when the
request fits; 1, printing no request, when dropping images cannot make it fit;
and 2 on bad input.`,
		Example: `  ctxd shrink --max-bytes 1048576 < request.json > smaller.json
  ctxd shrink --max-bytes 32MB request.json | curl --json @- "$URL"`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			limit, err := humanize.ParseBytes(maxBytes)
			if err != nil || limit == 0 || limit > math.MaxInt64 {
				return fmt.Errorf("--max-bytes needs a size such as 1048576, 1MiB or 32MB, not %q", maxBytes)
			}
			body, err := app.readInput(strings.Join(args, ""), maxShrinkInput)
			if err != nil {
				return err
			}
			return app.shrink(body, int64(limit))
		},
	}
	cmd.Flags().StringVar(&maxBytes, "max-bytes", "", "the largest `SIZE` allowed: 1048576, 1MiB, 32MB")
	return cmd
}

func (a *app) shrink(body []byte, limit int64) error {
	smaller, plan, err := anchor.Shrink(body, limit)
	if err != nil && !errors.Is(err, anchor.ErrCannotFit) {
		return err
	}
	switch {
	case a.json:
		if err := json.NewEncoder(a.errOut).Encode(plan); err != nil {
			return err
		}
	case err != nil:
		a.warn("%v; shorten or summarise its text", err)
	case plan.Frees > 0:
		a.warn("dropped %d image(s) from %d message(s); %d bytes are now %d", plan.Images(), len(plan.Drop), len(body), len(smaller))
	}
	if !plan.Fits {
		return exitNo
	}
	_, err = a.out.Write(smaller)
	return err
}
