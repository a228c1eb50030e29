package statedb

import (
	"errors"
	"net/url"
	"os"
	"syscall"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/ctxd-project/ctxd/profiles"
)

// Places that SQLite's file format fixes.
const (
	readVersionByte = 19 // of the database; 2 means WAL
	sharedLockStart = 0x40000002
	sharedLockSize  = 510
	writeLockByte   = 120 // of the -shm file; held during a write transaction
	presenceByte    = 128 // of the -shm file; held by every connection
)

// clockGrain is the coarsest file-time resolution in use.
const clockGrain = 2 * time.Second

// A stamp changes whenever a transaction commits.
type stamp struct {
	inode          uint64
	size, modified int64
	header         [100]byte // counts commits under a rollback journal
	index          [48]byte  // the -shm header, which counts commits under WAL
	logSize        int64
	attached       bool // some process has the database open
}

// files is the database's files at one moment.
type files struct {
	stamp
	path string
	// writing means that a commit may be on its way. Its file event comes
	// before it can be read, and none comes after.
	writing bool
}

func inspect(path string) (files, error) {
	f := files{path: path}
	db, err := profiles.OpenRegular(path)
	if err != nil {
		return f, err
	}
	defer db.Close()
	info, err := db.Stat()
	if err != nil {
		return f, err
	}
	f.inode, f.size, f.modified = info.Sys().(*syscall.Stat_t).Ino, info.Size(), info.ModTime().UnixNano()
	_, _ = db.ReadAt(f.header[:], 0) // a short file is SQLite's to judge
	if log, err := os.Stat(path + "-wal"); err == nil {
		f.logSize = log.Size()
	}
	if index, err := profiles.OpenRegular(path + "-shm"); err == nil {
		defer index.Close()
		// The lock is tested first: once it is free, the header is up to date.
		f.writing, f.attached = locked(index, writeLockByte), locked(index, presenceByte)
		_, _ = index.ReadAt(f.index[:], 0) // empty until a writer has set it up
	}
	return f, nil
}

func locked(file *os.File, offset int64) bool {
	lock := syscall.Flock_t{Type: syscall.F_WRLCK, Start: offset, Len: 1}
	return syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock) == nil && lock.Type != syscall.F_UNLCK
}

func (s stamp) usesWAL() bool { return s.header[readVersionByte] == 2 }

// atRest reports whether this is a WAL database that is all in its main file
// and has no writer.
func (s stamp) atRest() bool { return s.abandoned() && s.logSize == 0 }

// abandoned reports whether it is certain that no Hermes has the database open.
func (s stamp) abandoned() bool { return s.usesWAL() && !s.attached }

// reliable reports whether any later commit is sure to change the stamp. At
// rest only the file's time would show one.
func (s stamp) reliable() bool {
	return !s.atRest() || time.Since(time.Unix(0, s.modified)).Abs() > clockGrain
}

// errTorn means that the database changed during a read that held no lock.
var errTorn = errors.New("the database changed while it was read")

// view calls read inside one read transaction, on a connection of its own: a
// kept one would stop Hermes from removing its -wal and -shm files at exit.
// It never waits for a lock, and fails with [sqlite3.BUSY] instead.
func (f files) view(read func(*snapshot)) error {
	if f.abandoned() {
		// Neither way creates a file or takes a lock, so check afterwards.
		options := "immutable=1"
		if !f.atRest() {
			options = frozenOptions() // a crash or a copy has left a log
		}
		err := readDatabase(f.path, options, read)
		if after, _ := inspect(f.path); after.stamp != f.stamp {
			return errTorn
		}
		return err
	}
	if f.usesWAL() {
		// While this lock is held, a writer that exits leaves its files in
		// place, so SQLite cannot find them missing and create them again.
		db, err := profiles.OpenRegular(f.path)
		if err != nil {
			return err
		}
		defer db.Close()
		lock := syscall.Flock_t{Type: syscall.F_RDLCK, Start: sharedLockStart, Len: sharedLockSize}
		err = syscall.FcntlFlock(db.Fd(), syscall.F_SETLK, &lock)
		if _, gone := os.Stat(f.path + "-wal"); gone != nil || errors.Is(err, syscall.EAGAIN) {
			return sqlite3.BUSY
		}
	}
	return readDatabase(f.path, "mode=ro", read)
}

func readDatabase(path, options string, read func(*snapshot)) error {
	name := url.URL{Scheme: "file", Path: path, RawQuery: options}
	conn, err := sqlite3.OpenFlags(name.String(), sqlite3.OPEN_READONLY|sqlite3.OPEN_URI)
	if err != nil {
		return err
	}
	defer conn.Close()
	db := newSnapshot(conn)
	defer db.close()
	if db.err == nil {
		read(db)
	}
	return db.err
}
