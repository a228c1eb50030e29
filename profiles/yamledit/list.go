package yamledit

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ctxd-project/ctxd/profiles/yamldoc"
)

// Include adds item to the list at path unless it is there, making the list if
// need be.
func Include(text string, path []string, item string) (string, error) {
	src, err := parse(text)
	if err != nil {
		return "", err
	}
	list := yamldoc.Load(src.doc).Get(path...)
	if slices.Contains(Items(list), item) {
		return text, nil
	}
	var edited string
	switch at, depth := src.find(path); {
	case !list.IsSet():
		edited = newList(text, path, quote(item))
	case depth < len(path) || at.value.Kind != yaml.SequenceNode:
	case len(at.value.Content) == 0:
		bracket := src.offset(at.value)
		bracket += strings.IndexByte(text[bracket:], '[') + 1
		edited = src.splice(span{bracket, bracket}, quote(item))
	case isFlow(at.value):
		first := src.offset(at.value.Content[0])
		edited = src.splice(span{first, first}, quote(item)+", ")
	default:
		last := at.value.Content[len(at.value.Content)-1]
		dash := text[src.lines[last.Line-1].start:src.offset(last)]
		edited = src.insertLines(src.lineAfter(last.Line-1), []string{dash + quote(item)})
	}
	return src.onlyItems(edited, path, append(Items(list), item))
}

// newList has Set make the keys, then puts a list in place of its number. It
// returns "" if that cannot be done.
func newList(text string, path []string, item string) string {
	text, _, err := Set(text, path, 0)
	if err != nil {
		return ""
	}
	src, _ := parse(text) // Set has parsed it
	at, _ := src.find(path)
	number, _ := src.valueSpan(at)
	if isFlow(at.parent) {
		return src.splice(number, " ["+item+"]")
	}
	line := strings.Repeat(" ", at.key.Column-1+src.indentStep()) + "- " + item
	text = src.insertLines(src.lineAfter(at.key.Line-1), []string{line})
	return text[:number.start] + text[number.end:]
}

// Exclude undoes [Include]. A block list that is left empty goes, along with
// the keys that held nothing else.
func Exclude(text string, path []string, item string) (string, error) {
	src, err := parse(text)
	if err != nil {
		return "", err
	}
	items := Items(yamldoc.Load(src.doc).Get(path...))
	i := slices.Index(items, item)
	if i < 0 {
		return text, nil
	}
	at, depth := src.find(path)
	if depth < len(path) || at.value.Kind != yaml.SequenceNode {
		return "", ErrUnsafe
	}
	node := at.value.Content[i]
	start := src.offset(node)
	end, _ := src.tokenEnd(node, start)
	var edited string
	switch line := node.Line - 1; {
	case isFlow(at.value) && i+1 < len(items):
		edited = src.splice(span{start, src.offset(at.value.Content[i+1])}, "")
	case isFlow(at.value) && i > 0:
		edited = src.splice(span{strings.LastIndexByte(text[:start], ','), end}, "")
	case isFlow(at.value):
		edited = src.splice(span{start, end}, "")
	case line == len(src.lines)-1:
		edited = text[:src.lines[line-1].end]
	default:
		edited = src.splice(span{src.lines[line].start, src.lineAfter(line)}, "")
	}
	if len(items) == 1 && !isFlow(at.value) {
		if edited, err = Unset(edited, path, 0, nil); err != nil {
			return "", ErrUnsafe
		}
	}
	return src.onlyItems(edited, path, slices.Delete(items, i, i+1))
}

// Items returns the texts in a list, and nothing for any other value.
func Items(list yamldoc.Value) (items []string) {
	if list.Kind() == yamldoc.List {
		for _, item := range list.Children() {
			items = append(items, item.Text())
		}
	}
	return items
}

// onlyItems returns edited if all that differs from s is that the list at path
// holds want, in any order.
func (s *source) onlyItems(edited string, path, want []string) (string, error) {
	after, same := s.sameExcept(edited, path)
	if !same || !slices.Equal(slices.Sorted(slices.Values(Items(after))), slices.Sorted(slices.Values(want))) {
		return "", ErrUnsafe
	}
	return edited, nil
}
