package daemon

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"time"

	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/resolver"
)

const (
	// retryPause spaces attempts to get back a socket or a state file.
	retryPause = 2 * time.Second
	// sweepEvery is just under the watcher's safety check, whose wake-up it shares.
	sweepEvery = 25 * time.Second
	maxLogSize = 1 << 20
)

// newCaretaker returns the looker that minds the daemon's own affairs: its
// socket, its program, its state file and the passing of time.
func (d *daemon) newCaretaker(door *door) *looker {
	program, _ := os.Stat(d.Executable)
	var swept time.Time
	caretaker := d.newLooker(d.Socket, func(look profiles.Look) (again time.Duration) {
		look.File(d.Socket)
		lost := ""
		if err := door.mend(d.Socket); errors.Is(err, ipc.ErrRunning) {
			d.Log.Info("another daemon has taken the socket")
			d.stop(err)
		} else if err != nil {
			lost, again = "new clients cannot connect: "+err.Error(), retryPause
		}
		d.notices.set("socket_lost", lost, "ctxd start")

		if program != nil {
			look.File(d.Executable)
			if d.replaced(program) {
				d.Log.Info("restarting as the new program", "path", d.Executable)
				d.stop(ErrUpgraded)
			}
		}
		if !d.keeper.healthy() {
			_ = d.keeper.restore() // it leaves a notice if it fails
			again = retryPause
		}
		if look.Now.Sub(swept).Abs() > sweepEvery {
			swept = look.Now
			d.keeper.sweep(look.Now)
			d.scout.wake.ring()
			// The log is opened to append, so the next line begins it again.
			if log, err := os.Stat(LogPath(d.Env)); err == nil && log.Size() > maxLogSize {
				_ = os.Truncate(LogPath(d.Env), 0) // the next sweep tries again
			}
		}
		return again
	}, func(resolver.Note) {})
	caretaker.alwaysFull = true
	return caretaker
}

// replaced reports whether another, working program is now at our path.
func (d *daemon) replaced(program os.FileInfo) bool {
	if current, err := os.Stat(d.Executable); err != nil || os.SameFile(current, program) {
		return false
	}
	ctx, cancel := context.WithTimeout(d.ctx, retryPause)
	defer cancel()
	return exec.CommandContext(ctx, d.Executable, "--version").Run() == nil // it may be half written
}
