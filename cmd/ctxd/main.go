// Ctxd is the context-window daemon and its command line.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/ctxd-project/ctxd/ipc"
)

// An exitStatus ends a command that has already said all it has to.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

const (
	exitNo       exitStatus = 1 // a plain "no": not time to compress, or findings stand
	exitFailed   exitStatus = 2
	exitRunning  exitStatus = 3  // serve found another daemon
	exitUpgraded exitStatus = 75 // serve wants systemd to start the new program
)

func main() {
	app := newApp()
	err := newRootCommand(app).ExecuteContext(context.Background())
	if err == nil {
		err = app.outErr
	}
	if err == nil {
		return
	}
	status, said := errors.AsType[exitStatus](err)
	if !said {
		status = exitFailed
		app.warn("%v", err)
		if refusal, ok := errors.AsType[*ipc.Error](err); ok && refusal.Data != nil && refusal.Data.Fix != "" {
			app.warn("try: %s", refusal.Data.Fix)
		}
	}
	os.Exit(int(status))
}
