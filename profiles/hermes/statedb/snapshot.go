package statedb

import (
	"iter"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"
)

// A snapshot is one read transaction. After the first error every query yields
// nothing, so callers check once, at the end.
type snapshot struct {
	conn       *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
	columns    map[string]bool // "table.column"
	newestRow  int64           // the highest ID in messages
	err        error
}

func newSnapshot(conn *sqlite3.Conn) *snapshot {
	db := &snapshot{conn: conn, statements: map[string]*sqlite3.Stmt{}, columns: map[string]bool{}}
	db.err = conn.Exec(`PRAGMA cache_size = -512; PRAGMA temp_store = memory; BEGIN`)
	// Hermes adds columns without raising its schema version.
	for _, table := range []string{
		"sessions", "messages", "session_model_usage", "system_prompts",
		"session_turn_leases", "compression_locks", "session_admissions",
	} {
		for column := range db.rows(`SELECT name FROM pragma_table_info(?)`, table) {
			db.columns[table+"."+column.ColumnText(0)] = true
		}
	}
	if db.has("messages.id") {
		db.newestRow = db.number(`SELECT max(id) FROM messages`)
	}
	return db
}

func (db *snapshot) close() {
	for _, statement := range db.statements {
		statement.Close()
	}
}

func (db *snapshot) has(columns ...string) bool {
	for _, column := range columns {
		if !db.columns[column] {
			return false
		}
	}
	return true
}

// optionalColumn matches {table.column} and {table.column|default} in a query.
var optionalColumn = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{[^}]+\}`) })

// prepare puts NULL, or the given default, for each column that this database lacks.
func (db *snapshot) prepare(query string) (*sqlite3.Stmt, error) {
	if statement := db.statements[query]; statement != nil {
		return statement, nil
	}
	statement, _, err := db.conn.Prepare(optionalColumn().ReplaceAllStringFunc(query, func(match string) string {
		column, fallback, hasFallback := strings.Cut(match[1:len(match)-1], "|")
		switch {
		case db.columns[column]:
			return column
		case hasFallback:
			return fallback
		}
		return "NULL"
	}))
	if err == nil {
		db.statements[query] = statement
	}
	return statement, err
}

// rows runs a query whose arguments are strings, int64s or ints. The same query
// must not be run again from inside the loop.
func (db *snapshot) rows(query string, args ...any) iter.Seq[*sqlite3.Stmt] {
	return func(yield func(*sqlite3.Stmt) bool) {
		var statement *sqlite3.Stmt
		if db.err == nil {
			statement, db.err = db.prepare(query)
		}
		for i := 0; i < len(args) && db.err == nil; i++ {
			switch arg := args[i].(type) {
			case string:
				db.err = statement.BindText(i+1, arg)
			case int:
				db.err = statement.BindInt(i+1, arg)
			default:
				db.err = statement.BindInt64(i+1, arg.(int64))
			}
		}
		if db.err != nil {
			return
		}
		for more := true; more; {
			more = statement.Step() && yield(statement)
		}
		if err := statement.Reset(); db.err == nil { // it reports a failed step
			db.err = err
		}
	}
}

// number returns the first column of a query's first row, or 0.
func (db *snapshot) number(query string, args ...any) int64 {
	for row := range db.rows(query, args...) {
		return row.ColumnInt64(0)
	}
	return 0
}

// texts returns the first column of every row.
func (db *snapshot) texts(query string, args ...any) (texts []string) {
	for row := range db.rows(query, args...) {
		texts = append(texts, row.ColumnText(0))
	}
	return texts
}

// numbers is texts for integers.
func (db *snapshot) numbers(query string, args ...any) (numbers []int64) {
	for row := range db.rows(query, args...) {
		numbers = append(numbers, row.ColumnInt64(0))
	}
	return numbers
}

// unixTime converts Hermes's seconds. NULL and nonsense give the zero time.
func unixTime(seconds float64) time.Time {
	const year2200 = 7_258_118_400
	if seconds > 0 && seconds < year2200 {
		return time.UnixMicro(int64(seconds * 1e6))
	}
	return time.Time{}
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
