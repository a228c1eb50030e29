// Package anchor works out how much of a context window a conversation uses:
//
//	used = prompt + completion + estimate(the messages appended since)
//
// [ParseUsage] reads the provider's count. A [Meter] reduces each message to a
// few numbers, once. A [Ledger] holds those numbers for one session and sums
// them up as a [Tally]; a [Ratio] corrects the estimated part for the route's
// tokenizer; and [Decide] says whether it is time to compress. [Shrink] makes
// a request fit a byte limit.
//
// The package does no I/O, reads no clock and keeps no message text.
package anchor
