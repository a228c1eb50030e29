package anchor

// This file holds what a new usage tells when it is set against the last: a
// sample of the tokenizer's ratio, or a prompt that the server cut.

const (
	// leanestPercent of the o200k count is less than any tokenizer needs.
	leanestPercent = 60
	// cutSlack forgives differences in framing.
	cutSlack = 64
	// windowStep divides every usual window, and few honest counts.
	windowStep = 1024

	// maxPendingSamples bounds a ledger whose samples nobody takes.
	maxPendingSamples = 64
)

// reasoning is generated tokens that a later prompt may leave out.
type reasoning struct {
	Likely int `json:"likely,omitempty"`
	AtMost int `json:"at_most,omitempty"`
}

// lastReasoning sizes up the reasoning in the anchor's reply. Many providers
// count it into the completion without saying how much it was.
func (l *Ledger) lastReasoning() reasoning {
	a := l.head.Anchor
	if a.Reasoning > 0 {
		return reasoning{a.Reasoning, a.Reasoning}
	}
	r := reasoning{AtMost: max(0, a.Completion-l.reply.visible()*leanestPercent/100)}
	if l.reply.Reasoning > 0 {
		r.Likely = max(0, a.Completion-l.reply.visible())
	}
	return r
}

// comparable reports whether the next prompt differs from the anchor's only by
// the reply and the appended messages.
func (l *Ledger) comparable() bool {
	return l.anchored() && !l.head.Anchor.Shifted && !l.head.Anchor.Unverified
}

// step describes the way from the anchor to u, and the reasoning that may still
// be in u's prompt. Reasoning leaves at once, or when the user next speaks, or never.
func (l *Ledger) step(u Usage) (sample Sample, left reasoning) {
	a, last := l.head.Anchor, l.lastReasoning()
	loop := reasoning{a.Loop.Likely + last.Likely, a.Loop.AtMost + last.AtMost}
	sample = Sample{Counts: l.appended, Grew: u.Prompt - a.Prompt - a.Completion, LastReasoning: last.Likely}
	if l.appended.Turns == 0 {
		return sample, loop
	}
	sample.LoopReasoning = loop.Likely
	return sample, reasoning{}
}

// fallsShort reports whether a prompt count lies below the least that the
// history could cost.
func (l *Ledger) fallsShort(prompt int) bool {
	if l.head.Envelope < -l.all.Bytes/4 {
		return false // the request was much smaller too, so the client sent less
	}
	counted, text := 0, l.all.visible()+l.head.System.Text
	if a := l.head.Anchor; l.comparable() {
		if l.appended.Messages == 0 {
			return false // a client that reports only usage may compact unseen
		}
		counted, text = a.Prompt+a.Completion-l.lastReasoning().AtMost, l.appended.visible()
		if l.appended.Turns > 0 {
			counted -= a.Loop.AtMost
		}
	}
	percent := leanestPercent
	if prompt%windowStep == 0 {
		percent = 90 // a count that stops at a window deserves less benefit of the doubt
	}
	return counted+text*percent/100-prompt > cutSlack+prompt/100
}

// blamesServer tells a prompt that the server cut from a history that the client
// compacted without saying so. Both fall short, but only the second count is the
// truth, and to doubt it would have the client compact again and again. So the
// server is blamed only on evidence.
func (l *Ledger) blamesServer(u Usage) bool {
	return u.MayCut || u.Prompt%windowStep == 0 || l.head.Cut
}

func (l *Ledger) keep(sample Sample) {
	if sample.fair() && len(l.samples) < maxPendingSamples {
		l.samples = append(l.samples, sample)
	}
}

// TakeSamples returns the samples gathered since the last call, oldest first.
func (l *Ledger) TakeSamples() []Sample {
	samples := l.samples
	l.samples = nil
	return samples
}
