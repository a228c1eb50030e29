// Package yamledit changes one value in a YAML file and leaves every other
// byte alone. No library writes a file back as it found it, so an edit is a
// splice at a node's position. The splices are guesses about layout; what makes
// them safe is that the result is parsed again, and refused unless the one
// value is all that changed. The package is pure.
package yamledit

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ctxd-project/ctxd/profiles/yamldoc"
)

// ErrUnsafe means that no edit was found that changes only the one value.
var ErrUnsafe = errors.New("it cannot be changed there without changing something else")

// Replaced is the text that [Set] overwrote: an earlier value, or a
// placeholder such as ` {}` where it has added keys.
type Replaced struct {
	Path []string `json:"path"`
	Text string   `json:"text"` // all that followed the key's colon, up to any comment
}

// Set makes path hold number, adding any missing keys. The Replaced is nil
// when text was only added. A step through a list is the item's index.
func Set(text string, path []string, number int) (string, *Replaced, error) {
	src, err := parse(text)
	if err != nil {
		return "", nil, err
	}
	value := strconv.Itoa(number)
	var (
		edits    []string
		replaced *Replaced
	)
	switch at, depth := src.find(path); {
	case depth == len(path) || depth > 0 && isEmpty(at.value):
		old, ok := src.valueSpan(at)
		if !ok {
			return "", nil, ErrUnsafe
		}
		replaced = &Replaced{slices.Clone(path[:depth]), text[old.start:old.end]}
		edits = []string{src.overwrite(at, old, path[depth:], value)}
	case at.value == nil:
		edits = []string{src.insertLines(len(text), src.block(0, path, value))}
	case at.value.Kind == yaml.MappingNode:
		edits = src.additions(at.value, path[depth:], value)
	}
	for _, edited := range edits {
		if after, ok := src.sameExcept(edited, path); ok && after.Kind() == yamldoc.Int && after.Text() == value {
			return edited, replaced, nil
		}
	}
	return "", nil, ErrUnsafe
}

// Unset undoes [Set]. Working up from the end of path, it puts back the first
// of the earlier texts that it meets, and until then removes each key that is
// left empty. It keeps the first keep keys of path in any case.
func Unset(text string, path []string, keep int, earlier []Replaced) (string, error) {
	original, err := parse(text)
	if err != nil {
		return "", err
	}
	src := original
	for depth := len(path); depth > keep; depth-- {
		at, found := src.find(path[:depth])
		if found < depth {
			return "", ErrUnsafe
		}
		if depth < len(path) && (at.key == nil || !isEmpty(at.value)) {
			break
		}
		old, ok := src.valueSpan(at)
		if !ok {
			return "", ErrUnsafe
		}
		if i := slices.IndexFunc(earlier, func(r Replaced) bool { return slices.Equal(r.Path, path[:depth]) }); i >= 0 {
			text = src.splice(old, earlier[i].Text)
			break
		}
		if depth < len(path) && src.commented(at, old) {
			break
		}
		text = src.remove(at, old)
		if src, err = parse(text); err != nil {
			return "", ErrUnsafe
		}
	}
	if _, ok := original.sameExcept(text, path); !ok {
		return "", ErrUnsafe
	}
	return text, nil
}

// Snippet returns the lines that set path, for a person to add.
func Snippet(path []string, number int) string {
	for i, step := range path {
		if index, err := strconv.Atoi(step); err == nil && i+1 < len(path) {
			return fmt.Sprintf("# in entry %d of %s\n%s", index+1, strings.Join(path[:i], "."), Snippet(path[i+1:], number))
		}
	}
	return strings.Join(new(source).block(0, path, strconv.Itoa(number)), "\n")
}

// sameExcept reports whether edited means what s does everywhere but at path,
// and returns what it holds there.
func (s *source) sameExcept(edited string, path []string) (yamldoc.Value, bool) {
	doc, err := yamldoc.Parse("", []byte(edited))
	if err != nil {
		return yamldoc.Value{}, false
	}
	after := doc.Value()
	return after.Get(path...), slices.Equal(meaning(nil, s.doc.Value(), path), meaning(nil, after, path))
}

// meaning appends a sorted line for each value under v. It leaves out what is
// at except, and the keys that lead there, which come and go with it.
func meaning(lines []string, v yamldoc.Value, except []string) []string {
	leadsThere := len(v.Path) <= len(except) && slices.Equal(v.Path, except[:len(v.Path)])
	if leadsThere && len(v.Path) == len(except) {
		return lines
	}
	if !leadsThere || v.Text() != "" {
		lines = append(lines, fmt.Sprintf("%q %d %q", v.Path, v.Kind(), v.Text()))
	}
	for _, child := range v.Children() {
		lines = meaning(lines, child, except)
	}
	if len(v.Path) == 0 {
		slices.Sort(lines)
	}
	return lines
}

// isEmpty reports whether n is a placeholder: nothing, null or {}.
func isEmpty(n *yaml.Node) bool {
	return yamldoc.IsNull(n) || n.Kind == yaml.MappingNode && len(n.Content) == 0
}
