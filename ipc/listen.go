package ipc

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/ctxd-project/ctxd/ipc/sock"
)

// ErrRunning means that another daemon holds the socket.
var ErrRunning = errors.New("a daemon is already running")

const lockSuffix = ".lock"

// A Listener is a socket path held by exactly one process.
type Listener struct {
	*net.UnixListener
	path   string
	lock   *flock.Flock
	socket fs.FileInfo // to tell our socket from a successor's
}

// Listen takes the lock, then removes a stale socket, then binds. In that
// order two starters can never remove each other's socket.
func Listen(path string) (*Listener, error) {
	if err := sock.CheckLength(path); err != nil {
		return nil, err
	}
	if err := prepareDir(filepath.Dir(path)); err != nil {
		return nil, err
	}
	// The lock file stays for good: deleting it would let in a second holder.
	lock := flock.New(path+lockSuffix, flock.SetFlag(os.O_CREATE|os.O_RDONLY|syscall.O_NOFOLLOW))
	if held, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("locking the socket: %w", err)
	} else if !held {
		return nil, ErrRunning
	}
	_ = os.WriteFile(lock.Path(), fmt.Appendln(nil, os.Getpid()), 0o600) // only a hint, so a full disk is no obstacle
	l := &Listener{path: path, lock: lock}
	if err := l.bind(); err != nil {
		lock.Close()
		return nil, err
	}
	return l, nil
}

// Holder returns the process that last took the socket at path by [Listen], or
// 0 if there is none. Shells read the same file.
func Holder(path string) int {
	text, _ := os.ReadFile(path + lockSuffix)
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return pid
}

func (l *Listener) bind() (err error) {
	if err := removeStale(l.path); err != nil {
		return err
	}
	if l.UnixListener, err = net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: l.path}); err != nil {
		return err
	}
	l.SetUnlinkOnClose(false)
	if err = os.Chmod(l.path, 0o600); err == nil {
		l.socket, err = os.Lstat(l.path)
	}
	if err != nil {
		l.UnixListener.Close()
	}
	return err
}

// removeStale removes only a socket that nobody listens on. systemd and ssh
// listen without taking our lock.
func removeStale(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if info.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("%s exists and is not a socket", path)
	}
	conn, err := net.Dial("unix", path)
	if err == nil {
		conn.Close()
	}
	if err == nil || errors.Is(err, syscall.EAGAIN) {
		return ErrRunning
	}
	return os.Remove(path)
}

// prepareDir makes sure that no other user can replace the socket. A sticky
// directory such as /tmp will do.
func prepareDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != os.Getuid() && owner != 0 {
		return fmt.Errorf("%s belongs to another user; set CTXD_SOCKET to a path of your own", dir)
	}
	if dir == sock.Dir() && info.Mode().Perm() != 0o700 {
		return os.Chmod(dir, 0o700) // ctxd's own directory holds nothing that others need
	}
	if info.Mode().Perm()&0o022 != 0 && info.Mode()&fs.ModeSticky == 0 {
		return fmt.Errorf("others can write to %s; run chmod go-w on it", dir)
	}
	return nil
}

// Reachable reports whether the path still leads to this listener.
func (l *Listener) Reachable() bool {
	info, err := os.Lstat(l.path)
	return err == nil && os.SameFile(info, l.socket)
}

// Close removes the socket, unless a successor has replaced it, and unlocks.
func (l *Listener) Close() error {
	if l.Reachable() {
		os.Remove(l.path)
		_ = os.Truncate(l.lock.Path(), 0) // as when it was written
	}
	return errors.Join(l.UnixListener.Close(), l.lock.Close())
}
