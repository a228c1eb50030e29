package daemon

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// afterExit calls f once the process has ended, unless stop comes first. If
// the system cannot say, f is never called and the safety check finds out.
func afterExit(pid int, f func()) (stop func()) {
	fd, err := exitDescriptor(pid)
	if errors.Is(err, unix.ESRCH) {
		f()
	}
	if err != nil {
		return func() {}
	}
	_ = unix.SetNonblock(fd, true) // without it the read below fails, which is handled
	file := os.NewFile(uintptr(fd), "exit")
	go func() {
		raw, err := file.SyscallConn()
		if err == nil && raw.Read(readable) == nil {
			f()
		}
	}()
	return func() { file.Close() }
}

func readable(fd uintptr) bool {
	n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
	return n > 0
}
