package packaging

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// jsonObject is the text of a JSON object, and where its members stand in it.
// Its edits splice the text, so every other byte stays.
type jsonObject struct {
	text    string
	open    int // just past the opening brace
	members []jsonMember
}

type jsonMember struct {
	name              string
	start, value, end int // offsets of its name, of its value, and past its value
}

func parseJSONObject(text string) (jsonObject, error) {
	body := strings.TrimLeft(strings.TrimPrefix(text, "\ufeff"), " \t\r\n")
	base := len(text) - len(body)
	if strings.ContainsRune(text, 0) {
		return jsonObject{}, errNotUTF8
	}
	// The parser's message may quote the file, which can hold keys.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(body), new(json.RawMessage))); ok {
		line := 1 + strings.Count(text[:base+max(int(syntax.Offset)-1, 0)], "\n")
		return jsonObject{}, fmt.Errorf("line %d: not valid JSON, so it was left alone", line)
	}
	if body[0] != '{' {
		return jsonObject{}, errors.New("not a JSON object, so it was left alone")
	}
	object := jsonObject{text: text, open: base + 1}
	for name, value := range gjson.Parse(body).ForEach {
		at := base + value.Index
		object.members = append(object.members, jsonMember{name.Str, base + name.Index, at, at + len(value.Raw)})
	}
	return object, nil
}

// find returns the index of a member, or -1. Of duplicates, the last counts.
func (o jsonObject) find(name string) int {
	for i, member := range slices.Backward(o.members) {
		if member.name == name {
			return i
		}
	}
	return -1
}

// get returns a member's value as written, or "".
func (o jsonObject) get(name string) string {
	i := o.find(name)
	if i < 0 {
		return ""
	}
	return o.text[o.members[i].value:o.members[i].end]
}

// with returns the text with a member set. A new one goes last, indented like
// the one before it.
func (o jsonObject) with(name, value string) string {
	if i := o.find(name); i >= 0 {
		return o.text[:o.members[i].value] + value + o.text[o.members[i].end:]
	}
	member := jsonString(name) + ": " + value
	if len(o.members) == 0 {
		return o.text[:o.open] + member + o.text[o.open:]
	}
	last := o.members[len(o.members)-1]
	indent := o.text[len(strings.TrimRight(o.text[:last.start], " \t\r\n")):last.start]
	return o.text[:last.end] + "," + indent + member + o.text[last.end:]
}

// without returns the text with a member removed. It undoes with.
func (o jsonObject) without(name string) string {
	switch i := o.find(name); {
	case i < 0:
		return o.text
	case i > 0:
		return o.text[:o.members[i-1].end] + o.text[o.members[i].end:]
	case len(o.members) > 1:
		return o.text[:o.members[0].start] + o.text[o.members[1].start:]
	}
	return o.text[:o.open] + o.text[o.members[0].end:]
}

func jsonString(s string) string { return string(gjson.AppendJSONString(nil, s)) }
