package yamledit

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/ctxd-project/ctxd/profiles/yamldoc"
)

// source is a parsed text that can say where its nodes are.
type source struct {
	text  string
	doc   *yamldoc.Doc
	lines []span // without their breaks
}

// span is a range of bytes.
type span struct{ start, end int }

// entry is a value and what it stands under. The top mapping and a list's items
// have no key.
type entry struct{ parent, key, value *yaml.Node }

var (
	// YAML 1.1 ends a line, and the parser counts one, at any of these.
	lineBreak = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`) })
	// The space and anchor before a value stay when the value is overwritten.
	valueLead = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*(&[\w-]+\s+)?`) })
	// A tag, then one of the tokens whose end can be told without the parser.
	delimited = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(!\S*\s+)?("(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|\*[\w-]+|\{\s*\}|\[[^\]]*\])?`)
	})
)

func parse(text string) (*source, error) {
	doc, err := yamldoc.Parse("", []byte(text))
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(text, "\uFEFF") || !utf8.ValidString(text) {
		return nil, ErrUnsafe // the parser's positions would be those of another text
	}
	src := &source{text: text, doc: doc}
	start := 0
	for _, lineEnd := range lineBreak().FindAllStringIndex(text, -1) {
		src.lines = append(src.lines, span{start, lineEnd[0]})
		start = lineEnd[1]
	}
	src.lines = append(src.lines, span{start, len(text)})
	return src, nil
}

// find follows as much of path as is written out, and says how much that is.
// It goes through neither aliases nor merges, whose text is shared.
func (s *source) find(path []string) (at entry, depth int) {
	at.value = s.doc.Root
	for ; depth < len(path) && at.value != nil; depth++ {
		next, ok := child(at.value, path[depth])
		if !ok {
			break
		}
		at = next
	}
	return at, depth
}

func child(n *yaml.Node, step string) (entry, bool) {
	for i, item := range n.Content {
		switch {
		case n.Kind == yaml.SequenceNode && strconv.Itoa(i) == step:
			return entry{parent: n, value: item}, true
		case n.Kind == yaml.MappingNode && i%2 == 0 && item.Kind == yaml.ScalarNode && item.Value == step:
			return entry{n, item, n.Content[i+1]}, true
		}
	}
	return entry{}, false
}

// offset returns where n starts. The parser's columns count characters.
func (s *source) offset(n *yaml.Node) int {
	at := s.lines[n.Line-1].start
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(s.text[at:])
		at += size
	}
	return at
}

// lineAt returns the index of the line that holds offset.
func (s *source) lineAt(offset int) int {
	line := 0
	for line+1 < len(s.lines) && s.lines[line+1].start <= offset {
		line++
	}
	return line
}

// lineAfter returns where the line after the one at index starts.
func (s *source) lineAfter(index int) int {
	if index+1 < len(s.lines) {
		return s.lines[index+1].start
	}
	return len(s.text)
}

// tokenEnd returns where n ends, searching from an offset just before it. It
// fails for a value that runs over several lines or holds others.
func (s *source) tokenEnd(n *yaml.Node, from int) (int, bool) {
	from += len(valueLead().FindString(s.text[from:]))
	match := delimited().FindStringSubmatch(s.text[from:])
	from += len(match[0])
	if match[2] != "" {
		return from, true
	}
	return from + len(n.Value), n.Kind == yaml.ScalarNode && strings.HasPrefix(s.text[from:], n.Value)
}

// valueSpan returns the text from just after an entry's colon to the end of
// its value.
func (s *source) valueSpan(at entry) (span, bool) {
	if at.key == nil {
		return span{}, false
	}
	keyEnd, ok := s.tokenEnd(at.key, s.offset(at.key))
	if !ok {
		return span{}, false
	}
	rest, ok := strings.CutPrefix(strings.TrimLeft(s.text[keyEnd:], " \t"), ":")
	if !ok {
		return span{}, false
	}
	start := len(s.text) - len(rest)
	if at.value.Kind == yaml.ScalarNode && at.value.Value == "" && at.value.Style == 0 {
		return span{start, start}, true
	}
	end, ok := s.tokenEnd(at.value, start)
	return span{start, end}, ok
}

// commented reports whether a comment follows an entry of a block.
func (s *source) commented(at entry, value span) bool {
	return !isFlow(at.parent) && strings.Contains(s.text[value.end:s.lines[s.lineAt(value.end)].end], "#")
}

func isFlow(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }
