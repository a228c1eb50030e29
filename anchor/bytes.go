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
// Its size, if known, corrects the byte count from here on. It may be called
// before or after Observe.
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
	l.head.Overflow = rejection{}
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

// Plan says which images to drop to bring a request under a byte limit.
type Plan struct {
	Drop  []Drop `json:"drop"`        // oldest first
	Frees int64  `json:"frees_bytes"` // the bytes that they free together
	Fits  bool   `json:"fits"`        // whether that is enough
}

// Drop is the images to take out of one message.
type Drop struct {
	Message int   `json:"message"` // its index in the history
	Images  int   `json:"images"`
	Bytes   int64 `json:"bytes"`
}

// Plan picks the oldest images whose removal takes the request below
// limitBytes. With no known limit (0) it lists them all and promises no fit.
func (l *Ledger) Plan(limitBytes int64) Plan {
	var p Plan
	fits := func() bool { return limitBytes > 0 && l.bytes()-p.Frees < limitBytes }
	for _, i := range l.pictured {
		if fits() {
			break
		}
		if m := l.msgs[i]; m.Images > 0 {
			p.add(Drop{i, m.Images, m.ImageBytes})
		}
	}
	p.Fits = fits()
	return p
}

// Images returns how many images the plan drops.
func (p Plan) Images() int {
	n := 0
	for _, d := range p.Drop {
		n += d.Images
	}
	return n
}

func (p *Plan) add(d Drop) {
	p.Frees += d.Bytes
	if last := len(p.Drop) - 1; last >= 0 && p.Drop[last].Message == d.Message {
		p.Drop[last].Images += d.Images
		p.Drop[last].Bytes += d.Bytes
		return
	}
	p.Drop = append(p.Drop, d)
}
