// Package store keeps what the daemon has learned in one SQLite file. It knows
// records only as keys and JSON; their shapes belong to the daemon.
package store

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"
	"github.com/ncruces/go-sqlite3"
)

// Version is the schema that this build reads and writes.
const Version = 1

const schema = `
CREATE TABLE route   (key TEXT PRIMARY KEY, record TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE session (key TEXT PRIMARY KEY, record TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE segment (
	session  TEXT NOT NULL REFERENCES session ON DELETE CASCADE,
	start    INTEGER NOT NULL,
	messages TEXT NOT NULL,
	PRIMARY KEY (session, start)
);`

// With WAL, synchronous=NORMAL hands each commit to the kernel before it
// returns. That outlives a killed process and spares every report an fsync.
const settings = `
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA foreign_keys = ON;
PRAGMA journal_size_limit = 4194304;
PRAGMA cache_size = -512;`

var (
	// ErrLocked means that another daemon is the writer.
	ErrLocked = errors.New("another ctxd is using it")
	// ErrMoved means that the open file is no longer the one at its path.
	ErrMoved = errors.New("it was deleted or replaced")
	// ErrNewer means that a later release wrote the file. It is left untouched.
	ErrNewer = errors.New("it was written by a newer ctxd")
)

// Corrupt reports whether err means that the file is damaged.
func Corrupt(err error) bool {
	return errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB)
}

// A Store is an open state file. It is not safe for concurrent use.
type Store struct {
	// SetAside is where Open moved a damaged file, if it met one.
	SetAside string

	path       string
	file       os.FileInfo
	lock       *flock.Flock
	db         *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
}

const lockSuffix = ".lock"

// Open becomes the file's one writer, creating it if need be. [Writer] gives
// the name to anyone who then finds it locked.
func Open(path, name string) (*Store, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	s := &Store{path: path, lock: flock.New(path + lockSuffix), statements: map[string]*sqlite3.Stmt{}}
	if held, err := s.lock.TryLock(); err != nil {
		return nil, err
	} else if !held {
		return nil, ErrLocked
	}
	_ = os.WriteFile(s.lock.Path(), []byte(name), 0o600) // only a hint, so a full disk is no obstacle
	err := s.connect(path)
	if Corrupt(err) {
		s.disconnect()
		if s.SetAside, err = setAside(path); err == nil {
			err = s.connect(path)
		}
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Writer returns the name under which the file was last opened.
func Writer(path string) string {
	name, _ := os.ReadFile(path + lockSuffix)
	return string(name)
}

// Peek runs read on a read-only view of a file that has another writer.
func Peek(path string, read func(*Store) error) (err error) {
	s := &Store{statements: map[string]*sqlite3.Stmt{}}
	if s.db, err = sqlite3.OpenFlags(path, sqlite3.OPEN_READONLY); err != nil {
		return err
	}
	defer s.disconnect()
	if version, err := s.text("PRAGMA user_version"); err != nil || version != strconv.Itoa(Version) {
		return cmp.Or(err, ErrNewer)
	}
	return read(s)
}

// Moved reports whether writes now go to a file that no restart would find.
func (s *Store) Moved() bool {
	current, err := os.Stat(s.path)
	return err != nil || !os.SameFile(current, s.file)
}

func (s *Store) connect(path string) (err error) {
	// SQLite would create the file by the umask.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	s.file, err = file.Stat()
	if file.Close(); err != nil {
		return err
	}
	_, noLog := os.Stat(path + "-wal")
	if s.db, err = sqlite3.OpenFlags(path, sqlite3.OPEN_READWRITE); err != nil {
		return err
	}
	if err := s.db.BusyTimeout(100 * time.Millisecond); err != nil {
		return err
	}
	version, err := s.text("PRAGMA user_version")
	if err != nil {
		return err
	}
	if n, _ := strconv.Atoi(version); n > Version {
		// Closing would fold a log that the newer release left into the file.
		_, err := s.db.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, noLog == nil)
		return errors.Join(ErrNewer, err)
	}
	if version == "0" {
		return s.create()
	}
	if err := s.verify(); err != nil {
		return err
	}
	return s.db.Exec(settings)
}

func (s *Store) create() error {
	if err := s.db.Exec("PRAGMA auto_vacuum = INCREMENTAL;" + settings); err != nil {
		return err
	}
	err := s.transact(func() error {
		return s.db.Exec(schema + "PRAGMA user_version = " + strconv.Itoa(Version))
	})
	return damaged(err)
}

func (s *Store) verify() error {
	verdict, err := s.text(`SELECT (SELECT * FROM pragma_quick_check(1)) = 'ok'
		AND NOT EXISTS (SELECT 1 FROM route WHERE NOT json_valid(record))
		AND NOT EXISTS (SELECT 1 FROM session WHERE NOT json_valid(record))
		AND NOT EXISTS (SELECT start, messages FROM segment WHERE 0)`)
	if err == nil && verdict != "1" {
		return sqlite3.CORRUPT
	}
	return damaged(err)
}

// damaged reads a failure of our own, correct SQL as a sign that the file's
// tables are not the ones that its version promises.
func damaged(err error) error {
	if errors.Is(err, sqlite3.ERROR) {
		return fmt.Errorf("%w: %w", sqlite3.CORRUPT, err)
	}
	return err
}

// setAside keeps only the latest damaged file, so they cannot pile up.
func setAside(path string) (string, error) {
	aside := path + ".corrupt"
	for _, suffix := range []string{"-wal", "-shm", ""} {
		os.Remove(aside + suffix)
		if err := os.Rename(path+suffix, aside+suffix); err != nil && !errors.Is(err, os.ErrNotExist) {
			return "", err
		}
	}
	return aside, nil
}

func (s *Store) disconnect() {
	for sql, statement := range s.statements {
		statement.Close()
		delete(s.statements, sql)
	}
	s.db.Close()
	s.db = nil
}

// Close releases the file. Every write was already committed.
func (s *Store) Close() {
	s.disconnect()
	s.lock.Close()
}
