package safefile

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func exchange(a, b string) error {
	return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
}

func renameNew(from, to string) error {
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
}

// A hold is a read lease: the kernel grants it only while nobody has the file
// open for writing, and makes anyone who then tries wait. Without it, a program
// that had opened the file would write to a copy that we have since replaced.
// A nil hold stands for a file that cannot be leased.
type hold struct{ fd uintptr }

func holdWriters(file *os.File) (*hold, error) {
	switch _, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK); {
	case err == nil:
		return &hold{file.Fd()}, nil
	case errors.Is(err, unix.EAGAIN) && !onNetwork(file):
		return nil, errBusy
	}
	return nil, nil
}

// onNetwork reports whether file is on NFS or SMB, which answer "try again"
// for a lease that they will never grant.
func onNetwork(file *os.File) bool {
	var fs unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &fs) != nil {
		return false
	}
	kind := uint32(fs.Type)
	return kind == unix.NFS_SUPER_MAGIC || kind == unix.CIFS_SUPER_MAGIC || kind == unix.SMB2_SUPER_MAGIC
}

// waiting reports whether a writer is blocked on the hold.
func (h *hold) waiting() bool {
	if h == nil {
		return false
	}
	lease, err := unix.FcntlInt(h.fd, unix.F_GETLEASE, 0)
	return err == nil && lease != unix.F_RDLCK
}

func (h *hold) release() {
	if h != nil {
		_, _ = unix.FcntlInt(h.fd, unix.F_SETLEASE, unix.F_UNLCK) // closing the file ends it too
	}
}
