package statedb

import (
	"slices"
)

const (
	// shortHistory is the length up to which listing a history again is as cheap
	// as asking what changed, and misses nothing.
	shortHistory = 256
	// longHistory is the length above which the first answer does not wait for
	// the whole list.
	longHistory = 1024
	// nearEnd is how many of the table's last rows are worth walking without an index.
	nearEnd = 4096
	// tailRows is how far from its end a history is searched for an anchor's row.
	tailRows = 64
)

// inContext selects the rows that the model sees.
const inContext = `{messages.active|1} = 1 AND role <> 'session_meta'`

// A history is the IDs of a session's rows that are in context, ascending.
type history struct {
	ids    []int64
	listed bool
	seen   int64 // the table's newest row at the last reading
}

// list returns a session's history, or any limit rows of it; -1 is no limit.
// It sorts here, as older databases have no index that gives this order.
func (db *snapshot) list(session string, limit int) []int64 {
	ids := db.numbers(`SELECT id FROM messages WHERE session_id = ? AND `+inContext+` LIMIT ?`, session, limit)
	slices.Sort(ids)
	return ids
}

// since returns up to limit of a session's newest rows above an ID, ascending.
// It walks the table, so its cost is the number of rows above that ID.
func (db *snapshot) since(session string, after int64, limit int) []int64 {
	ids := db.numbers(`SELECT id FROM messages NOT INDEXED WHERE id > ? AND session_id = ? AND `+inContext+`
		ORDER BY id DESC LIMIT ?`, after, session, limit)
	slices.Reverse(ids)
	return ids
}

// update brings a listed history up to date and returns how many of its first
// rows are still in place. was and now are the session's record at the last
// reading and at this one.
func (h *history) update(db *snapshot, was, now record) (kept int) {
	old, seen := h.ids, h.seen
	h.seen = db.newestRow
	if len(old) > shortHistory && db.newestRow-seen <= nearEnd {
		// A compaction or rewind takes the first or the last row with it. Anything
		// subtler shows in the record.
		ends := db.number(`SELECT count(*) FROM messages WHERE id IN (?, ?) AND session_id = ? AND `+inContext,
			old[0], old[len(old)-1], now.id)
		added := db.since(now.id, seen, -1)
		counted := now.messageCount - was.messageCount
		if ends == 2 && now.revision == was.revision && (counted == 0 || counted == int64(len(added))) &&
			(now.config.anchor.exists() || !was.config.anchor.exists()) {
			h.ids = append(h.ids, added...)
			return len(old)
		}
	}
	h.ids = db.list(now.id, -1)
	for kept < min(len(old), len(h.ids)) && old[kept] == h.ids[kept] {
		kept++
	}
	return kept
}
