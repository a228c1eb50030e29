package statedb

import "github.com/ctxd-project/ctxd/anchor"

// Of a very long history, one row in sampleGap is read. It is prime, since
// roles come in cycles.
const sampleGap = 13

// A counter feeds a ledger with the rows after an anchor, or with all of them
// when there is none. Rows that an anchor covers are never tokenized.
type counter struct {
	ledger anchor.Ledger
	anchor storedAnchor // the ledger's
	// Indices in the history: the ledger's first row, the first after the
	// anchor, and the first that the ledger lacks.
	first, base, next int

	verified bool           // the anchor was, at the last reading
	sum      anchor.Message // of the rows measured, for their average
}

// restart empties the ledger. Without an anchor, base is 0.
func (c *counter) restart(a storedAnchor, base int) {
	*c = counter{anchor: a, first: base, base: base, next: base}
	c.ledger.Observe(a.usage)
}

// follow moves the ledger on to the next anchor, which teaches the provider's
// token ratio. It reports false if the ledger must restart instead.
func (c *counter) follow(db *snapshot, meter anchor.Meter, ids []int64, p placement) bool {
	// The ledger would take an equal prompt for the same response told again.
	if !c.verified || !p.verified || p.usage.Prompt == c.anchor.usage.Prompt || p.base <= c.base || p.base-c.next > tailRows {
		return false
	}
	c.advance(db, meter, ids[:p.base])
	if c.folded() > 0 || c.ledger.Replace(p.base-c.first) != nil {
		return false
	}
	c.anchor, c.base, c.next = p.storedAnchor, p.base, p.base
	c.ledger.Observe(p.usage)
	return true
}

// advance measures one batch of the rows that the ledger lacks.
func (c *counter) advance(db *snapshot, meter anchor.Meter, ids []int64) {
	if len(ids)-c.next > nearEnd && c.next > c.base {
		c.sample(db, meter, ids)
		return
	}
	var (
		raws   [][]byte
		extras []anchor.Message
	)
	for i, budget := c.next, exactBytes; i < len(ids) && budget > 0; i++ {
		r := db.row(ids[i])
		if budget -= r.size + 4*framingBytes; budget < 0 && len(raws) > 0 {
			break
		}
		raw, extra := db.split(r, meter)
		raws, extras = append(raws, raw), append(extras, extra)
	}
	messages, _ := meter.MeasureAll(raws)
	for i, message := range messages {
		addTokens(&message, extras[i])
		c.append(message, 1)
	}
}

// sample prices a batch of a very long history as one message. It reads some of
// the rows, and goes by the size of the others.
func (c *counter) sample(db *snapshot, meter anchor.Meter, ids []int64) {
	var batch anchor.Message
	rows, size, read := 0, 0, 0
	for ; c.next+rows < len(ids) && size < catchUpBudget/4; rows++ {
		r := db.head(ids[c.next+rows])
		if size += r.size + framingBytes; rows%sampleGap == 0 {
			raw, extra := db.split(db.row(r.id), meter)
			addTokens(&batch, meter.Measure(raw))
			addTokens(&batch, extra)
			read += r.size + framingBytes
		}
	}
	c.append(scaled(batch, size, read), rows)
}

// append adds a message that stands for the next rows.
func (c *counter) append(message anchor.Message, rows int) {
	c.ledger.Append(message)
	addTokens(&c.sum, message)
	c.next += rows
}

// folded is how many more rows the ledger stands for than it has messages.
func (c *counter) folded() int { return c.next - c.first - c.ledger.Len() }

// addSystemPrompt counts what an estimate needs besides the rows, where it is stored.
func (c *counter) addSystemPrompt(db *snapshot, meter anchor.Meter, session string) {
	prompts := db.texts(`SELECT {sessions.system_prompt} FROM sessions WHERE id = ?`, session)
	if db.has("sessions.system_prompt_hash", "system_prompts.hash", "system_prompts.prompt") {
		prompts = append(db.texts(`SELECT prompt FROM system_prompts JOIN sessions ON hash = system_prompt_hash WHERE id = ?`, session), prompts...)
	}
	if len(prompts) > 0 && prompts[0] != "" {
		system := meter.Text(anchor.System, prompts[0])
		c.ledger.SetPreamble(&system, nil)
	}
}

// tally sums the ledger up. Rows that are still to be measured count as average
// ones meanwhile, so that a long history never shows as nearly empty.
func (c *counter) tally(unmeasured int) anchor.Tally {
	measured := c.next - c.first
	t := c.ledger.Tally()
	if unmeasured > 0 && measured > 0 {
		c.ledger.Append(scaled(c.sum, unmeasured, measured))
		t = c.ledger.Tally()
		t.AppendedMessages += unmeasured - 1
		_ = c.ledger.Replace(c.ledger.Len() - 1) // cannot fail: the index is inside the ledger
	}
	t.AppendedMessages += c.folded()
	t.Messages = c.next + unmeasured
	t.Bytes = 0 // rows hold no images, so only the plugin knows a request's size
	if t.State == anchor.Anchored && !c.verified {
		t.State = anchor.Unverified
	}
	return t
}
