package daemon

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/coreos/go-systemd/v22/activation"
	systemd "github.com/coreos/go-systemd/v22/daemon"

	"github.com/ctxd-project/ctxd/ipc"
)

// activatedListener returns the socket that systemd passed in, if it did.
func activatedListener() *net.UnixListener {
	listeners, _ := activation.Listeners() // an unusable descriptor is a nil entry
	for _, listener := range listeners {
		if unix, ok := listener.(*net.UnixListener); ok {
			return unix
		}
	}
	return nil
}

// notify does nothing outside systemd, and systemd judges a lost message itself.
func notify(state string) { _, _ = systemd.SdNotify(false, state) }

func notifyStopping() { notify(systemd.SdNotifyStopping) }

// supervise tells systemd that we are ready, then feeds its watchdog for as
// long as a real query over the socket is answered.
func (d *daemon) supervise() {
	notify(systemd.SdNotifyReady + "\nSTATUS=Serving " + ipc.Printable(d.Socket))
	limit, _ := systemd.SdWatchdogEnabled(false)
	if limit == 0 {
		return
	}
	// At a third of the limit, one slow round is not yet a restart.
	for period := limit / 3; pause(d.ctx, period); {
		if err := d.queryOurselves(period); err != nil {
			d.Log.Warn("not feeding the watchdog", "cause", err)
			continue
		}
		notify(fmt.Sprintf("%s\nSTATUS=Serving %s; live sessions: %d", systemd.SdNotifyWatchdog, ipc.Printable(d.Socket), len(d.sessions.listLive())))
	}
}

func (d *daemon) queryOurselves(within time.Duration) error {
	ctx, cancel := context.WithTimeout(d.ctx, within)
	defer cancel()
	client, err := ipc.Dial(ctx, d.Socket)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.Call(ctx, "status", ipc.Selector{Cwd: "/"}, nil)
}
