package yamldoc

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/ctxd-project/ctxd/resolver"
)

// Aliases let a few lines stand for an enormous tree, so these bound the tree
// after expansion.
const (
	maxValues        = 100_000
	maxDepth         = 64
	maxExpandedBytes = 16 << 20 // of values and their key paths, which koanf spells out
)

// leaf is anything but a mapping, as koanf stores it. Its fields are exported
// because koanf copies by reflection.
type leaf struct {
	Kind   Kind
	Text   string
	Items  []any
	Origin resolver.Origin
	Rank   int // position in the document, which Go's maps forget
}

// place says how deep in the tree a value is.
type place struct{ depth, pathBytes int }

func (p place) under(key string) place { return place{p.depth + 1, p.pathBytes + len(key) + 1} }

// builder turns nodes into nested maps of leaves, expanding aliases and merges.
type builder struct {
	file          string
	values, bytes int
}

func (b *builder) value(n *yaml.Node, at place) (any, error) {
	origin := resolver.Origin{File: b.file, Line: n.Line}
	n = unalias(n)
	b.values++
	b.bytes += at.pathBytes + len(n.Value)
	switch {
	case at.depth > maxDepth:
		return nil, &Error{origin.Line, fmt.Sprintf("values are nested more than %d deep", maxDepth)}
	case b.values > maxValues || b.bytes > maxExpandedBytes:
		return nil, &Error{origin.Line, fmt.Sprintf(
			"the file expands to more than %d values or %d MiB", maxValues, maxExpandedBytes>>20)}
	case n.Kind == yaml.MappingNode:
		return b.mapping(n, at)
	case n.Kind == yaml.ScalarNode:
		return leaf{Kind: kindOf(n), Text: n.Value, Origin: origin, Rank: b.values}, nil
	}
	list := leaf{Kind: List, Origin: origin, Rank: b.values}
	for _, child := range n.Content {
		item, err := b.value(child, at.under(""))
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, item)
	}
	return list, nil
}

func (b *builder) mapping(n *yaml.Node, at place) (map[string]any, error) {
	fields := make(map[string]any, len(n.Content)/2)
	lines := make(map[string]int, len(n.Content)/2)
	for i := 0; i < len(n.Content); i += 2 {
		key, line := unalias(n.Content[i]), n.Content[i].Line
		if key.Kind != yaml.ScalarNode {
			return nil, &Error{line, "a key must be plain text; quote a value that starts with { or ["}
		}
		value, err := b.value(n.Content[i+1], at.under(key.Value))
		if err != nil {
			return nil, err
		}
		if key.Tag == "!!merge" {
			if !merge(fields, value) {
				return nil, &Error{line, "<< takes a mapping or a list of mappings"}
			}
			continue
		}
		if first, seen := lines[key.Value]; seen {
			return nil, &Error{line, fmt.Sprintf("the key %.60q is already set on line %d", key.Value, first)}
		}
		fields[key.Value], lines[key.Value] = value, line
	}
	return fields, nil
}

// merge applies `<<: from`, which gives only the keys that are still unset.
func merge(into map[string]any, from any) bool {
	sources := []any{from}
	if list, ok := from.(leaf); ok && list.Kind == List {
		sources = list.Items
	}
	for _, source := range sources {
		fields, ok := source.(map[string]any)
		if !ok {
			return false
		}
		for key, value := range fields {
			if _, set := into[key]; !set {
				into[key] = value
			}
		}
	}
	return true
}

func unalias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}
