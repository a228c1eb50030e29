package anchor

const (
	// progressPercent of a refused request's bytes counts as real progress when
	// the limit is unknown. Trimming a little text beside large images does not.
	progressPercent = 95
	// maxEnvelope is more than a request's settings, system prompt and tools weigh.
	maxEnvelope = 512 << 10
)

// rejection is a refusal that stands until the request changes or is answered.
type rejection struct {
	Stands bool  `json:"stands"`
	Size   int64 `json:"size,omitempty"` // of the request, in tokens or in bytes
}

// Answered records that a request was accepted, with usable usage or without.
// Its size, if known, corrects the byte count from here on. Called before
// Observe, it also shows whether the history was rewritten unseen.
func (l *Ledger) Answered(requestBytes int64) {
	l.clearRejections()
	l.weigh(requestBytes)
}

// Overflowed records that the provider refused the prompt as too long, and the
// size that it cited, or 0.
func (l *Ledger) Overflowed(sentTokens int) {
	l.head.Overflow = rejection{Stands: true, Size: int64(sentTokens)}
}

// TooLarge records that a request was refused for its bytes: this many, or 0 if
// that is unknown.
func (l *Ledger) TooLarge(requestBytes int64) {
	l.weigh(requestBytes)
	l.head.TooLarge = rejection{Stands: true, Size: l.bytes()}
}

func (l *Ledger) clearRejections() { l.head.Overflow, l.head.TooLarge = rejection{}, rejection{} }

// rewritten drops what was known only of the history before a rewrite. Whether
// the new one overflows is for its own count to say.
func (l *Ledger) rewritten() {
	l.head.Overflow, l.head.Cut = rejection{}, false
	if l.head.Envelope < 0 || l.head.Envelope > maxEnvelope {
		l.head.Envelope = 0 // the request measured was not the history that we held
	}
}

// reviewTooLarge lifts a refusal for bytes once they have really fallen.
func (l *Ledger) reviewTooLarge() {
	if l.bytes() < l.head.TooLarge.Size*progressPercent/100 {
		l.head.TooLarge = rejection{}
	}
}

// weigh sets the envelope from the real size of the latest request, which held
// the history up to its reply.
func (l *Ledger) weigh(requestBytes int64) {
	if requestBytes <= 0 {
		return
	}
	end := l.replyStart()
	if a := l.head.Anchor; l.anchored() && end == a.End {
		end = a.Base
	}
	sent := l.bytes() - l.head.Envelope
	for _, m := range l.msgs[end:] {
		sent -= m.Bytes + 1
	}
	l.head.Envelope = requestBytes - sent
	l.head.Partial = l.head.Partial || end == 0
}

// bytes is the size of the next request: a comma follows each message.
func (l *Ledger) bytes() int64 {
	return l.all.Bytes + int64(l.all.Messages) + l.head.System.Bytes + l.head.Tools.Bytes + l.head.Envelope
}
