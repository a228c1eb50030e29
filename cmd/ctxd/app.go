package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/settings"
)

// freshMS is how long a command lets the daemon look at the files again, so
// that a script sees what it has just written. It usually takes under 1 ms.
const freshMS = 1000

// app is what the commands share: the streams, the global flags and the
// connection to the daemon.
type app struct {
	in          io.Reader
	out, errOut io.Writer
	outErr      error // from printf, so that output lost to a full disk is no success
	colour      bool
	env         profiles.Env

	json  bool
	flags ipc.Selector // as typed; selector completes it

	client *ipc.Client
}

func newApp() *app {
	home, _ := os.UserHomeDir() // serve refuses to run without one
	return &app{
		in: os.Stdin, out: os.Stdout, errOut: os.Stderr,
		colour: isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "",
		env:    profiles.Env{UserHome: home, Getenv: os.Getenv},
	}
}

func (a *app) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print the result as JSON")
	flags.StringVar(&a.flags.Session, "session", "", "select a session by its agent's `ID`")
	flags.StringVar(&a.flags.Cwd, "cwd", "", "select the latest session in `DIR` (default: this directory)")
	flags.StringVar(&a.flags.Home, "home", "", "select an agent's home `DIR` (default: $HERMES_HOME)")
	flags.StringVar(&a.flags.Profile, "profile", "", "select a Hermes profile by `NAME`")
	flags.StringVar(&a.flags.Provider, "provider", "", "select a route by provider `ID`, such as bedrock")
	flags.StringVar(&a.flags.Model, "model", "", "select a route by model `ID`")
	flags.StringVar(&a.flags.BaseURL, "base-url", "", "select a route by base `URL`")
	// These fail only for a flag that does not exist.
	_ = root.MarkPersistentFlagDirname("cwd")
	_ = root.MarkPersistentFlagDirname("home")
	_ = root.RegisterFlagCompletionFunc("session", a.completeSessions)
}

// selector returns what the flags select, with model as given on the command
// line, if it was. Whoever names a home or profile means that one's route, not
// whichever session runs here, so the directory then has no default.
func (a *app) selector(model ...string) ipc.Selector {
	sel := a.flags
	if len(model) > 0 {
		sel.Model = model[0]
	}
	if sel.Cwd != "" || sel.Home == "" && sel.Profile == "" {
		sel.Cwd = a.physical(sel.Cwd)
	}
	if sel.Home == "" {
		sel.Home = settings.ExpandPath(os.Getenv("HERMES_HOME"), a.env)
	}
	if sel.Home != "" {
		sel.Home = a.physical(sel.Home)
	}
	return sel
}

// query is selector as a query that sees every write made before the command.
func (a *app) query(model ...string) ipc.Query {
	return ipc.Query{Selector: a.selector(model...), FreshMS: freshMS}
}

// physical makes a path absolute and resolves what symlinks it can. It returns
// nothing if the current directory has been deleted.
func (a *app) physical(path string) string {
	path, _ = filepath.Abs(a.env.ExpandTilde(path))
	return profiles.RealPath(path)
}

// show calls a method and prints its result: as it came under --json, and
// otherwise through forPeople.
func show[R any](cmd *cobra.Command, app *app, method string, params any, forPeople func(R)) (result R, err error) {
	var raw json.RawMessage
	if err := app.call(cmd.Context(), method, params, &raw); err != nil {
		return result, err
	}
	if err := json.Unmarshal(raw, &result); err != nil {
		return result, err
	}
	if app.json {
		return result, app.printJSON(raw)
	}
	forPeople(result)
	return result, nil
}

func (a *app) printJSON(value any) error { return json.NewEncoder(a.out).Encode(value) }

// warn writes one line to standard error.
func (a *app) warn(format string, args ...any) {
	lines := strings.Split(strings.TrimSpace(fmt.Sprintf(format, args...)), "\n")
	for i, line := range lines {
		lines[i] = ipc.Printable(line)
	}
	fmt.Fprintln(a.errOut, "ctxd: "+strings.Join(lines, "\n"))
}
