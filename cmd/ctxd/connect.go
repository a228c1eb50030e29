package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/mod/semver"

	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/ipc/sock"
)

const (
	// helloTimeout tells a hung daemon from a busy one.
	helloTimeout = 10 * time.Second
	// callTimeout outlasts the slowest method: a download or an oversize probe.
	callTimeout  = 10 * time.Minute
	busyAttempts = 3
)

var errNotRunning = errors.New("the daemon is not running")

// call makes one call, starting the daemon if need be. A busy daemon has changed
// nothing, and is most often one that is stopping, so its successor is tried.
func (a *app) call(ctx context.Context, method string, params, result any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for attempt := 1; ; attempt++ {
		client, err := a.connect(ctx)
		if err != nil {
			return err
		}
		err = client.Call(ctx, method, params, result)
		if refusal, ok := errors.AsType[*ipc.Error](err); !ok || refusal.Code != ipc.CodeBusy || attempt == busyAttempts {
			return err
		}
		a.disconnect()
		time.Sleep(respawnPause)
	}
}

// connect returns the command's connection to a daemon that is no older than
// this program, starting or replacing one if need be.
func (a *app) connect(ctx context.Context) (*ipc.Client, error) {
	if a.client != nil {
		return a.client, nil
	}
	client, hello, err := dial(ctx)
	if err == nil && isOlder(hello.Version) {
		// One that systemd runs, or at the far end of a tunnel, is not ours to replace.
		if hello.Supervised || !sock.MayStart() || ipc.Holder(sock.Path()) != hello.PID {
			a.warn("the daemon is %s, older than this %s; upgrade the ctxd that it runs from", hello.Version, buildVersion())
		} else {
			_ = shutDown(ctx, client) // another client may have got there first
			err = errNotRunning
		}
	}
	if errors.Is(err, errNotRunning) && sock.MayStart() {
		client, err = a.startDaemon(ctx)
	}
	if err == nil {
		a.client = client
	}
	return client, err
}

// disconnect makes the next call connect afresh.
func (a *app) disconnect() {
	if a.client != nil {
		a.client.Close()
		a.client = nil
	}
}

func isOlder(version string) bool {
	return semver.IsValid(version) && semver.Compare(version, buildVersion()) < 0
}

// dial greets the daemon that is running, if one is.
func dial(ctx context.Context) (client *ipc.Client, hello ipc.Hello, err error) {
	ctx, cancel := context.WithTimeout(ctx, helloTimeout)
	defer cancel()
	if client, err = ipc.Dial(ctx, ""); err == nil {
		if err = client.Call(ctx, "hello", nil, &hello); err == nil {
			return client, hello, nil
		}
		client.Close()
	}
	switch {
	case sock.Absent(err), errors.Is(err, ipc.ErrHungUp):
		err = errNotRunning
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("the daemon on %s does not answer", sock.Path())
		if pid := ipc.Holder(sock.Path()); pid != 0 {
			err = fmt.Errorf("%w; end it with: kill -9 %d", err, pid)
		}
	}
	return nil, hello, err
}
