// Package sock finds and dials the daemon's socket on raw system calls.
//
// ctxline runs at every prompt, and importing net would double its start-up
// time by linking libc. So this package stays clear of net, os and fmt.
package sock

import (
	"errors"
	"strconv"
	"syscall"
)

// Path returns where the daemon's socket is.
func Path() string {
	if path, _ := syscall.Getenv("CTXD_SOCKET"); path != "" {
		return path
	}
	return Dir() + "/ctxd.sock"
}

// Dir returns the private directory that holds the socket by default.
func Dir() string {
	if dir := dirVariable("XDG_RUNTIME_DIR"); dir != "" {
		return dir + "/ctxd"
	}
	tmp := dirVariable("TMPDIR")
	if tmp == "" {
		tmp = "/tmp"
	}
	return tmp + "/ctxd-" + strconv.Itoa(syscall.Getuid())
}

func dirVariable(name string) string {
	dir, _ := syscall.Getenv(name)
	for len(dir) > 1 && dir[len(dir)-1] == '/' {
		dir = dir[:len(dir)-1]
	}
	return dir
}

// CheckLength refuses a path that does not fit a socket address.
func CheckLength(path string) error {
	const limit = len(syscall.RawSockaddrUnix{}.Path) - 1
	if len(path) > limit {
		return errors.New("the socket's path is longer than " + strconv.Itoa(limit) + " bytes; set CTXD_SOCKET to a shorter one")
	}
	return nil
}

// Check refuses a socket that is not this user's: whoever listens on it would
// see our requests and choose what the prompt shows.
func Check(path string) error {
	if err := CheckLength(path); err != nil {
		return err
	}
	var stat syscall.Stat_t
	if err := syscall.Stat(path, &stat); err != nil {
		return err
	}
	if int(stat.Uid) != syscall.Getuid() {
		return errors.New("the socket belongs to another user")
	}
	return nil
}

// Absent reports whether a dial failed because no daemon is listening.
func Absent(err error) bool {
	return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED)
}

// MayStart reports whether the user lets clients start a missing daemon.
func MayStart() bool {
	setting, _ := syscall.Getenv("CTXD_AUTOSTART")
	return setting != "0"
}

// Exchange sends one request line and returns the reply without its newline.
// It waits as long as the daemon takes, so the caller needs its own deadline.
func Exchange(path string, request []byte) ([]byte, error) {
	if err := Check(path); err != nil {
		return nil, err
	}
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	defer syscall.Close(fd)
	if err := syscall.Connect(fd, &syscall.SockaddrUnix{Name: path}); err != nil {
		return nil, err
	}
	if err := WriteAll(fd, request); err != nil {
		return nil, err
	}
	reply, err := ReadUntil(fd, func(data []byte) bool { return data[len(data)-1] == '\n' })
	if err != nil {
		return nil, err
	}
	if len(reply) == 0 || reply[len(reply)-1] != '\n' {
		return nil, syscall.ECONNRESET
	}
	return reply[:len(reply)-1], nil
}

// WriteAll writes all of data to fd.
func WriteAll(fd int, data []byte) error {
	for len(data) > 0 {
		n, err := syscall.Write(fd, data)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return err
		}
		data = data[max(n, 0):]
	}
	return nil
}

// ReadUntil reads from fd until it ends or enough says so of the data so far.
func ReadUntil(fd int, enough func(data []byte) bool) ([]byte, error) {
	var data []byte
	var piece [4096]byte
	for {
		n, err := syscall.Read(fd, piece[:])
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if n <= 0 {
			return data, err
		}
		if data = append(data, piece[:n]...); enough(data) {
			return data, nil
		}
	}
}
