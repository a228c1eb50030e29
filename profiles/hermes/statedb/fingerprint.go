package statedb

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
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
	fields := map[string]any{
		"role": r.role, "content": content, "api_content": apiContent,
		"tool_call_id": r.toolCallID, "tool_calls": r.toolCalls,
	}
	maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil })
	sum := sha256.Sum256(appendCanonical(make([]byte, 0, r.size+r.size/8+128), fields))
	return hex.EncodeToString(sum[:])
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
	pair := make([]byte, 0, 96)
	for i, fingerprint := range r.fingerprints() {
		opening := byte(',')
		if p.rows == 0 {
			p.hashes[i], opening = sha256.New(), '['
		}
		pair = append(appendASCII(append(pair[:0], opening, '['), r.role), ',')
		p.hashes[i].Write(append(appendASCII(pair, fingerprint), ']'))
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

// appendCanonical writes a decoded JSON value as Python's json.dumps does with
// sorted keys and no spaces. Go's encoder escapes differently.
func appendCanonical(out []byte, value any) []byte {
	switch value := value.(type) {
	case string:
		return appendASCII(out, value)
	case json.Number:
		return append(out, value...) // Python wrote it
	case bool:
		return strconv.AppendBool(out, value)
	case []any:
		out = append(out, '[')
		for i, item := range value {
			out = appendCanonical(separate(out, i), item)
		}
		return append(out, ']')
	case map[string]any:
		out = append(out, '{')
		for i, key := range slices.Sorted(maps.Keys(value)) {
			out = appendCanonical(append(appendASCII(separate(out, i), key), ':'), value[key])
		}
		return append(out, '}')
	}
	return append(out, "null"...)
}

func separate(out []byte, index int) []byte {
	if index > 0 {
		return append(out, ',')
	}
	return out
}

func appendASCII(out []byte, text string) []byte {
	const special, letters = "\"\\\n\r\t\b\f", `"\nrtbf`
	out = append(out, '"')
	for _, c := range text {
		if c >= ' ' && c <= '~' && c != '"' && c != '\\' {
			out = append(out, byte(c))
		} else if i := strings.IndexRune(special, c); i >= 0 {
			out = append(out, '\\', letters[i])
		} else if c > 0xffff {
			high, low := utf16.EncodeRune(c)
			out = fmt.Appendf(out, `\u%04x\u%04x`, high, low)
		} else {
			out = fmt.Appendf(out, `\u%04x`, c)
		}
	}
	return append(out, '"')
}
