package anchor

import "slices"

// maxReplyItems bounds how far back a reply is looked for.
const maxReplyItems = 256

// noReply, given as a usage's reply, says that no more of it is to come.
var noReply = Message{Role: Assistant}

// mark is an anchor: a provider's usage and its place in the history.
type mark struct {
	Usage
	Base int `json:"base,omitempty"` // the prompt ends here, and the reply begins
	End  int `json:"end,omitempty"`  // just past the last message covered

	Given bool `json:"given,omitempty"` // the reply came with the usage
	Whole bool `json:"whole,omitempty"` // a whole assistant message is covered

	Unverified bool `json:"unverified,omitempty"`
	// Shifted is set when the next prompt will differ by more than the appended
	// messages: the model, the system prompt or the tools have changed.
	Shifted bool `json:"shifted,omitempty"`

	// Loop is what the earlier replies since the user last spoke may have left
	// in the prompt as reasoning.
	Loop reasoning `json:"loop,omitzero"`
	// Short is set when the count is less than the history must hold, and a
	// rewrite that nobody reported is the likelier cause.
	Short bool `json:"short,omitempty"`
}

// claims takes m, about to be stored at index i, as part of the anchor's reply,
// if it is one.
func (a *mark) claims(m Message, i int) bool {
	if a.Prompt == 0 || a.Given || i != a.End || m.Role != Assistant || a.Whole && !m.Part {
		return false
	}
	a.End++
	a.Whole = a.Whole || !m.Part
	return true
}

func (l *Ledger) anchored() bool { return l.head.Anchor.Prompt > 0 }

// Observe makes a response's usage the anchor. It covers the history so far and
// its own reply: the one given here, or else the assistant message that is
// appended next. An empty assistant Message as the reply says that none is to
// come. Usage without a prompt count changes nothing but adds the reply. Nor
// does the count of a prompt that the server cut, which stands as an overflow.
//
// Observing the same response again is harmless, and covers any items of its
// reply that are new, even if tool results have been appended in between.
func (l *Ledger) Observe(u Usage, reply ...Message) {
	if u.Prompt <= 0 {
		l.Append(reply...)
		return
	}
	l.clearRejections()
	if l.repeats(u, reply) {
		l.head.Anchor.Usage, l.head.Anchor.Unverified = u, false
		l.cover(reply)
		return
	}

	early := l.takeEarlyReply(reply)
	short := l.fallsShort(u.Prompt)
	if l.head.Cut = short && l.blamesServer(u); l.head.Cut {
		l.Append(early...)
		l.Append(slices.DeleteFunc(slices.Clone(reply), func(m Message) bool {
			return m == noReply || slices.ContainsFunc(early, m.says)
		})...)
		return
	}
	l.reanchor(u, short, early)
	l.cover(reply)
}

// repeats reports whether u is the anchor's own response, told again.
func (l *Ledger) repeats(u Usage, reply []Message) bool {
	a := l.head.Anchor
	switch {
	case u.Prompt != a.Prompt:
		return false
	case l.appended.Messages == 0:
		return true
	case l.head.Cut:
		return false // a server that cuts prompts reports its window every time
	case l.appended.Turns == 0 && len(reply) > 0:
		return true // a further row of the reply, perhaps with the final count
	default:
		return u == a.Usage && !slices.ContainsFunc(reply, func(m Message) bool { return !l.inReply(m) })
	}
}

func (l *Ledger) inReply(m Message) bool {
	a := l.head.Anchor
	return slices.ContainsFunc(l.msgs[max(a.Base, a.End-maxReplyItems):a.End], func(held Message) bool {
		return held.Covered && held.says(m)
	})
}

// cover adds the items of the anchor's reply that are not yet held.
func (l *Ledger) cover(reply []Message) {
	for _, m := range slices.DeleteFunc(slices.Clone(reply), l.inReply) {
		if m != noReply {
			l.push(m, true)
			l.head.Anchor.End = len(l.msgs)
		}
	}
	l.head.Anchor.Given = l.head.Anchor.Given || len(reply) > 0
}

// takeEarlyReply takes the reply off the history, for a client that appends it
// first and reports its usage afterwards.
func (l *Ledger) takeEarlyReply(reply []Message) []Message {
	base := l.replyStart()
	if n := len(reply); n > 0 && reply[n-1] != noReply && base < len(l.msgs) && !l.msgs[len(l.msgs)-1].says(reply[n-1]) {
		return nil // those answered something earlier
	}
	early := slices.Clone(l.msgs[base:])
	l.truncate(base)
	return early
}

func (l *Ledger) reanchor(u Usage, short bool, early []Message) {
	base := len(l.msgs)
	next := mark{Usage: u, Base: base, End: base + len(early), Short: short}
	if l.comparable() {
		var sample Sample
		if sample, next.Loop = l.step(u); !short {
			l.keep(sample)
		}
	}
	l.head.Partial = l.head.Partial || base == 0
	l.setAnchor(next)
	l.inferPreamble()
	for _, m := range early {
		l.push(m, true)
	}
}

// replyStart returns the index of the assistant messages that end the history
// and that no anchor covers, or the history's length if there are none.
func (l *Ledger) replyStart() int {
	floor := max(l.head.Anchor.End, len(l.msgs)-maxReplyItems)
	i := len(l.msgs)
	for i > floor && l.msgs[i-1].Role == Assistant {
		i--
	}
	return i
}

// setAnchor installs an anchor that nothing follows yet, or with the zero mark
// ends the present one.
func (l *Ledger) setAnchor(a mark) {
	l.head.Anchor, l.appended, l.reply = a, Counts{}, Counts{}
}

// Unverify marks the anchor as one that may no longer match the history, until
// the next Observe.
func (l *Ledger) Unverify() { l.head.Anchor.Unverified = l.anchored() }

// Rerouted records a change of model. The anchor stays as the best figure at
// hand, but teaches nothing, and the old route's rejections no longer stand.
func (l *Ledger) Rerouted() {
	l.head.Anchor.Shifted, l.head.Cut = l.anchored(), false
	l.clearRejections()
}
