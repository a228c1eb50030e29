package main

import "github.com/spf13/cobra"

func newRootCommand(app *app) *cobra.Command {
	root := newStatusCommand(app)
	root.Use, root.Version = "ctxd", buildVersion()
	root.Short = "How large is the context window, how much is used, and is it time to compress?"
	root.Long = `ctxd tells you how large an LLM agent's context window is and who says so, how
much of it is used by the provider's own count, and whether to compress now.

It follows Hermes, Claude Code and Codex with no set-up, and any other client
that reports to it. Commands start the daemon when it is not running.`
	root.Example = `  ctxd                                   the picture for this directory
  ctxd window claude-opus-5              a model's window, and who says so
  ctxd explain                           why that number
  ctxd install zsh                       put it in your prompt`
	root.Args = nil // so that cobra suggests the command that was meant
	root.SilenceUsage, root.SilenceErrors = true, true
	root.SetVersionTemplate("ctxd {{.Version}}\n")
	app.addFlags(root)

	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Ask:",
		newStatusCommand(app),
		newWindowCommand(app),
		newExplainCommand(app),
		newAnchorCommand(app),
		newCompressNowCommand(app),
		newSessionsCommand(app),
		newWatchCommand(app),
	)
	group("Fix a wrong number:",
		newDoctorCommand(app),
		newPinCommand(app),
		newUnpinCommand(app),
		newProbeCommand(app),
		newForgetCommand(app),
		newCatalogCommand(app),
	)
	group("From scripts:",
		newReportCommand(app),
		newDiagnoseCommand(app),
		newShrinkCommand(app),
	)
	group("Set up:",
		newInitCommand(app),
		newInstallCommand(app),
		newUninstallCommand(app),
		newServeCommand(app),
		newStartCommand(app),
		newStopCommand(app),
		newVersionCommand(app),
	)
	return root
}
