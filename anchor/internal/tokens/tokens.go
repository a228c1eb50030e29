// Package tokens counts text with the o200k_base tokenizer, which is loaded on
// first use.
package tokens

import (
	"context"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"github.com/tiktoken-go/tokenizer/codec"
)

const (
	// pieceBytes bounds one call of the tokenizer, and with it the memory that
	// call takes and the time until a cancellation is noticed.
	pieceBytes = 4 << 10
	// sampleBytes is the length of one stretch read by Sample.
	sampleBytes = 512
)

var o200k = sync.OnceValue(codec.NewO200kBase)

// Count returns the number of tokens in text. Once ctx is done it stops early,
// and the result means nothing.
func Count(ctx context.Context, text string) int {
	n := 0
	for text != "" && ctx.Err() == nil {
		end := cut(text, pieceBytes)
		n += countPiece(text[:end])
		text = text[end:]
	}
	return n
}

// Sample estimates Count from evenly spaced stretches of text, about budget
// bytes in all.
func Sample(text string, budget int) int {
	stretches := max(1, budget/sampleBytes)
	read, n := 0, 0
	for i := range stretches {
		rest := text[len(text)/stretches*i:]
		rest = rest[cut(rest, sampleBytes/8):] // begin between words
		stretch := rest[:cut(rest, sampleBytes)]
		read += len(stretch)
		n += countPiece(stretch)
	}
	if read == 0 {
		return countPiece(text)
	}
	return int(float64(n) / float64(read) * float64(len(text)))
}

// cut returns the length of a prefix of at most limit bytes. It prefers a place
// where the tokenizer splits anyway, so that the parts add up to the whole.
func cut(text string, limit int) int {
	if len(text) <= limit {
		return len(text)
	}
	for i := limit; i > limit/2; i-- {
		if endsWord(text[i-1], text[i]) {
			return i
		}
	}
	for i := limit; i > limit-utf8.UTFMax; i-- {
		if utf8.RuneStart(text[i]) {
			return i
		}
	}
	return limit
}

// endsWord reports whether no token can hold both of two adjacent bytes.
func endsWord(last, next byte) bool {
	alphanumeric := 'a' <= last|0x20 && last|0x20 <= 'z' || '0' <= last && last <= '9'
	return alphanumeric && (next == ' ' || next == '\n' || next == ',' || next == '"')
}

// memo remembers the counts of recent pieces, because many clients resend their
// whole history at every turn. A slot packs the top of a piece's hash with its
// count; the bottom of the hash picks the slot.
var memo [1 << 15]atomic.Uint64

const countMask = 2*pieceBytes - 1 // a piece has at most one token a byte

func countPiece(piece string) int {
	hash := xxhash.Sum64String(piece)
	slot := &memo[hash%uint64(len(memo))]
	if known := slot.Load(); known&^countMask == hash&^countMask {
		return int(known & countMask)
	}
	// Count fails only in strict mode or on a match timeout; neither is set.
	n, _ := o200k().Count(piece)
	n = min(n, countMask)
	slot.Store(hash&^countMask | uint64(n))
	return n
}
