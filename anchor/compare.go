package anchor

// This file holds what a new usage tells when it is set against the last: a
// sample of the tokenizer's ratio, a prompt that the server cut, and the size
// of a system prompt that nobody reported.

const (
	// leanestPercent of the o200k count is less than any tokenizer needs.
	leanestPercent = 60
	// cutSlack forgives differences in framing.
	cutSlack = 64
	// windowStep divides every usual window, and few honest counts.
	windowStep = 1024

	// maxPendingSamples bounds a ledger whose samples nobody takes.
	maxPendingSamples = 64

	// A remainder above maxPreamble is more likely history that we were not shown.
	maxPreamble = 40_000
	// Beside a history this short, errors in its estimate hardly matter.
	shortHistory = 4096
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

// compare returns the anchor that u makes, and takes a sample if the step from
// the present anchor is a fair one.
func (l *Ledger) compare(u Usage) mark {
	prev, next := l.head.Anchor, mark{Usage: u}
	if !l.anchored() || prev.Shifted || prev.Unverified {
		next.Cut = shortfall(u.Prompt, 0, l.all.visible()+l.head.System.Text)
		return next
	}

	// Reasoning leaves the prompt at once, or when the user next speaks, or never.
	last := l.lastReasoning()
	loop := reasoning{prev.Loop.Likely + last.Likely, prev.Loop.AtMost + last.AtMost}
	sample := Sample{Counts: l.appended, Grew: u.Prompt - prev.Prompt - prev.Completion, LastReasoning: last.Likely}
	droppable := loop.AtMost
	if l.appended.Turns > 0 {
		sample.LoopReasoning = loop.Likely
	} else {
		next.Loop, droppable = loop, last.AtMost
	}
	if l.appended.Messages == 0 {
		return next // a client that reports only usage may compact unseen
	}

	next.Cut = shortfall(u.Prompt, prev.Prompt+prev.Cut+prev.Completion-droppable, l.appended.visible())
	if next.Cut == 0 && prev.Cut == 0 && sample.fair() && len(l.samples) < maxPendingSamples {
		l.samples = append(l.samples, sample)
	}
	return next
}

// shortfall returns how far a prompt count lies below the least that it could
// be, given tokens that the provider has counted and text that we have. It is 0
// when the count is credible.
func shortfall(prompt, counted, text int) int {
	percent := leanestPercent
	if prompt%windowStep == 0 {
		percent = 90 // a count that stops at a window deserves less benefit of the doubt
	}
	missing := counted + text*percent/100 - prompt
	if missing <= cutSlack+prompt/100 {
		return 0
	}
	return missing
}

// TakeSamples returns the samples gathered since the last call, oldest first.
func (l *Ledger) TakeSamples() []Sample {
	samples := l.samples
	l.samples = nil
	return samples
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
	credible := !l.head.Partial && a.Cut == 0 && a.Prompt-l.all.tokens() <= maxPreamble
	if credible && (old.Prompt == 0 || l.all.tokens() <= max(old.History.tokens(), shortHistory)) {
		l.head.Basis = basis{a.Prompt, l.all}
	}
}
