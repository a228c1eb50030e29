package statedb

import (
	"os"
	"sync"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/ctxd-project/ctxd/profiles"
)

// frozenOptions open a WAL database that no process has open. An ordinary
// read-only connection would create or rebuild the -shm file. In exclusive mode
// SQLite keeps that index in memory, and [frozen] keeps the mode from locking
// anyone out.
var frozenOptions = sync.OnceValue(func() string {
	vfs.Register("frozen", frozen{})
	return "vfs=frozen&_pragma=locking_mode(exclusive)"
})

// frozen is a file system for SQLite that can neither write nor lock.
type frozen struct{}

func (frozen) Open(name string, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, err := profiles.OpenRegular(name)
	if err != nil {
		return nil, flags, vfs.SystemError(err, sqlite3.CANTOPEN)
	}
	return frozenFile{file}, flags&^(vfs.OPEN_READWRITE|vfs.OPEN_CREATE) | vfs.OPEN_READONLY, nil
}

func (frozen) Access(name string, _ vfs.AccessFlag) (bool, error) {
	_, err := os.Stat(name)
	return err == nil, nil
}

func (frozen) Delete(string, bool) error                { return sqlite3.READONLY }
func (frozen) FullPathname(name string) (string, error) { return name, nil }

// A frozenFile is open for reading only, so its writes fail.
type frozenFile struct{ *os.File }

func (f frozenFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (frozenFile) Sync(vfs.SyncFlag) error                         { return nil }
func (frozenFile) Lock(vfs.LockLevel) error                        { return nil }
func (frozenFile) Unlock(vfs.LockLevel) error                      { return nil }
func (frozenFile) CheckReservedLock() (bool, error)                { return false, nil }
func (frozenFile) SectorSize() int                                 { return 0 }
func (frozenFile) DeviceCharacteristics() vfs.DeviceCharacteristic { return 0 }
