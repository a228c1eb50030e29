// Package yamldoc reads YAML as Hermes does (version 1.1, one document, no
// duplicate keys) and remembers the file and line of every value.
package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/knadh/koanf/v2"
	"go.yaml.in/yaml/v3"
)

// MaxBytes is the largest file that is parsed. Hermes's fully commented sample
// is a small fraction of it.
const MaxBytes = 2 << 20

// Doc is one well-formed file. It is immutable.
type Doc struct {
	file string
	// Root is the top-level mapping, or nil in a file that holds no value.
	Root *yaml.Node
}

// Parse checks UTF-8 text, whose values will name file as their origin. Its
// errors are of type *Error and never quote a value.
func Parse(file string, text []byte) (*Doc, error) {
	if len(text) > MaxBytes {
		return nil, &Error{Cause: fmt.Sprintf("the file is larger than %d MiB", MaxBytes>>20)}
	}
	root, err := decode(text)
	if err != nil {
		return nil, explain(text, err)
	}
	doc := &Doc{file: file}
	switch {
	case root == nil || IsNull(root):
	case root.Kind == yaml.MappingNode:
		doc.Root = root
	default:
		return nil, &Error{root.Line, "expected `key: value` lines at the top level"}
	}
	if _, err := doc.Read(); err != nil {
		return nil, err
	}
	return doc, nil
}

// decode returns the top node of text's only document, nil if there is none.
func decode(text []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var first, second yaml.Node
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	switch err := decoder.Decode(&second); {
	case err == nil:
		return nil, &Error{second.Line, "a second YAML document starts here, and only one is allowed"}
	case !errors.Is(err, io.EOF):
		return nil, err
	}
	return first.Content[0], nil
}

// Read implements koanf.Provider. Each call builds a new tree, because koanf
// merges later layers into the maps that it is given. A nil Doc is empty.
func (d *Doc) Read() (map[string]any, error) {
	if d == nil || d.Root == nil {
		return map[string]any{}, nil
	}
	return (&builder{file: d.file}).mapping(d.Root, place{})
}

// ReadBytes implements koanf.Provider, for which a Doc is already parsed.
func (d *Doc) ReadBytes() ([]byte, error) { return nil, errors.ErrUnsupported }

// Value returns the top-level mapping of this document alone.
func (d *Doc) Value() Value {
	tree, _ := d.Read() // Parse has already read it without error
	return Of(tree)
}

// Load lays each document over the ones before it, leaf by leaf, and returns
// the top-level mapping.
func Load(docs ...koanf.Provider) Value {
	// Model IDs hold dots, colons and slashes, so none of those can join a path.
	layers := koanf.New("\x00")
	for _, doc := range docs {
		_ = layers.Load(doc, nil) // Parse has already read it without error
	}
	return Of(layers.Raw())
}
