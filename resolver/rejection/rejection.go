// Package rejection reads a provider's error and says what went wrong, what limit it cites, and what to do.
package rejection

// Kind is what a request was refused for.
type Kind string

// The kinds of rejection.
const (
	Overflow  Kind = "context_overflow"  // the input alone does not fit
	OutputCap Kind = "output_cap"        // the requested output is too large
	TooLarge  Kind = "payload_too_large" // too many bytes or characters, in the request or one part of it
	RateLimit Kind = "rate_limit"        // an allowance per unit of time, or on concurrency
	Other     Kind = "other"
)

// Scope is what a cited limit bounds.
type Scope string

// The scopes of a limit.
const (
	Window  Scope = "window"  // prompt and output together
	Input   Scope = "input"   // the prompt alone
	Request Scope = "request" // the bytes of the whole request
	Part    Scope = "part"    // one image, file or string, which says nothing of the request
)

// Diagnosis is the meaning of an error. It holds none of the error's text, which may quote a prompt or a key.
type Diagnosis struct {
	Kind        Kind
	LimitTokens int   // the window or input limit, only if the text really cites it; never an output cap
	LimitBytes  int64 // only if the text gives an exact figure
	Scope       Scope // of the limit; for TooLarge it is set even without one
	InputTokens int   // the size that the text says was sent, or 0
	Compress    bool  // an overflow, or an output cap with little room left
	Action      string
	Advice      string // one sentence for a person
}

// The values of [Diagnosis.Action].
const (
	ActionCompress     = "compress"
	ActionReduceOutput = "reduce_output"
	ActionShrink       = "shrink"
	ActionWait         = "wait"
	ActionNone         = "none"
)
