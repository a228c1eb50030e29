package anchor

import (
	"fmt"
	"slices"
)

// Ledger is the account of one session: its messages, as counts, and the
// provider's last word on their size. The zero value is ready to use. It is not
// safe for concurrent use; hand other goroutines its Tally.
//
// An operation costs as much as the messages that it adds or removes, however
// long the history is.
type Ledger struct {
	head Head
	msgs []Message

	// Derived from head and msgs, and kept up to date by count and push.
	all      Counts
	appended Counts // after the anchor, less its reply
	reply    Counts // the anchor's reply
	pictured []int  // indices of the messages with images, ascending

	saved   int // msgs[:saved] are as Changes last gave them
	samples []Sample
}

// Head is all of a Ledger but its messages. Store it as JSON; its fields are
// exported for that alone.
type Head struct {
	Anchor mark `json:"anchor,omitzero"`
	// Partial is set while the history's beginning is known to be missing.
	Partial bool `json:"partial,omitempty"`

	System Message `json:"system,omitzero"`
	Tools  Message `json:"tools,omitzero"`
	Basis  basis   `json:"basis,omitzero"`

	// Envelope is what the last measured request weighed beyond our own sum.
	Envelope int64     `json:"envelope,omitempty"`
	Overflow rejection `json:"overflow,omitzero"`
	TooLarge rejection `json:"too_large,omitzero"`
	// Cut is set while the server is leaving part of this history out.
	Cut bool `json:"cut,omitempty"`
}

// Len returns the number of messages held.
func (l *Ledger) Len() int { return len(l.msgs) }

// Append adds messages to the history. The anchor's own reply, if it comes
// directly after the anchor, is covered by it and adds no tokens.
func (l *Ledger) Append(msgs ...Message) {
	for _, m := range msgs {
		l.push(m, l.head.Anchor.claims(m, len(l.msgs)))
	}
}

// Replace swaps the history from index at onwards for msgs. The anchor ends
// only if a message that it covers has really changed or gone.
func (l *Ledger) Replace(at int, msgs ...Message) error {
	if at < 0 || at > len(l.msgs) {
		return fmt.Errorf("at is %d, but the session holds %d messages", at, len(l.msgs))
	}
	same := 0
	for same < len(msgs) && at+same < len(l.msgs) && l.msgs[at+same].says(msgs[same]) {
		l.update(at+same, msgs[same])
		same++
	}
	kept := at + same
	// Starting over also replaces whatever history we were never shown.
	restart := kept == 0 && (l.head.Partial || len(l.msgs) == 0)
	if kept < l.head.Anchor.End || restart {
		l.setAnchor(mark{})
	}
	if kept < len(l.msgs) {
		l.truncate(kept)
		l.rewritten()
	}
	l.Append(msgs[same:]...)
	if restart {
		l.head.Partial, l.head.Cut, l.head.Envelope = false, false, 0
		l.clearRejections()
	}
	l.reviewTooLarge()
	return nil
}

// Refine swaps in exact counts for the messages from index at onwards, wherever
// they are still the same messages.
func (l *Ledger) Refine(at int, msgs []Message) {
	for i, m := range msgs {
		if i += at; i >= 0 && i < len(l.msgs) && l.msgs[i].Rough && l.msgs[i].says(m) {
			l.update(i, m)
		}
	}
}

// Changes returns what must be stored to bring a copy up to date: the head, and
// the messages that replace the copy's from index from onwards.
func (l *Ledger) Changes() (head Head, from int, tail []Message) {
	from, l.saved = l.saved, len(l.msgs)
	return l.head, from, slices.Clone(l.msgs[from:])
}

// Unsave makes the next Changes give the whole history, for a copy that was lost.
func (l *Ledger) Unsave() { l.saved = 0 }

// Restore rebuilds a ledger from what Changes gave.
func Restore(head Head, msgs []Message) *Ledger {
	l := &Ledger{head: head, saved: len(msgs)}
	if a := head.Anchor; a.Base < 0 || a.End < a.Base || a.End > len(msgs) {
		l.head.Anchor = mark{} // it covers messages that were lost
	}
	for _, m := range msgs {
		l.push(m, m.Covered)
	}
	return l
}

func (l *Ledger) push(m Message, covered bool) {
	m.Covered = covered
	i := len(l.msgs)
	l.msgs = append(l.msgs, m)
	l.count(i, 1)
	if m.Images > 0 {
		l.pictured = append(l.pictured, i)
	}
}

// update takes a fresh measurement of the message at i, but never trades an
// exact count for a rough one.
func (l *Ledger) update(i int, m Message) {
	old := l.msgs[i]
	m.Covered, m.Aside = old.Covered, old.Aside
	if m.Rough && !old.Rough {
		m.Text, m.Wide, m.Reasoning, m.Rough = old.Text, old.Wide, old.Reasoning, false
	}
	if m == old {
		return
	}
	l.count(i, -1)
	l.msgs[i] = m
	l.count(i, 1)
	l.saved = min(l.saved, i)
	if at, listed := slices.BinarySearch(l.pictured, i); m.Images > 0 && !listed {
		l.pictured = slices.Insert(l.pictured, at, i)
	}
}

func (l *Ledger) truncate(n int) {
	for i := n; i < len(l.msgs); i++ {
		l.count(i, -1)
	}
	l.msgs = l.msgs[:n]
	l.saved = min(l.saved, n)
	kept, _ := slices.BinarySearch(l.pictured, n)
	l.pictured = l.pictured[:kept]
}

// count adds the message at i to the sums that it belongs in, or takes it out.
func (l *Ledger) count(i, sign int) {
	m := l.msgs[i]
	l.all.add(m, sign)
	switch {
	case !l.anchored() || i < l.head.Anchor.Base:
	case m.Covered:
		l.reply.add(m, sign)
	default:
		l.appended.add(m, sign)
	}
}
