package daemon

import (
	"context"
	"errors"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/ctxd-project/ctxd/ipc"
)

// ErrUpgraded means that the daemon stopped because its program was replaced.
var ErrUpgraded = errors.New("the program was replaced")

// Run serves until ctx ends or a client asks it to stop. SIGHUP makes it read
// everything again.
func Run(ctx context.Context, opts Options) error {
	tuneCollector(opts.Env.Getenv)
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)

	door := &door{activated: activatedListener()}
	if door.activated != nil {
		opts.Socket = door.activated.Addr().String()
	} else {
		var err error
		if door.owned, err = ipc.Listen(opts.Socket); err != nil {
			return err
		}
	}
	d := newDaemon(ctx, opts)
	defer d.watcher.Close()
	d.supervised = door.activated != nil || opts.Env.Getenv("NOTIFY_SOCKET") != ""
	d.start()

	// Connections outlive d.ctx, so that a client's shutdown can be answered.
	connections, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	server := &ipc.Server{Handler: newHandler(d), Log: d.Log, AfterLarge: d.trimSoon}
	door.serve = func(l *net.UnixListener) { door.serving.Go(func() { server.Serve(connections, l) }) }
	door.serve(door.listener())

	caretaker := d.newCaretaker(door)
	go caretaker.run(d.ctx)
	go d.supervise()
	d.Log.Info("serving", "socket", d.Socket, "version", d.Version)
	for d.ctx.Err() == nil {
		select {
		case <-hangUps:
			d.Log.Info("reading everything again")
			d.watcher.Rescan()
		case <-d.keeper.faltered:
			time.AfterFunc(retryPause, func() { caretaker.ask(errand{}) })
		case <-d.ctx.Done():
		}
	}

	notifyStopping()
	d.keeper.close()
	door.close()
	close(d.released)
	hangUp()
	server.Wait()
	d.Log.Info("stopped")
	if cause := context.Cause(d.ctx); errors.Is(cause, ErrUpgraded) {
		return cause
	}
	return nil
}
