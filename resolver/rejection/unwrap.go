package rejection

import (
	"slices"
	"strconv"
	"strings"
)

// maxNesting bounds the strings within strings that are opened. Three proxies in a row make four.
const maxNesting = 8

// unwrap writes out the text of an error, however it was packed: JSON, Python's repr, either inside the other or
// inside prose, escaped, or cut short. No parser reads all of those, and all we need of them is their strings.
//
// It leaves out values that echo the request, since a prompt may well discuss context lengths itself.
func unwrap(out *strings.Builder, s string, depth int) {
	previous := byte(':') // the last byte that was not a space
	for i := 0; i < len(s); {
		c := s[i]
		switch {
		case c == '\\' && depth < maxNesting:
			unwrap(out, unescape(s[i:]), depth+1)
			return
		case isQuote(c) && strings.IndexByte("{[,:=", previous) >= 0 && depth < maxNesting:
			content, n := quoted(s[i:])
			isPydanticEcho := strings.HasSuffix(s[:i], "input_value=")
			i += n
			if value, isKey := strings.CutPrefix(strings.TrimLeft(s[i:], " "), ":"); isKey && echoes(content, value) {
				i = len(s) - len(skipValue(value))
			} else if !isPydanticEcho {
				unwrap(out, unescape(content), depth+1)
				if rest := strings.TrimLeft(s[i:], " \r\n"); rest != "" && strings.IndexByte(",}]", rest[0]) >= 0 {
					out.WriteByte(';') // one field's words never run on into the next
				}
			}
		default:
			out.WriteByte(c)
			i++
		}
		if c > ' ' {
			previous = c
		}
	}
}

func isQuote(c byte) bool { return c == '"' || c == '\'' }

// quoted returns the content of the string that s starts with, and how many bytes it takes up.
func quoted(s string) (content string, n int) {
	for i := 1; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case s[0]:
			return s[1:i], i + 1
		}
	}
	return s[1:], len(s)
}

// echoes reports whether a key's value repeats what was sent or generated, or lists headers,
// whose names mention every kind of limit whatever went wrong.
func echoes(key, value string) bool {
	if key == "messages" { // some gateways list their error messages under this key
		return strings.HasPrefix(strings.TrimLeft(value, "[ \t\r\n"), "{")
	}
	value = strings.TrimLeft(value, " ")
	isCount := value != "" && '0' <= value[0] && value[0] <= '9'
	return !isCount && slices.Contains([]string{
		"input", "inputs", "prompt", "system", "contents", "request", "request_body", "requestBodyValues",
		"failed_generation", "flagged_input", "delta", "choices", "headers", "responseHeaders",
	}, key)
}

// skipValue returns what follows the string, list or object that s starts with.
func skipValue(s string) string {
	depth := 0
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case isQuote(c):
			_, n := quoted(s[i:])
			i += n - 1
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case c <= ' ':
			continue
		}
		if depth <= 0 {
			return s[i+1:]
		}
	}
	return ""
}

// unescape undoes one level of the backslash escapes that JSON and Python share.
func unescape(s string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var out strings.Builder
	for {
		plain, escape, found := strings.Cut(s, `\`)
		out.WriteString(plain)
		if !found || escape == "" {
			return out.String()
		}
		r, multibyte, rest, err := strconv.UnquoteChar(s[len(plain):], 0)
		switch {
		case err != nil: // a quote or slash, which stands for itself
			out.WriteByte(escape[0])
			rest = escape[1:]
		case multibyte:
			out.WriteRune(r)
		default:
			out.WriteByte(byte(r))
		}
		s = rest
	}
}
