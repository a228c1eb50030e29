package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/packaging"
)

func newInitCommand(app *app) *cobra.Command {
	hosts := strings.Join(packaging.PromptHosts(), ", ")
	return &cobra.Command{
		Use:   "init SHELL",
		Short: "Print the code that puts the line in a prompt",
		Long: "Print the code that puts the line in a prompt. `ctxd install` adds it to your\n" +
			"configuration for you.\n\nSHELL is one of " + hosts + ".",
		Example: `  eval "$(ctxd init zsh)"
  ctxd init fish | source
  ctxd init tmux >> ~/.tmux.conf`,
		ValidArgs: packaging.PromptHosts(),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("name one of %s", hosts)
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			var in packaging.Installer
			if err := app.prepareInstaller(&in); err != nil {
				return err
			}
			code, err := in.Snippet(args[0])
			if err == nil {
				_, err = io.WriteString(app.out, code)
			}
			return err
		},
	}
}
