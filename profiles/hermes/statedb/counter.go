package statedb

import (
	"strings"

	"github.com/ctxd-project/ctxd/anchor"
)

const (
	// exactBytes is as much text as the meter counts exactly in one call.
	exactBytes = 256 << 10
	// imageTokens is Hermes's own price for an image, of which a row keeps only a placeholder.
	imageTokens      = 1500
	imagePlaceholder = "[screenshot]"
)

// A counter feeds a ledger with the rows after an anchor, or with all of them
// when there is none. Rows that an anchor covers are never tokenized.
type counter struct {
	ledger anchor.Ledger
	anchor storedAnchor // the ledger's
	first  int          // the index in the history of the ledger's first message
	base   int          // the index of the first row after the anchor

	verified bool // the anchor was, at the last reading
	sum      anchor.Message
}

// next is the index of the first row that the ledger lacks.
func (c *counter) next() int { return c.first + c.ledger.Len() }

// restart empties the ledger. Without an anchor, base is 0.
func (c *counter) restart(a storedAnchor, base int) {
	*c = counter{anchor: a, first: base, base: base}
	c.ledger.Observe(a.usage)
}

// follow moves the ledger on to the next anchor, which teaches the provider's
// token ratio. It reports false if the ledger must restart instead.
func (c *counter) follow(db *snapshot, meter anchor.Meter, ids []int64, p placement) bool {
	// The ledger would take an equal prompt for the same response told again.
	if !c.verified || !p.verified || p.usage.Prompt == c.anchor.usage.Prompt || p.base <= c.base || p.base-c.next() > tailRows {
		return false
	}
	c.advance(db, meter, ids[:p.base])
	if c.ledger.Replace(p.base-c.first) != nil {
		return false
	}
	c.anchor, c.base = p.storedAnchor, p.base
	c.ledger.Observe(p.usage)
	return true
}

// advance measures one batch of the rows that the ledger lacks.
func (c *counter) advance(db *snapshot, meter anchor.Meter, ids []int64) {
	budget := exactBytes
	if len(ids)-c.next() > nearEnd {
		budget = catchUpBudget // too many to tokenize, so the meter samples them
	}
	var (
		rows []row
		raws [][]byte
	)
	for i := c.next(); i < len(ids) && budget > 0; i++ {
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
	for i, message := range messages {
		if rows[i].oversized() {
			message.Text, message.Rough = rows[i].size/4, true
		}
		message.Fixed += imageTokens * rows[i].flattenedImages()
		c.sum.Text, c.sum.Wide, c.sum.Fixed = c.sum.Text+message.Text, c.sum.Wide+message.Wide, c.sum.Fixed+message.Fixed
		c.ledger.Append(message)
	}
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
	measured := c.ledger.Len()
	t := c.ledger.Tally()
	if unmeasured > 0 && measured > 0 {
		scale := func(n int) int { return n * unmeasured / measured }
		c.ledger.Append(anchor.Message{Role: anchor.Tool, Text: scale(c.sum.Text), Wide: scale(c.sum.Wide), Fixed: scale(c.sum.Fixed), Rough: true})
		t = c.ledger.Tally()
		t.AppendedMessages += unmeasured - 1
		_ = c.ledger.Replace(measured) // cannot fail: the index is inside the ledger
	}
	t.Messages = c.next() + unmeasured
	t.Bytes = 0 // rows hold no images, so only the plugin knows a request's size
	if t.State == anchor.Anchored && !c.verified {
		t.State = anchor.Unverified
	}
	return t
}
