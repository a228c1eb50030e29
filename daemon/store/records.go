package store

import "github.com/ncruces/go-sqlite3"

// A Segment replaces a session's history from Start on. Histories are kept as
// segments so that a report writes one row however long the history is.
type Segment struct {
	Start    int
	Messages []byte
}

// Routes returns every route's record.
func (s *Store) Routes() ([][]byte, error) { return s.records("SELECT record FROM route") }

// Sessions returns every session's record.
func (s *Store) Sessions() ([][]byte, error) { return s.records("SELECT record FROM session") }

// Session returns one session's record, or none.
func (s *Store) Session(key string) ([][]byte, error) {
	return s.records("SELECT record FROM session WHERE key = ?", key)
}

func (s *Store) records(sql string, args ...any) (records [][]byte, err error) {
	err = s.run(sql, func(row *sqlite3.Stmt) { records = append(records, row.ColumnBlob(0, nil)) }, args...)
	return records, err
}

// History returns a session's segments in the order to apply them.
func (s *Store) History(session string) (segments []Segment, err error) {
	err = s.run("SELECT start, messages FROM segment WHERE session = ? ORDER BY start", func(row *sqlite3.Stmt) {
		segments = append(segments, Segment{row.ColumnInt(0), row.ColumnBlob(1, nil)})
	}, session)
	return segments, err
}

// PutRoute writes a route's record. A nil record deletes it.
func (s *Store) PutRoute(key string, record []byte) error {
	if record == nil {
		return s.run("DELETE FROM route WHERE key = ?", nil, key)
	}
	return s.run("REPLACE INTO route VALUES (?, ?)", nil, key, record)
}

// PutSession writes a session's record and new segments, all or nothing.
func (s *Store) PutSession(key string, record []byte, segments []Segment) error {
	return s.transact(func() error {
		// Not REPLACE, which would cascade to the history.
		const upsert = "INSERT INTO session VALUES (?, ?) ON CONFLICT DO UPDATE SET record = excluded.record"
		if err := s.run(upsert, nil, key, record); err != nil {
			return err
		}
		for _, segment := range segments {
			if err := s.run("DELETE FROM segment WHERE session = ? AND start >= ?", nil, key, segment.Start); err != nil {
				return err
			}
			if err := s.run("INSERT INTO segment VALUES (?, ?, ?)", nil, key, segment.Start, segment.Messages); err != nil {
				return err
			}
		}
		return nil
	})
}

// DeleteSession removes a session and gives its pages back to the disk.
func (s *Store) DeleteSession(key string) error {
	if err := s.run("DELETE FROM session WHERE key = ?", nil, key); err != nil {
		return err
	}
	return s.run("PRAGMA incremental_vacuum", nil)
}
