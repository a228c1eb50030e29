package statedb

import "github.com/ctxd-project/ctxd/anchor"

// A placement is a stored anchor and what is known of how it fits the rows.
//
// Hermes fingerprints the messages in its memory, which can differ from the
// rows: images are flattened, and retry scaffolding is never stored. So a
// mismatch only leaves an anchor unverified. It takes a recorded compaction,
// rewind or reset to drop one.
type placement struct {
	storedAnchor
	base     int  // how many rows the prompt held; count, unless they differ
	verified bool // both fingerprints match
	checked  bool // verified is final for the rows as they are
	outlived bool // rows that the prompt held have since left the context
}

func (p placement) state() anchor.State {
	switch {
	case p.verified:
		return anchor.Anchored
	case p.exists() && !p.outlived:
		return anchor.Unverified
	}
	return anchor.Estimated
}

// fits reports whether the anchor's last message is where it says.
func (a storedAnchor) fits(db *snapshot, ids []int64) bool {
	return a.count > 0 && a.count <= len(ids) && db.row(ids[a.count-1]).endsPrompt(a)
}

// locate finds where the prompt ended in a history that a does not fit, and
// reports whether a fingerprint bears that out. The first floor rows were there
// before the response came.
func (a storedAnchor) locate(db *snapshot, ids []int64, floor int) (base int, matched bool) {
	beforeReply := func(base int) bool {
		return db.role(ids[base-1]) == a.lastRole && (base == len(ids) || db.role(ids[base]) == "assistant")
	}
	lowest := max(floor, len(ids)-tailRows)
	for base := len(ids); base >= max(lowest, 1); base-- {
		if beforeReply(base) && db.row(ids[base-1]).endsPrompt(a) {
			return base, true
		}
	}
	if a.count >= max(floor, 1) && a.count <= len(ids) && beforeReply(a.count) {
		return a.count, false
	}
	for base := len(ids) - 1; base >= lowest; base-- {
		if db.role(ids[base]) == "assistant" {
			return base, false // every response writes an anchor, so this is its reply
		}
	}
	return len(ids), false
}

// predatesCut reports whether an anchor that does not fit is older than a
// compaction or rewind that happened unobserved. matched is locate's.
func (a storedAnchor) predatesCut(db *snapshot, session string, rows int, matched bool) bool {
	if !db.has("messages.active") {
		return false
	}
	retired := db.numbers(`SELECT id FROM messages WHERE session_id = ? AND active = 0 ORDER BY id DESC LIMIT ?`, session, tailRows)
	for _, id := range retired {
		if db.role(id) == a.lastRole && db.row(id).endsPrompt(a) {
			// A compaction inserts the rows it keeps again, so there a match
			// among the live rows proves nothing.
			return !matched || db.number(`SELECT {messages.compacted} FROM messages WHERE id = ?`, id) != 0
		}
	}
	return len(retired) > 0 && !matched && a.count > rows
}

// verify extends the running fingerprint to the anchor's rows, or as far as
// the budget goes.
func (p *placement) verify(db *snapshot, ids []int64, hashed *prefix, budget int) {
	if p.checked {
		return
	}
	if p.prefixFP == "" || !p.fits(db, ids) {
		p.verified, p.checked = false, true
		return
	}
	if hashed.rows > p.count {
		*hashed = prefix{}
	}
	for hashed.rows < p.count {
		if budget <= 0 {
			return
		}
		r := db.row(ids[hashed.rows])
		hashed.add(r)
		budget -= r.cost()
	}
	if p.verified, p.checked = hashed.matches(p.prefixFP), true; p.verified {
		p.base, p.outlived = p.count, false
	}
}
