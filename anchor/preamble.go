package anchor

const (
	// A remainder above maxPreamble is more likely history that we were not shown.
	maxPreamble = 40_000
	// Beside a history this short, errors in its estimate hardly matter.
	shortHistory = 4096
)

// SetPreamble records the size of the system prompt and the tool list. A nil
// one keeps what was last known; an empty one says that there is none.
func (l *Ledger) SetPreamble(system, tools *Message) {
	set := func(known, given *Message) {
		if given == nil {
			return
		}
		if given.Text <= framingTokens && given.Fixed == 0 {
			given = &Message{}
		}
		if given.Hash != known.Hash {
			l.head.Anchor.Shifted = l.anchored()
			if given.Text < known.Text {
				l.head.Overflow = rejection{}
			}
		}
		*known = *given
	}
	set(&l.head.System, system)
	set(&l.head.Tools, tools)
	l.reviewTooLarge()
}

// preamble sums the system prompt and tools, as far as they were reported.
func (l *Ledger) preamble() Counts {
	var c Counts
	for _, m := range [...]Message{l.head.System, l.head.Tools} {
		if m != (Message{}) {
			c.add(m, 1)
		}
	}
	return c
}

// basis is a prompt count beside the history that it was for. The difference is
// the system prompt and tools; a Tally works it out with the ratio of the day.
type basis struct {
	Prompt  int    `json:"prompt"`
	History Counts `json:"history"`
}

// inferPreamble keeps the new anchor as the basis if it makes a better one.
func (l *Ledger) inferPreamble() {
	a, old := l.head.Anchor, l.head.Basis
	credible := !l.head.Partial && !a.Short && a.Prompt-l.all.tokens() <= maxPreamble
	if credible && (old.Prompt == 0 || l.all.tokens() <= max(old.History.tokens(), shortHistory)) {
		l.head.Basis = basis{a.Prompt, l.all}
	}
}
