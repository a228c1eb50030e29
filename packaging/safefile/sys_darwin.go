package safefile

import (
	"os"

	"golang.org/x/sys/unix"
)

func exchange(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }

func renameNew(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }

// A hold does nothing here, since macOS has no leases: other writers are
// noticed only by what they have already written.
type hold struct{}

func holdWriters(*os.File) (*hold, error) { return nil, nil }

func (*hold) waiting() bool { return false }

func (*hold) release() {}
