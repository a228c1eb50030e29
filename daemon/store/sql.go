package store

import (
	"errors"

	"github.com/ncruces/go-sqlite3"
)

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
