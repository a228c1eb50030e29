package yamledit

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

func (s *source) splice(old span, with string) string {
	return s.text[:old.start] + with + s.text[old.end:]
}

// overwrite replaces an entry's value with keys, if any, and then value.
func (s *source) overwrite(at entry, old span, keys []string, value string) string {
	if len(keys) > 0 && !isFlow(at.parent) {
		lines := s.block(at.key.Column-1+s.indentStep(), keys, value)
		added := s.insertLines(s.lineAfter(s.lineAt(old.end)), lines)
		return added[:old.start] + added[old.end:]
	}
	if len(keys) > 0 {
		value = "{" + flow(keys, value) + "}"
	}
	lead := valueLead().FindString(s.text[old.start:old.end])
	if lead == "" {
		lead = " "
	}
	return s.splice(old, lead+value)
}

// additions returns ways to add keys and value to a mapping, the neatest first.
func (s *source) additions(mapping *yaml.Node, keys []string, value string) []string {
	if len(mapping.Content) == 0 {
		brace := s.offset(mapping)
		brace += strings.IndexByte(s.text[brace:], '{') + 1
		return []string{s.splice(span{brace, brace}, flow(keys, value))}
	}
	first, last := mapping.Content[0], mapping.Content[len(mapping.Content)-2]
	if isFlow(mapping) {
		at := s.offset(first)
		return []string{s.splice(span{at, at}, flow(keys, value)+", ")}
	}
	indent := first.Column - 1
	lines := s.block(indent, keys, value)
	end := len(s.text)
	if mapping != s.doc.Root {
		end = s.lineAfter(s.lastLineOf(last.Line-1, indent))
	}
	// The end does not do after `...`, or where it falls inside a block of text.
	return []string{s.insertLines(end, lines), s.insertLines(s.lines[last.Line-1].start, lines)}
}

// lastLineOf returns the last line, comments aside, of the entry whose key is
// on the given line at the given indent.
func (s *source) lastLineOf(line, indent int) int {
	for i := line + 1; i < len(s.lines); i++ {
		text := s.text[s.lines[i].start:s.lines[i].end]
		body := strings.TrimLeft(text, " \t")
		switch depth := len(text) - len(body); {
		case body == "" || body[0] == '#':
		case depth > indent || depth == indent && body[0] == '-':
			line = i
		default:
			return line
		}
	}
	return line
}

// insertLines adds lines at the start of a line or at the end of the text. A
// text with no final line break stays so.
func (s *source) insertLines(at int, lines []string) string {
	lineEnd := "\n"
	if first := s.text[s.lines[0].end:s.lineAfter(0)]; strings.HasPrefix(first, "\r") {
		lineEnd = first
	}
	added := strings.Join(lines, lineEnd)
	if at > s.lines[len(s.lines)-1].start {
		return s.text + lineEnd + added
	}
	return s.splice(span{at, at}, added+lineEnd)
}

// remove takes an entry out of its mapping.
func (s *source) remove(at entry, value span) string {
	start := s.offset(at.key)
	line := s.lines[at.key.Line-1]
	if !isFlow(at.parent) && strings.TrimSpace(s.text[line.start:start]) == "" {
		last := s.lineAt(value.end)
		if last == len(s.lines)-1 && at.key.Line > 1 {
			return s.text[:s.lines[at.key.Line-2].end]
		}
		return s.splice(span{line.start, s.lineAfter(last)}, "")
	}
	// The entry shares its line, so the next takes its place, or it takes its comma along.
	if next := slices.Index(at.parent.Content, at.key) + 2; next < len(at.parent.Content) {
		return s.splice(span{start, s.offset(at.parent.Content[next])}, "")
	}
	if before, ok := strings.CutSuffix(strings.TrimRight(s.text[:start], " \t\r\n"), ","); ok {
		start = len(before)
	}
	return s.splice(span{start, value.end}, "")
}

// indentStep returns how far the file indents a nested mapping.
func (s *source) indentStep() int {
	if s.doc != nil && s.doc.Root != nil {
		for _, n := range s.doc.Root.Content {
			if n.Kind == yaml.MappingNode && !isFlow(n) {
				return max(1, n.Content[0].Column-s.doc.Root.Content[0].Column)
			}
		}
	}
	return 2
}

// block writes nested keys and a value as indented lines.
func (s *source) block(indent int, keys []string, value string) []string {
	lines, step := make([]string, len(keys)), s.indentStep()
	for i, key := range keys {
		lines[i] = strings.Repeat(" ", indent+i*step) + quote(key) + ":"
	}
	lines[len(lines)-1] += " " + value
	return lines
}

// flow writes nested keys and a value as one entry of a {...} mapping.
func flow(keys []string, value string) string {
	if len(keys) > 1 {
		value = "{" + flow(keys[1:], value) + "}"
	}
	return quote(keys[0]) + ": " + value
}

var plainKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_][\w./-]*$`) })

// quote writes a key so that every YAML parser reads it as that string. Go's
// escapes are all YAML's too.
func quote(key string) string {
	switch strings.ToLower(key) {
	case "y", "n", "yes", "no", "on", "off", "true", "false", "null":
	default:
		if plainKey().MatchString(key) {
			return key
		}
	}
	return strconv.Quote(key)
}
