package anchor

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
