package statedb

import (
	"strings"

	"github.com/ctxd-project/ctxd/anchor"
)

const (
	// exactBytes is as much text as the meter counts exactly in one call.
	exactBytes = 256 << 10
	bulkBytes  = 1 << 20
	// imageTokens is Hermes's own price for an image, of which a row keeps only a placeholder.
	imageTokens      = 1500
	imagePlaceholder = "[screenshot]"
)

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
	// So many rows are sampled, and each batch is kept as one message.
	bulk := len(ids)-c.next > nearEnd && c.next > c.base
	budget := exactBytes
	if bulk {
		budget = bulkBytes
	}
	var (
		rows []row
		raws [][]byte
	)
	for i := c.next; i < len(ids) && budget > 0; i++ {
		r := db.row(ids[i])
		if budget -= r.size + 64; budget < 0 && len(rows) > 0 {
			break
		}
		rows, raws = append(rows, r), append(raws, appendCanonical(nil, map[string]any{
			"role": r.role, "content": r.sent(), "tool_calls": r.toolCalls, "reasoning": r.reasoning,
		}))
	}
	if len(rows) == 0 {
		return
	}
	messages, _ := meter.MeasureAll(raws)
	batch := anchor.Message{Role: anchor.Tool, Rough: true}
	for i, message := range messages {
		if rows[i].oversized() {
			message.Text, message.Rough = rows[i].size/4, true
		}
		message.Fixed += imageTokens * rows[i].flattenedImages()
		addTokens(&c.sum, message)
		if bulk {
			addTokens(&batch, message)
		} else {
			c.ledger.Append(message)
		}
	}
	if c.next += len(rows); bulk {
		c.ledger.Append(batch)
	}
}

// folded is how many more rows the ledger stands for than it has messages.
func (c *counter) folded() int { return c.next - c.first - c.ledger.Len() }

func addTokens(sum *anchor.Message, m anchor.Message) {
	sum.Text, sum.Wide, sum.Fixed = sum.Text+m.Text, sum.Wide+m.Wide, sum.Fixed+m.Fixed
}

func (r row) flattenedImages() (n int) {
	text, _ := r.content.(string)
	for line := range strings.SplitSeq(text, "\n") {
		if line == imagePlaceholder {
			n++
		}
	}
	return n
}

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
		scale := func(n int) int { return n * unmeasured / measured }
		c.ledger.Append(anchor.Message{Role: anchor.Tool, Text: scale(c.sum.Text), Wide: scale(c.sum.Wide), Fixed: scale(c.sum.Fixed), Rough: true})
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
