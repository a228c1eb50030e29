package transcript

import (
	"slices"
	"strings"
	"time"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/resolver/rejection"
)

// A Stretch is what a walk back to the last anchor finds.
type Stretch struct {
	Usage   anchor.Usage // zero when there is no anchor
	Model   string       // the one that gave the usage
	Follows uint64       // the Key of the last entry that the anchor's prompt held
	Entries []Entry      // what came after the anchor, oldest first
	// Unlisted is the size of what the prompt holds besides the entries when
	// there is no anchor: the system prompt, the tools, a summary.
	Unlisted int

	Unverified bool // the anchor may belong to another history
	Rerouted   bool // another model has been chosen since
	Failure    *Failure
}

// An Entry is a priced row. One that costs nothing has a zero Message.
type Entry struct {
	Key uint64
	anchor.Message
}

// A Failure is a request that was refused for its size.
type Failure struct {
	profiles.Rejection
	diagnosis rejection.Diagnosis
}

// maxErrorBody is far more than any provider needs to state a limit.
const maxErrorBody = 4 << 10

// ReadFailure returns nil unless an error is about the request's size.
func ReadFailure(at time.Time, status int, body string) *Failure {
	body = strings.Clone(body[:min(len(body), maxErrorBody)])
	diagnosis := rejection.Read(status, body)
	if !diagnosis.Compress && diagnosis.Kind != rejection.TooLarge {
		return nil
	}
	return &Failure{profiles.Rejection{At: at, Status: status, Body: body}, diagnosis}
}

// Overflow stands for a prompt that was too long, where the agent has not kept
// the provider's words.
func Overflow(at time.Time) *Failure {
	return ReadFailure(at, 400, `{"error":{"code":"context_length_exceeded"}}`)
}

// An Account turns a session's successive stretches into its counts.
type Account struct{ last Stretch }

// Settle fills in the session's tally, samples and rejection.
func (a *Account) Settle(s Stretch, session *profiles.Session) {
	session.Samples = a.samples(s)
	a.last = s

	ledger := open(s, s.Entries)
	if s.Unverified {
		ledger.Unverify()
	}
	if s.Rerouted {
		ledger.Rerouted()
	}
	if f := s.Failure; f != nil {
		session.Rejection = &f.Rejection
		if f.diagnosis.Kind == rejection.TooLarge {
			ledger.TooLarge(0)
		} else {
			ledger.Overflowed(f.diagnosis.InputTokens)
		}
	}
	session.Tally = ledger.Tally()
	// The bytes of a stretch are not those of the request.
	session.Tally.Bytes, session.Tally.RejectedBytes = 0, 0
}

// Recall returns the last stretch for a file that has lost its rows. The agent
// still holds the conversation, so that is nearer the truth than nothing.
func (a *Account) Recall() Stretch {
	s := a.last
	s.Unverified = true
	return s
}

// samples compares a new anchor with the previous one, provided that every row
// between them was priced while it was pending. None is tokenized for this.
func (a *Account) samples(next Stretch) []anchor.Sample {
	last := a.last
	if last.Usage.Prompt == 0 || next.Usage.Prompt == 0 || last.Usage == next.Usage || last.Model != next.Model || last.Unverified {
		return nil
	}
	end := slices.IndexFunc(last.Entries, func(e Entry) bool { return e.Key == next.Follows })
	if end < 0 {
		return nil
	}
	ledger := open(last, last.Entries[:end+1])
	ledger.Observe(next.Usage, coveredReply)
	return ledger.TakeSamples()
}

// coveredReply stands for a reply that the usage has counted, so that the
// ledger takes no later message for it.
var coveredReply = anchor.Message{Role: anchor.Assistant}

func open(s Stretch, entries []Entry) *anchor.Ledger {
	var ledger anchor.Ledger
	if s.Usage.Prompt > 0 {
		ledger.Observe(s.Usage, coveredReply)
	} else if s.Unlisted > 0 {
		ledger.SetPreamble(&anchor.Message{Fixed: s.Unlisted}, nil)
	}
	for _, e := range entries {
		if e.Message != (anchor.Message{}) {
			ledger.Append(e.Message)
		}
	}
	return &ledger
}
