package statedb

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Hermes hashes the messages in its memory, which a row gives in four ways: the
// older and the newest handling of api_content, each for the text as stored and
// as Hermes tidies it when it reloads a history.
const variants = 4

// fingerprints returns the row's fingerprint in each variant.
func (r row) fingerprints() (all [variants]string) {
	if r.oversized() {
		return all
	}
	all[0], all[1] = r.fingerprintPair()
	all[2], all[3] = all[0], all[1]
	if text, ok := r.content.(string); ok && r.conversational() {
		if tidy := reloaded(text); tidy != text {
			r.content = tidy
			all[2], all[3] = r.fingerprintPair()
		}
	}
	return all
}

func (r row) fingerprintPair() (older, newest string) {
	older = r.fingerprint(r.content, r.apiContent)
	if r.apiContent == nil {
		return older, older
	}
	return older, r.fingerprint(r.sent(), nil)
}

func (r row) fingerprint(content, apiContent any) string {
	sum := sha256.New()
	feed(sum, func(e encoder) {
		e.object(member{"api_content", apiContent}, member{"content", content}, member{"role", r.role},
			member{"tool_call_id", r.toolCallID}, member{"tool_calls", r.toolCalls})
	})
	return hex.EncodeToString(sum.Sum(nil))
}

var buffers = sync.Pool{New: func() any { return bufio.NewWriter(nil) }}

// feed hashes JSON as it is written, so that no copy of a row is made.
func feed(sum hash.Hash, write func(encoder)) {
	buffer := buffers.Get().(*bufio.Writer)
	defer buffers.Put(buffer)
	buffer.Reset(sum)
	write(encoder{buffer})
	_ = buffer.Flush() // a hash takes any write
}

// endsPrompt reports whether the row is the last message that a's prompt held.
func (r row) endsPrompt(a storedAnchor) bool {
	if r.role != a.lastRole || a.lastFP == "" {
		return false
	}
	all := r.fingerprints()
	return slices.Contains(all[:], a.lastFP)
}

var memoryBlock = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)<memory-context>.*?</memory-context>`)
})

func reloaded(text string) string {
	if strings.Contains(text, "<memory-context>") {
		text = memoryBlock().ReplaceAllString(text, "")
	}
	// Python also counts the four ASCII separators as space.
	return strings.TrimFunc(text, func(c rune) bool { return unicode.IsSpace(c) || c >= 0x1c && c <= 0x1f })
}

// A prefix is the running fingerprint of a history's first rows, so that each
// new anchor costs only the rows since the last one. The zero value is empty.
type prefix struct {
	rows   int
	hashes [variants]hash.Hash
}

func (p *prefix) add(r row) {
	for i, fingerprint := range r.fingerprints() {
		opening := ",["
		if p.rows == 0 {
			p.hashes[i], opening = sha256.New(), "[["
		}
		feed(p.hashes[i], func(e encoder) {
			e.raw(opening)
			e.text(r.role)
			e.raw(",")
			e.text(fingerprint)
			e.raw("]")
		})
	}
	p.rows++
}

func (p *prefix) matches(fingerprint string) bool {
	return p.rows > 0 && slices.ContainsFunc(p.hashes[:], func(open hash.Hash) bool {
		closed, err := open.(hash.Cloner).Clone()
		if err != nil {
			return false
		}
		closed.Write([]byte("]"))
		return hex.EncodeToString(closed.Sum(nil)) == fingerprint
	})
}
