// Package store keeps what the daemon has learned in one SQLite file. It knows
// records only as keys and JSON; their shapes belong to the daemon.
package store

import (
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

	lock       *flock.Flock
	db         *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
}

// Open becomes the file's one writer, creating it if need be.
func Open(path string) (*Store, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	s := &Store{lock: flock.New(path + ".lock"), statements: map[string]*sqlite3.Stmt{}}
	if held, err := s.lock.TryLock(); err != nil {
		return nil, err
	} else if !held {
		return nil, ErrLocked
	}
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

func (s *Store) connect(path string) (err error) {
	// SQLite would create the file by the umask.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	file.Close()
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

// run executes sql with text and int arguments, calling row for each result.
func (s *Store) run(sql string, row func(*sqlite3.Stmt), args ...any) (err error) {
	statement := s.statements[sql]
	if statement == nil {
		if statement, _, err = s.db.Prepare(sql); err != nil {
			return err
		}
		s.statements[sql] = statement
	}
	for i, arg := range args {
		switch arg := arg.(type) {
		case int:
			err = statement.BindInt(i+1, arg)
		case string:
			err = statement.BindText(i+1, arg)
		case []byte:
			err = statement.BindRawText(i+1, arg)
		}
		if err != nil {
			return err
		}
	}
	for statement.Step() {
		if row != nil {
			row(statement)
		}
	}
	return errors.Join(statement.Reset(), statement.ClearBindings())
}

func (s *Store) text(sql string) (text string, err error) {
	err = s.run(sql, func(row *sqlite3.Stmt) { text = row.ColumnText(0) })
	return text, err
}

func (s *Store) transact(work func() error) error {
	if err := s.run("BEGIN IMMEDIATE", nil); err != nil {
		return err
	}
	err := work()
	if err == nil {
		err = s.run("COMMIT", nil)
	}
	// A full disk rolls back by itself.
	if err != nil && !s.db.GetAutocommit() {
		_ = s.run("ROLLBACK", nil) // the first error is the cause
	}
	return err
}
