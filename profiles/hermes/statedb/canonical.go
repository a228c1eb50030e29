package statedb

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A sink is a buffer in memory or before a hash, so its writes cannot fail.
type sink interface {
	io.StringWriter
	io.ByteWriter
}

// An encoder writes decoded JSON as Python's json.dumps does with sorted keys
// and no spaces. Go's own encoder escapes differently.
type encoder struct{ out sink }

// A member is one of an object. One whose value is nil is left out.
type member struct {
	key   string
	value any
}

func (e encoder) raw(text string) { _, _ = e.out.WriteString(text) }

// object takes the members in their sorted order.
func (e encoder) object(members ...member) {
	e.raw("{")
	written := 0
	for _, m := range members {
		if m.value != nil {
			e.member(written, m.key, m.value)
			written++
		}
	}
	e.raw("}")
}

func (e encoder) member(index int, key string, value any) {
	e.separate(index)
	e.text(key)
	e.raw(":")
	e.value(value)
}

func (e encoder) separate(index int) {
	if index > 0 {
		e.raw(",")
	}
}

func (e encoder) value(value any) {
	switch value := value.(type) {
	case string:
		e.text(value)
	case json.Number:
		e.raw(string(value)) // Python wrote it
	case bool:
		e.raw(strconv.FormatBool(value))
	case []any:
		e.raw("[")
		for i, item := range value {
			e.separate(i)
			e.value(item)
		}
		e.raw("]")
	case map[string]any:
		e.raw("{")
		for i, key := range slices.Sorted(maps.Keys(value)) {
			e.member(i, key, value[key])
		}
		e.raw("}")
	default:
		e.raw("null")
	}
}

func (e encoder) text(text string) {
	e.raw(`"`)
	plain := 0 // where the run that needs no escape began
	for i := 0; i < len(text); {
		if c := text[i]; ' ' <= c && c <= '~' && c != '"' && c != '\\' {
			i++
			continue
		}
		e.raw(text[plain:i])
		c, size := utf8.DecodeRuneInString(text[i:])
		e.escape(c)
		i += size
		plain = i
	}
	e.raw(text[plain:])
	e.raw(`"`)
}

func (e encoder) escape(c rune) {
	const special, letters, digits = "\"\\\n\r\t\b\f", `"\nrtbf`, "0123456789abcdef"
	if i := strings.IndexRune(special, c); i >= 0 {
		e.raw(`\`)
		e.raw(letters[i : i+1])
		return
	}
	for _, unit := range utf16.AppendRune(make([]uint16, 0, 2), c) {
		e.raw(`\u`)
		for shift := 12; shift >= 0; shift -= 4 {
			_ = e.out.WriteByte(digits[unit>>shift&0xf])
		}
	}
}
