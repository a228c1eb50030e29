package ipc

import (
	"strings"
	"unicode"
)

// Printable makes s safe to show on one line of a terminal: control
// characters, line separators and direction overrides become spaces.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			return ' '
		}
		return r
	}, s)
}
