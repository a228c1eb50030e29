package claudecode

import (
	"cmp"
	"slices"
	"time"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/profiles/transcript"
)

const (
	// preambleTokens stands for the system prompt and the tools where no usage
	// has counted them. Claude Code's /context gives 12,000 to 21,000.
	preambleTokens = 18_000
	// maxModelSearch is how many rows before a compaction may name the model.
	maxModelSearch = 256
)

// A chain is the live end of a conversation. Rows form a tree, whose live
// branch runs back from the newest one.
type chain struct {
	leaf      uint64 // the newest row
	at        time.Time
	cwd       string
	rows      int
	signedOff bool

	model    string
	modelRow uint64 // the row that named it
	served   string

	anchor   *line   // the last row of the newest response with usage
	follows  uint64  // the parent of that response's first row
	pending  []*line // on the chain after the anchor, newest first
	boundary *line   // of the compaction that the chain starts at
	broken   bool    // a link is missing, so older rows are taken in file order

	failure     *transcript.Failure
	failedModel string
	answered    bool // a response is newer than the row at hand

	// Parallel tool results can hang beside the chain, each from its own call.
	strays    []*line
	responses map[uint64]uint64 // of the reply rows met since the first stray
}

// walk reads back to the last anchor or compaction. sidechain says that the
// file is a sub-agent's own; elsewhere such rows are not the session's.
func walk(log *transcript.Log[row], sidechain bool) *chain {
	c, dangling := follow(log, sidechain)
	if dangling != nil {
		dangling.Data.orphan = true
		c, _ = follow(log, sidechain)
	}
	c.adoptStrays()
	return c
}

// follow also returns the row whose parent it failed to find, if any.
func follow(log *transcript.Log[row], sidechain bool) (c *chain, child *line) {
	c = &chain{}
	var between []*line // rows that count if a further block of the anchor precedes them
	searched := 0
	for l := range log.Backward() {
		r := &l.Data
		switch {
		case r.sidechain && !sidechain:
		case r.kind == signOff:
			c.signedOff = c.signedOff || c.rows == 0
		case c.boundary != nil:
			c.noteModel(r)
			if searched++; c.model != "" || c.served != "" || searched == maxModelSearch {
				return c, nil
			}
		case c.anchor != nil:
			c.noteStray(l, false)
			if r.kind == reply && r.response == c.anchor.Data.response {
				c.pending, c.follows, between = append(c.pending, between...), r.parent, nil
				if r.first {
					return c, nil
				}
			} else if between = append(between, l); r.kind != result && r.kind != attachment && r.kind != inert {
				return c, nil
			}
		case child != nil && r.id != child.Data.parent && !slices.Contains(r.preserved, child.Data.parent):
			c.noteStray(l, true)
		default:
			if done := c.take(l); done {
				return c, nil
			}
			if child = l; c.broken || r.parent == 0 || c.anchor != nil || c.boundary != nil {
				child = nil
			}
		}
	}
	return c, child
}

// take adds the next older row of the chain, and reports whether it is the last.
func (c *chain) take(l *line) bool {
	r := &l.Data
	if c.rows++; c.rows == 1 {
		c.leaf = cmp.Or(r.id, uint64(l.Start)+1)
	}
	if r.at.After(c.at) {
		c.at = r.at
	}
	c.cwd = cmp.Or(c.cwd, r.cwd)
	c.noteModel(r)
	c.noteStray(l, false)
	if c.failure == nil && !c.answered {
		c.failure = r.failure
	}
	c.answered = c.answered || r.kind == reply
	switch {
	case r.kind == boundary:
		c.boundary = l
		return c.model != ""
	case r.usage.Prompt > 0:
		c.anchor, c.follows = l, r.parent
		return r.first
	}
	c.pending = append(c.pending, l)
	c.broken = c.broken || r.orphan
	return r.root
}

func (c *chain) noteModel(r *row) {
	if c.model == "" {
		c.model, c.modelRow = r.model, r.id
	}
	c.served = cmp.Or(c.served, r.served)
	if c.failure != nil && c.failedModel == "" {
		c.failedModel = r.model
	}
}

func (c *chain) noteStray(l *line, offChain bool) {
	switch r := &l.Data; {
	case r.kind == result && offChain:
		if c.strays = append(c.strays, l); c.responses == nil {
			c.responses = map[uint64]uint64{}
		}
	case r.kind == reply && c.responses != nil:
		c.responses[r.id] = r.response
	}
}

// adoptStrays counts the tool results that answer a response on the chain,
// unless a prompt has taken their place. It drops the anchor's own blocks, which its usage covers.
func (c *chain) adoptStrays() {
	var anchored uint64
	if c.anchor != nil {
		anchored = c.anchor.Data.response
	}
	chained := func(match func(*row) bool) bool {
		return slices.ContainsFunc(c.pending, func(l *line) bool { return match(&l.Data) })
	}
	for _, stray := range c.strays {
		call := stray.Data.parent
		response := c.responses[call]
		live := response != 0 && (response == anchored || chained(func(r *row) bool { return r.response == response }))
		if live && !chained(func(r *row) bool { return r.kind == prompt && r.parent == call }) {
			c.pending = append(c.pending, stray)
		}
	}
	c.pending = slices.DeleteFunc(c.pending, func(l *line) bool { return anchored != 0 && l.Data.response == anchored })
	slices.SortFunc(c.pending, func(a, b *line) int { return cmp.Compare(b.Start, a.Start) })
}

// stretch prices the chain for the model that will receive it.
func (c *chain) stretch(log *transcript.Log[row], model string) transcript.Stretch {
	s := transcript.Stretch{Entries: make([]transcript.Entry, len(c.pending))}
	if c.failedModel == "" || c.failedModel == model {
		s.Failure = c.failure
	}
	meter := anchor.Meter{Model: model}
	// A compaction's count includes the rows that it writes, up to the next turn.
	compacted := 0
	for i, l := range c.pending {
		entry := transcript.Entry{Key: l.Data.id}
		switch l.Data.kind {
		case prompt, result, local, reply:
			entry.Message = log.Price(l, meter, "message")
		case attachment:
			entry.Message = log.Price(l, meter, "rendered")
			entry.Aside = true
		default:
		}
		if compacted += entry.Text + entry.Fixed; l.Data.kind == prompt || l.Data.kind == reply {
			compacted = 0
		}
		s.Entries[len(c.pending)-1-i] = entry
	}
	switch {
	case c.anchor != nil:
		a := &c.anchor.Data
		s.Usage, s.Model, s.Follows = a.usage, cmp.Or(a.model, a.served), c.follows
		s.Unverified, s.Rerouted = c.broken, a.model != "" && a.model != model
	case c.boundary != nil:
		s.Unlisted = preambleTokens + max(0, c.boundary.Data.left-compacted)
	case c.rows > 0:
		s.Unlisted = preambleTokens
	}
	return s
}
