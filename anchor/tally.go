package anchor

// State says what a session's figure rests on.
type State string

// The states, from the most certain to the least.
const (
	Anchored   State = "anchored"   // a provider's count, plus what came after it
	Unverified State = "unverified" // the same, but the count may not match the history
	Estimated  State = "estimated"  // no count: all of it is an estimate
	Empty      State = "empty"      // nothing is known
)

// Tally is a Ledger summed up at one moment: a small, comparable value that is
// safe to share. It is stored as JSON, so its names may only be added to.
type Tally struct {
	State            State `json:"state,omitempty"`
	Prompt           int   `json:"prompt,omitempty"`            // the anchor's, or 0
	Completion       int   `json:"completion,omitempty"`        // the anchor's, or 0
	AppendedMessages int   `json:"appended_messages,omitempty"` // those that are estimated: all of them with no anchor
	Messages         int   `json:"messages,omitempty"`
	Rough            bool  `json:"rough,omitempty"`     // some of the estimate comes from sampled text
	Truncated        bool  `json:"truncated,omitempty"` // the server counted less than the history must hold

	Overflow       bool `json:"overflow,omitempty"`        // a prompt was refused or cut as too long, and not rewritten since
	RejectedTokens int  `json:"rejected_tokens,omitempty"` // its size as the provider cited it, or 0

	Bytes         int64 `json:"bytes,omitempty"`          // the size of the next request
	TooLarge      bool  `json:"too_large,omitempty"`      // a request was refused for its bytes, and has not shrunk
	RejectedBytes int64 `json:"rejected_bytes,omitempty"` // its size

	// What Appended is worked out from. Exported so that a Tally can be stored.
	Pending  Counts `json:"pending,omitzero"`  // the messages that are estimated
	Preamble Counts `json:"preamble,omitzero"` // as reported; only without an anchor
	Basis    basis  `json:"basis,omitzero"`    // only without an anchor or a reported preamble
}

// Tally sums the ledger up in constant time.
func (l *Ledger) Tally() Tally {
	h := &l.head
	t := Tally{
		State: Anchored, Prompt: h.Anchor.Prompt, Completion: h.Anchor.Completion,
		Messages: l.all.Messages - l.all.Asides, Truncated: h.Cut || h.Anchor.Short,
		Overflow: h.Overflow.Stands || h.Cut, RejectedTokens: int(h.Overflow.Size),
		Bytes: max(0, l.bytes()), TooLarge: h.TooLarge.Stands, RejectedBytes: h.TooLarge.Size,
		Pending: l.appended,
	}
	if h.Anchor.Unverified {
		t.State = Unverified
	}
	if !l.anchored() {
		t.State, t.Pending, t.Preamble = Estimated, l.all, l.preamble()
		if t.Preamble.Messages == 0 {
			t.Basis = h.Basis
		}
		if len(l.msgs) == 0 && t.Preamble.Messages == 0 && t.Basis.Prompt == 0 {
			t.State = Empty
		}
	}
	t.AppendedMessages = t.Pending.Messages - t.Pending.Asides
	t.Rough = t.Pending.Rough+t.Preamble.Rough > 0
	return t
}

// Appended returns the estimated part of Used: the messages since the anchor,
// or with no anchor the whole history, the system prompt and the tools.
func (t Tally) Appended(r Ratio) int {
	inferred := max(0, t.Basis.Prompt-r.estimate(t.Basis.History))
	return r.estimate(t.Pending) + r.estimate(t.Preamble) + inferred
}

// Used returns the size of the next prompt.
func (t Tally) Used(r Ratio) int { return t.Prompt + t.Completion + t.Appended(r) }
