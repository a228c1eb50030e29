package main

import (
	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/ipc"
)

func newDoctorCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the daemon, the configs and every route in use",
		Long: `Check the socket, the service, the state file, the watches and the configs, then
every route in use. Exits 0 when all is well, 1 when a finding stands, and 2 on
an error.`,
		Example: `  ctxd doctor
  ctxd doctor --profile work`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			checkup, err := show(cmd, app, "doctor", app.query(), app.printCheckup)
			if err == nil && !checkup.OK {
				return exitNo
			}
			return err
		},
	}
}

func (a *app) printCheckup(checkup ipc.Checkup) {
	findings := 0
	for _, check := range checkup.Checks {
		verdict := a.paint(green, "ok ")
		if len(check.Findings) > 0 {
			verdict = a.paint(yellow, "fix")
		}
		a.printf("%s  %-7s  %s\n", verdict, check.Name, a.tilde(check.Detail))
		for _, finding := range check.Findings {
			findings++
			a.printNote("     ", finding)
		}
	}
	if findings == 0 {
		a.printf("\nAll is well.\n")
	} else {
		a.printf("\nFindings: %d\n", findings)
	}
}
