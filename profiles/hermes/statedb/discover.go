package statedb

import (
	"math"
	"time"
)

const (
	// newestSessions is how many of the last sessions every reading checks.
	newestSessions = 64
	// How much of each table one reading sweeps.
	sessionsPerLook = 2048
	messagesPerLook = 256
	// staleRun is how many old messages in a row end the first sweep of that
	// table. Rows that arrive later are all checked.
	staleRun = 16
)

// A finder names the sessions that were active lately, without reading dead
// history. Neither table has an index for that, so it walks both from their
// newest rows, a part at each look.
type finder struct {
	sessions int64  // sessions with a rowid below this are still to be swept
	messages []span // the same for messages, the newest span last
	seen     int64  // the newest message at the last reading
}

// A span is the IDs above low, up to and including high.
type span struct{ low, high int64 }

// sweep starts over with the sessions table, where a resumed session may show
// before it has any new message.
func (f *finder) sweep() { f.sessions = math.MaxInt64 }

func (f *finder) behind() bool { return f.sessions > 0 || len(f.messages) > 0 }

// find returns IDs of sessions that were active after cutoff, with repeats.
func (f *finder) find(db *snapshot, cutoff time.Time) []string {
	var ids []string
	// The first look stops at the newest sessions, so that its answer is quick.
	if f.sessions > 0 && f.sessions < math.MaxInt64 {
		ids, f.sessions = recentSessions(db, cutoff, f.sessions, sessionsPerLook)
	}
	newest, below := recentSessions(db, cutoff, math.MaxInt64, newestSessions)
	f.sessions = min(f.sessions, below)
	return append(append(ids, newest...), f.recentWriters(db, cutoff)...)
}

// recentSessions checks count sessions below a rowid, and returns where to go
// on from, or 0 at the end.
func recentSessions(db *snapshot, cutoff time.Time, below int64, count int) (ids []string, next int64) {
	for row := range db.rows(`SELECT rowid, id, iif({sessions.ended_at} ISNULL,
			max(coalesce({sessions.started_at}, 0), coalesce({sessions.last_activity_at}, 0)), 0)
		FROM sessions WHERE rowid < ? ORDER BY rowid DESC LIMIT ?`, below, count) {
		if count--; count == 0 {
			next = row.ColumnInt64(0)
		}
		if unixTime(row.ColumnFloat(2)).After(cutoff) {
			ids = append(ids, row.ColumnText(1))
		}
	}
	return ids, next
}

func (f *finder) recentWriters(db *snapshot, cutoff time.Time) (ids []string) {
	if db.newestRow > f.seen {
		f.messages = append(f.messages, span{f.seen, db.newestRow})
	}
	f.seen = db.newestRow
	budget := messagesPerLook
	if len(f.messages) == 1 && f.messages[0].high < db.newestRow {
		budget = nearEnd // no answer is waiting for this part
	}
	if len(f.messages) == 0 {
		return nil
	}
	todo := &f.messages[len(f.messages)-1]
	stale := 0
	for row := range db.rows(`SELECT id, session_id, {messages.timestamp}, octet_length(content)
		FROM messages WHERE id > ? AND id <= ? ORDER BY id DESC`, todo.low, todo.high) {
		if stale++; unixTime(row.ColumnFloat(2)).After(cutoff) {
			stale = 0
			if id := row.ColumnText(1); len(ids) == 0 || ids[len(ids)-1] != id {
				ids = append(ids, id)
			}
		}
		if stale == staleRun && todo.low == 0 {
			break
		}
		// The time is stored after the content, so reaching it takes all its pages.
		if budget -= 1 + row.ColumnInt(3)/4096; budget <= 0 {
			todo.high = row.ColumnInt64(0) - 1
			return ids
		}
	}
	f.messages = f.messages[:len(f.messages)-1]
	return ids
}
