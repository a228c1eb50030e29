package yamldoc

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ctxd-project/ctxd/resolver"
)

// Value is a place in a loaded tree and what stands there. The zero Value is
// missing, as is everything under it, so look-ups chain without checks.
type Value struct {
	node any // map[string]any, leaf, or nil
	// Path leads here from the top. A list item's step is its index.
	Path []string
}

// Of returns the Value of any part of what [Doc.Read] built.
func Of(node any) Value { return Value{node: node} }

// Kind returns the value's type.
func (v Value) Kind() Kind {
	if _, ok := v.node.(map[string]any); ok {
		return Map
	}
	return v.leaf().Kind
}

// IsSet reports whether the value is present and not null.
func (v Value) IsSet() bool { return v.Kind() > Null }

// Get follows mapping keys and list indexes.
func (v Value) Get(path ...string) Value {
	node := v.node
	for _, step := range path {
		parent := Of(node)
		node = parent.fields()[step]
		if items := parent.leaf().Items; items != nil {
			if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(items) {
				node = items[i]
			}
		}
	}
	return Value{node, slices.Concat(v.Path, path)}
}

// First returns the first of the keys whose value is set and not blank, or a
// missing value.
func (v Value) First(keys ...string) Value {
	for _, key := range keys {
		if child := v.Get(key); child.Kind() >= List || strings.TrimSpace(child.Text()) != "" {
			return child
		}
	}
	return Value{}
}

// Children returns a list's items or a mapping's values, in the file's order.
func (v Value) Children() []Value {
	var children []Value
	for i := range v.leaf().Items {
		children = append(children, v.Get(strconv.Itoa(i)))
	}
	ranks := make(map[string]int, len(v.fields()))
	for key, node := range v.fields() {
		ranks[key] = firstLeaf(node).Rank
	}
	for _, key := range slices.SortedFunc(maps.Keys(ranks), func(a, b string) int {
		return cmp.Or(cmp.Compare(ranks[a], ranks[b]), cmp.Compare(a, b))
	}) {
		children = append(children, v.Get(key))
	}
	return children
}

// Name returns the key that the value stands under.
func (v Value) Name() string {
	if len(v.Path) == 0 {
		return ""
	}
	return v.Path[len(v.Path)-1]
}

// Key returns the dotted path, for people.
func (v Value) Key() string { return strings.Join(v.Path, ".") }

// Origin returns where the value is written: for a mapping, its first leaf.
func (v Value) Origin() resolver.Origin { return firstLeaf(v.node).Origin }

// Text returns a scalar as written, without its quotes, and "" for all else.
func (v Value) Text() string {
	if !v.IsSet() {
		return ""
	}
	return v.leaf().Text
}

// Bool returns a value of kind Bool.
func (v Value) Bool() (value, ok bool) {
	if v.Kind() != Bool {
		return false, false
	}
	return parseBool(v.Text())
}

// Number returns a value of kind Int or Float.
func (v Value) Number() (number float64, ok bool) {
	if kind := v.Kind(); kind == Int || kind == Float {
		return parseNumber(kind, v.Text()), true
	}
	return 0, false
}

func (v Value) leaf() leaf {
	l, _ := v.node.(leaf)
	return l
}

func (v Value) fields() map[string]any {
	fields, _ := v.node.(map[string]any)
	return fields
}

func firstLeaf(node any) leaf {
	if l, ok := node.(leaf); ok {
		return l
	}
	first := leaf{Rank: math.MaxInt}
	for _, child := range Of(node).fields() {
		if l := firstLeaf(child); l.Rank < first.Rank {
			first = l
		}
	}
	return first
}
