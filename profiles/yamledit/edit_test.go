package yamledit_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/ctxd-project/ctxd/profiles/yamledit"
)

var layouts = []struct{ name, before, path, after string }{
	{"empty file", "", "a b", "a:\n  b: 7\n"},
	{"only a comment", "# hi", "a", "# hi\na: 7"},
	{"document start", "---\n", "a", "---\na: 7\n"},
	{"document end", "x: 1\n...\n", "a", "a: 7\nx: 1\n...\n"},
	{"no final newline", "x: 1", "a b", "x: 1\na:\n  b: 7"},
	{"CRLF", "a:\r\n  x: 1\r\n\r\ny: 2\r\n", "a b", "a:\r\n  x: 1\r\n  b: 7\r\n\r\ny: 2\r\n"},
	{"wide indent", "x:\n    y: 1\n", "a b", "x:\n    y: 1\na:\n    b: 7\n"},
	{"before the next heading's comment", "a:\n  x:\n  - 1\n\n# y\ny: 2\n", "a b", "a:\n  x:\n  - 1\n  b: 7\n\n# y\ny: 2\n"},
	{"block text", "a:\n  x: |\n    t\n    # t\ny: 2\n", "a b", "a:\n  b: 7\n  x: |\n    t\n    # t\ny: 2\n"},
	{"value with a comment", "é: {ü: 1, a:   \"256K\"}  # c\n", "é a", "é: {ü: 1, a:   7}  # c\n"},
	{"value on the next line", "a:\n  200,000\n", "a", "a:\n  7\n"},
	{"no value", "a: # c\nx: 1\n", "a", "a: 7 # c\nx: 1\n"},
	{"alias as the value", "x: &n 1\na: *n\n", "a", "x: &n 1\na: 7\n"},
	{"unused anchor and a tag", "a: &n !!str 1\n", "a", "a: &n 7\n"},
	{"bare heading", "a:\nx: 1\n", "a b c", "a:\n  b:\n    c: 7\nx: 1\n"},
	{"placeholder", "a: {}  # c\nx: 1\n", "a b", "a:  # c\n  b: 7\nx: 1\n"},
	{"null at the very end", "a: null", "a b", "a:\n  b: 7"},
	{"flow", "a: { x: 1 }\n", "a b c", "a: { b: {c: 7}, x: 1 }\n"},
	{"JSON", `{"a":{},"x":1}`, "a b", `{"a": {b: 7},"x":1}`},
	{"empty JSON", "{}\n", "a b", "{a: {b: 7}}\n"},
	{"list item", "a:\n- x: 1\n- x: 2\n", "a 0 b", "a:\n- x: 1\n  b: 7\n- x: 2\n"},
	{"over a merge", "x: &x {b: 1}\na:\n  <<: *x\n", "a b", "x: &x {b: 1}\na:\n  <<: *x\n  b: 7\n"},
	{"keys that need quotes", "", "no m:0 3.10", "\"no\":\n  \"m:0\":\n    \"3.10\": 7\n"},
}

func TestSetThenUnset(t *testing.T) {
	for _, c := range layouts {
		path := strings.Fields(c.path)
		after, replaced, err := yamledit.Set(c.before, path, 7)
		if err != nil || after != c.after {
			t.Errorf("%s: got %q (%v), want %q", c.name, after, err, c.after)
			continue
		}
		if back, err := yamledit.Unset(after, path, 0, earlier(replaced)); err != nil || back != c.before {
			t.Errorf("%s: undone to %q (%v), want %q", c.name, back, err, c.before)
		}
	}
}

func earlier(r *yamledit.Replaced) []yamledit.Replaced {
	if r == nil {
		return nil
	}
	return []yamledit.Replaced{*r}
}

func TestSetRefusesToChangeAnythingElse(t *testing.T) {
	for _, before := range []string{
		"a: {b: {c: &n 1}}\nx: *n\n",       // the value is shared
		"a: &a {b: {}}\nx: *a\n",           // its parent is
		"x: &x {b: {}}\na: *x\n",           // it is written elsewhere
		"x: &x {b: {d: 1}}\na: {<<: *x}\n", // a new b would hide the merged one
		"a: text\n",
		"a: [b]\n",
	} {
		if after, _, err := yamledit.Set(before, []string{"a", "b", "c"}, 7); !errors.Is(err, yamledit.ErrUnsafe) {
			t.Errorf("%q became %q (%v)", before, after, err)
		}
	}
}

func TestUnsetOfHandWrittenValues(t *testing.T) {
	for before, want := range map[string]string{
		"a:\n  # why\n  b: 1 # so\nx: 1\n": "  # why\nx: 1\n",
		"a: # mine\n  b: 1\n":              "a: # mine\n",
		"a: {x: 1, b: 2}\n":                "a: {x: 1}\n",
		"a:\n  x: 1\n  b: 2":               "a:\n  x: 1",
	} {
		if got, err := yamledit.Unset(before, []string{"a", "b"}, 0, nil); err != nil || got != want {
			t.Errorf("%q became %q (%v), want %q", before, got, err, want)
		}
	}
}

func TestSnippetNamesAListsEntry(t *testing.T) {
	if got, want := yamledit.Snippet([]string{"a", "1", "b", "m:0"}, 7), "# in entry 2 of a\nb:\n  \"m:0\": 7"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDecodeKeepsTheEncoding(t *testing.T) {
	for file, want := range map[string]string{
		"a": "b", "\xef\xbb\xbfa": "\xef\xbb\xbfb", "\xff\xfea\x00": "\xff\xfeb\x00", "\xfe\xff\x00a": "\xfe\xff\x00b",
		"": "b", "\xef\xbb\xbf": "\xef\xbb\xbfb", "\xff\xfe": "\xff\xfeb\x00",
	} {
		text, encode, err := yamledit.Decode([]byte(file))
		if err != nil || strings.Trim(text, "a") != "" || string(encode("b")) != want {
			t.Errorf("%q: text %q (%v)", file, text, err)
		}
	}
	if _, _, err := yamledit.Decode([]byte("caf\xe9")); err == nil {
		t.Error("Latin-1 was taken for Unicode")
	}
}

// FuzzSet checks the edit against the YAML library's own reading of the two
// texts, which shares no code with the editor's check.
func FuzzSet(f *testing.F) {
	for _, c := range layouts {
		f.Add(c.before)
	}
	path := []string{"a", "b"}
	read := func(text string) (pinned any, rest map[string]any, ok bool) {
		if yaml.Unmarshal([]byte(text), &rest) != nil || strings.Contains(strings.ToLower(text), ".nan") {
			return nil, nil, false
		}
		a, ok := rest["a"].(map[string]any)
		if !ok && rest["a"] != nil {
			return nil, nil, false
		}
		pinned = a["b"]
		if delete(a, "b"); len(a) == 0 {
			delete(rest, "a")
		}
		if len(rest) == 0 {
			rest = nil
		}
		return pinned, rest, true
	}
	f.Fuzz(func(t *testing.T, before string) {
		after, replaced, err := yamledit.Set(before, path, 7)
		_, want, readable := read(before)
		if err != nil || !readable {
			return
		}
		if pinned, got, _ := read(after); pinned != 7 || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q became %q", before, after)
		}
		if back, err := yamledit.Unset(after, path, 0, earlier(replaced)); err != nil || back != before {
			t.Fatalf("%q became %q, and was undone to %q (%v)", before, after, back, err)
		}
	})
}
