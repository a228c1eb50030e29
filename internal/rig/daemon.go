package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/ctxd-project/ctxd/ipc"
)

// A Daemon is a `ctxd serve` that the test started.
type Daemon struct {
	PID    int
	rig    *Rig
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// Start runs `ctxd serve` and returns once it answers.
func (r *Rig) Start() *Daemon {
	r.T.Helper()
	return r.StartCommand(r.Command("ctxd", "serve"))
}

// StartCommand is [Rig.Start] for a command that ends by executing the daemon.
func (r *Rig) StartCommand(cmd *exec.Cmd) *Daemon {
	r.T.Helper()
	log, err := os.CreateTemp(filepath.Dir(r.Home), "daemon-*.log")
	Must(r.T, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	Must(r.T, cmd.Start())
	d := &Daemon{PID: cmd.Process.Pid, rig: r, cmd: cmd, log: log.Name(), exited: make(chan struct{})}
	go func() {
		defer close(d.exited)
		_ = cmd.Wait() // Wait reports the status
	}()
	r.T.Cleanup(func() {
		d.Kill()
		if text := d.Log(); strings.Contains(text, "panic") || strings.Contains(text, "DATA RACE") {
			r.T.Errorf("the daemon's log shows a bug:\n%s", text)
		}
	})
	Eventually(r.T, func() error {
		if err := r.TryCall("hello", nil, nil); err != nil {
			return fmt.Errorf("%w\n%s", err, d.Log())
		}
		return nil
	})
	return d
}

// Log returns what the daemon has printed.
func (d *Daemon) Log() string { return d.rig.Read(d.log) }

// Signal sends the daemon a signal, if it still runs.
func (d *Daemon) Signal(signal syscall.Signal) { _ = d.cmd.Process.Signal(signal) }

// Wait returns the daemon's exit status once it has ended.
func (d *Daemon) Wait() int {
	d.rig.T.Helper()
	select {
	case <-d.exited:
	case <-time.After(Patience):
		d.rig.T.Fatalf("the daemon did not end:\n%s", d.Log())
	}
	return d.cmd.ProcessState.ExitCode()
}

// Stop ends the daemon with SIGTERM and returns its exit status.
func (d *Daemon) Stop() int {
	d.Signal(syscall.SIGTERM)
	return d.Wait()
}

// Kill ends the daemon with SIGKILL.
func (d *Daemon) Kill() {
	d.Signal(syscall.SIGKILL)
	d.Wait()
}

// Stat returns a figure of the daemon's from Linux's /proc/PID/status, such
// as VmRSS or VmHWM, which are in KiB.
func (d *Daemon) Stat(name string) int {
	d.rig.T.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.PID))
	if err != nil {
		d.rig.T.Skipf("no process figures here: %v", err)
	}
	_, rest, _ := strings.Cut(string(status), "\n"+name+":")
	figure, err := strconv.Atoi(strings.Fields(rest)[0])
	Must(d.rig.T, err)
	return figure
}

// endStrayDaemon ends one that a client started by itself. It is known by the
// rig's private socket.
func (r *Rig) endStrayDaemon() {
	var hello ipc.Hello
	if r.TryCall("hello", nil, &hello) == nil && hello.PID != os.Getpid() {
		_ = syscall.Kill(hello.PID, syscall.SIGKILL) // it may have just ended
	}
}

// Context ends with the test or after [Patience].
func (r *Rig) Context() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	r.T.Cleanup(cancel)
	return ctx
}

// Dial opens a connection that lasts until the test ends.
func (r *Rig) Dial() *ipc.Client {
	r.T.Helper()
	client, err := ipc.Dial(r.Context(), r.Socket)
	Must(r.T, err)
	r.T.Cleanup(func() { client.Close() })
	return client
}

// TryCall makes one call on a connection of its own.
func (r *Rig) TryCall(method string, params, result any) error {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	client, err := ipc.Dial(ctx, r.Socket)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.Call(ctx, method, params, result)
}

// Call is [Rig.TryCall], failing the test on an error.
func (r *Rig) Call(method string, params, result any) {
	r.T.Helper()
	if err := r.TryCall(method, params, result); err != nil {
		r.T.Fatalf("%s: %v", method, err)
	}
}

// Report makes a call whose result is a status.
func (r *Rig) Report(method string, params any) (status ipc.Status) {
	r.T.Helper()
	r.Call(method, params, &status)
	return status
}

// Status returns a status that has seen every write made before the call.
func (r *Rig) Status(selector ipc.Selector) ipc.Status {
	r.T.Helper()
	return r.Report("status", ipc.Query{Selector: selector, FreshMS: 10_000})
}

// AwaitStatus waits, without prompting the daemon to look, for a status that
// check accepts.
func (r *Rig) AwaitStatus(selector ipc.Selector, check func(ipc.Status) bool) (status ipc.Status) {
	r.T.Helper()
	Eventually(r.T, func() error {
		status = ipc.Status{}
		if err := r.TryCall("status", selector, &status); err != nil || check(status) {
			return err
		}
		return fmt.Errorf("not the status awaited: %+v", status)
	})
	return status
}

// FindNote returns the note with the given code, or nil.
func FindNote(notes []ipc.Note, code string) *ipc.Note {
	for i := range notes {
		if notes[i].Code == code {
			return &notes[i]
		}
	}
	return nil
}
