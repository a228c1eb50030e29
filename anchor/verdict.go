package anchor

import "fmt"

const (
	defaultPercent = 75 // of the limit, where the agent has no usable trigger
	warnPercent    = 90 // of the threshold
)

// Trigger is the point at which an agent compresses.
type Trigger struct {
	Tokens    int    // 0 if the agent has none
	Automatic bool   // the agent acts on it unasked
	Rule      string // how it was worked out, or why there is none
}

// Limits are what a route accepts. Input and Bytes are 0 when unknown.
type Limits struct {
	Window, Input int
	Bytes         int64
}

// Reason says why it is time to compress.
type Reason string

// The reasons.
const (
	Tokens   Reason = "tokens"
	Bytes    Reason = "bytes"
	Overflow Reason = "overflow"
)

// Level is how urgent a session's state is.
type Level string

// The levels.
const (
	OK       Level = "ok"
	Warn     Level = "warn"
	Compress Level = "compress"
)

// Verdict answers whether to compress now.
type Verdict struct {
	Compress  bool
	Reason    Reason // empty unless Compress
	Threshold int
	Remaining int // tokens until the threshold, never negative
	Automatic bool
	Rule      string
	Level     Level
}

// Decide gives the verdict for a session that uses this many tokens. A refusal
// outranks a forecast, and bytes outrank tokens because the remedy differs.
func Decide(t Tally, used int, lim Limits, trig Trigger) Verdict {
	trig = trig.within(lim)
	v := Verdict{
		Threshold: trig.Tokens, Remaining: max(0, trig.Tokens-used),
		Automatic: trig.Automatic, Rule: trig.Rule, Level: OK,
	}
	overLimit := lim.Bytes > 0 && t.Bytes >= lim.Bytes
	// A limit that explains the refusal also tells when it has been dealt with.
	explained := lim.Bytes > 0 && lim.Bytes < t.RejectedBytes
	switch {
	case t.Overflow:
		v.Reason = Overflow
	case overLimit, t.TooLarge && !explained:
		v.Reason = Bytes
	case v.Threshold > 0 && used >= v.Threshold:
		v.Reason = Tokens
	case v.Threshold > 0 && used*100 >= v.Threshold*warnPercent:
		v.Level = Warn
	}
	if v.Reason != "" {
		v.Compress, v.Level = true, Compress
	}
	return v
}

// within returns the trigger if the route can reach it, and otherwise our own.
func (t Trigger) within(lim Limits) Trigger {
	limit, name := lim.Window, "window"
	if lim.Input > 0 && lim.Input < limit {
		limit, name = lim.Input, "input limit"
	}
	if t.Tokens > 0 && t.Tokens <= limit {
		return t
	}
	rule := fmt.Sprintf("%d%% of the %s", defaultPercent, name)
	switch {
	case t.Tokens > 0:
		rule += "; the agent's own trigger lies above it"
	case t.Rule != "":
		rule += "; " + t.Rule
	}
	return Trigger{Tokens: limit * defaultPercent / 100, Rule: rule}
}
