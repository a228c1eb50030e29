package resolver

import "strings"

// Note tells the user something that they should know about an answer.
type Note struct {
	Code    string // stable, for programs
	Message string
	Fix     string // a command to run, or empty
}

// The codes of the notes that this package raises.
const (
	NoteFallback        = "fallback"
	NotePinAboveLimit   = "pin_above_limit"
	NoteAgentWindowLow  = "agent_window_low"
	NoteAgentWindowHigh = "agent_window_high"
	NoteWindowDisproved = "window_disproved"
	NoteWindowTooLarge  = "window_too_large"
	NoteProbeFailed     = "probe_failed"
)

// Command joins args into a line that sh, bash, zsh and fish all read back as those same words.
func Command(args ...string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = quote(arg)
	}
	return strings.Join(words, " ")
}

func quote(word string) string {
	if word != "" && !strings.ContainsFunc(word, isShellSyntax) {
		return word
	}
	var quoted strings.Builder
	quoted.WriteByte('\'')
	for _, c := range []byte(word) {
		// Fish reads a backslash inside single quotes as an escape, so it too steps outside them.
		if c == '\'' || c == '\\' {
			quoted.Write([]byte{'\'', '\\', c, '\''})
		} else {
			quoted.WriteByte(c)
		}
	}
	quoted.WriteByte('\'')
	return quoted.String()
}

func isShellSyntax(r rune) bool {
	alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !alphanumeric && !strings.ContainsRune("-_./:@+,", r)
}
