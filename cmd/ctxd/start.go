package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/ctxd-project/ctxd/daemon"
	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/ipc/sock"
)

const (
	startTimeout = 20 * time.Second
	redialPause  = 2 * time.Millisecond
	// respawnPause gives the winner of a race to start time to bind.
	respawnPause = 250 * time.Millisecond
)

func newStartCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "start",
		Short: "Start the daemon in the background, unless it is running",
		Long: `Start the daemon in the background and return once it answers. Other commands
and the widgets do this by themselves. With CTXD_AUTOSTART=0 nothing is started,
and the exit status says whether a daemon answers.`,
		Example: "  ctxd start",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := show(cmd, app, "hello", nil, func(hello ipc.Hello) {
				app.printf("ctxd %s is running as process %d\n", hello.Version, hello.PID)
			})
			return err
		},
	}
}

// startDaemon returns a connection to whichever daemon wins the socket.
func (a *app) startDaemon(ctx context.Context) (*ipc.Client, error) {
	logPath := daemon.LogPath(a.env)
	var exited <-chan error
	respawn, timeUp := time.After(0), time.After(startTimeout)
	for {
		select {
		case <-respawn:
			var err error
			if exited, err = spawnDaemon(logPath); err != nil {
				return nil, fmt.Errorf("starting the daemon: %w", err)
			}
		case err := <-exited:
			if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == int(exitFailed) {
				return nil, fmt.Errorf("the daemon could not start: %s", lastLine(logPath))
			}
			respawn = time.After(respawnPause)
		case <-timeUp:
			return nil, fmt.Errorf("the daemon did not start; see %s", logPath)
		case <-time.After(redialPause):
		}
		if client, _, err := dial(ctx); !errors.Is(err, errNotRunning) {
			return client, err
		}
	}
}

// spawnDaemon runs `ctxd serve` apart from this terminal, directory and
// whatever descriptors we inherited.
func spawnDaemon(logPath string) (exited <-chan error, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	socket, err := filepath.Abs(sock.Path())
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, "serve")
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	cmd.Env = append(slices.DeleteFunc(os.Environ(), isCallersOwn), "CTXD_SOCKET="+socket)
	if log, err := openLog(logPath); err == nil { // a full disk must not keep the daemon from running
		defer log.Close()
		cmd.Stdout, cmd.Stderr = log, log
	}
	inherited, _ := os.ReadDir("/dev/fd")
	for _, entry := range inherited {
		if fd, _ := strconv.Atoi(entry.Name()); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	return done, nil
}

// isCallersOwn picks the variables that describe the caller and not the user.
// One shell's HERMES_HOME must not become the default of every other.
func isCallersOwn(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains([]string{"HERMES_HOME", "NOTIFY_SOCKET", "WATCHDOG_USEC", "JOURNAL_STREAM", "LISTEN_FDS"}, name)
}

func openLog(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
}

func lastLine(path string) string {
	log, _ := os.ReadFile(path)
	if log = bytes.TrimSpace(log); len(log) == 0 {
		return "run `ctxd serve` to see why"
	}
	return strings.TrimPrefix(string(log[bytes.LastIndexByte(log, '\n')+1:]), "ctxd: ")
}
