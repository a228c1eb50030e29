package yamldoc_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/profiles/yamldoc"
)

func parse(t *testing.T, file, text string) *yamldoc.Doc {
	t.Helper()
	doc, err := yamldoc.Parse(file, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestScalarsAreReadAsYAML11(t *testing.T) {
	for _, c := range []struct {
		text   string
		kind   yamldoc.Kind
		number float64
	}{
		{"200000", yamldoc.Int, 200000},
		{"200_000", yamldoc.Int, 200000},
		{"0200000", yamldoc.Int, 65536},
		{"0x10", yamldoc.Int, 16},
		{"-1:30", yamldoc.Int, -90},
		{`!!int "7"`, yamldoc.Int, 7},
		{"2e5", yamldoc.Float, 200000},
		{".5", yamldoc.Float, 0.5},
		{"0900000", yamldoc.String, 0},
		{"200,000", yamldoc.String, 0},
		{`"200000"`, yamldoc.String, 0},
		{"!!str 5", yamldoc.String, 0},
		{"2024-08-06", yamldoc.String, 0},
		{"off", yamldoc.Bool, 0},
		{"Y", yamldoc.Bool, 0},
		{"'no'", yamldoc.String, 0},
		{"~", yamldoc.Null, 0},
		{"", yamldoc.Null, 0},
		{"[1]", yamldoc.List, 0},
		{"{}", yamldoc.Map, 0},
	} {
		v := parse(t, "f", "key: "+c.text).Value().Get("key")
		if number, _ := v.Number(); v.Kind() != c.kind || number != c.number {
			t.Errorf("%s: kind %d, number %v; want %d, %v", c.text, v.Kind(), number, c.kind, c.number)
		}
	}
}

func TestLayersMergeLeafByLeafAndKeepOrigins(t *testing.T) {
	user := parse(t, "user", "base: &base\n  x: 1\n  y: 2\nm:\n  <<: *base\n  y: 3\n  gpt-4.1: a\n  3.10: b\n  gpt-4: {1: c}\n")
	admin := parse(t, "admin", "\nm:\n  x: 9\n")
	for range 2 { // loading must leave the documents as they were
		m := yamldoc.Load(user, admin).Get("m")
		for key, want := range map[string]string{"x": "9 admin:3", "y": "3 user:6", "gpt-4.1": "a user:7", "3.10": "b user:8"} {
			if got := fmt.Sprint(m.Get(key).Text(), " ", m.Get(key).Origin()); got != want {
				t.Errorf("%s is %q, want %q", key, got, want)
			}
		}
		if got := user.Value().Get("m", "x").Text(); got != "1" {
			t.Errorf("the user's own x became %q", got)
		}
	}
}

func TestChildrenKeepTheFilesOrder(t *testing.T) {
	var names string
	for _, child := range yamldoc.Load(parse(t, "f", "z: {a: 1}\nb: [2]\nm: 3\n")).Children() {
		names += child.Name()
	}
	if names != "zbm" {
		t.Errorf("got %s", names)
	}
}

func TestErrorsNameTheLineAndCauseButNoValue(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for _, c := range []struct {
		text  string
		line  int // -1 for any
		cause string
	}{
		{"model:\n\tdefault: SECRET\n", 2, "tab"},
		{"a:\n  b: 1\n  c: 2\n d: SECRET\ne: 5\n", 4, "indentation"},
		{"a: \"SECRET\nb: 2\nc: 3\n", 1, "quote is not closed"},
		{"a: 1\r\nb: SECRET: 2\r\nc: 3\r\n", 2, "mapping values"},
		{"a: 1\nkey: *SECRET\n", 2, "alias"},
		{"a:\n  b: 1\n  b: SECRET\n", 3, `"b" is already set on line 2`},
		{"a: 1\n---\nb: SECRET\n", 2, "second YAML document"},
		{"SECRET\n", 1, "top level"},
		{"a: {{SECRET}}\n", 1, "key must be plain"},
		{"a\x00:\x00 \x001\x00\n\x00", 1, "UTF-8"},
		{"a: 1\n# caf\xe9 SECRET\nb: 2\n", 2, "UTF-8"},
		{"a: &a\n  b: *a\n", 2, "nested"},
		{bomb, -1, "expands"},
		{strings.Repeat("#", yamldoc.MaxBytes+1), 0, "larger"},
	} {
		_, err := yamldoc.Parse("f", []byte(c.text))
		got, ok := errors.AsType[*yamldoc.Error](err)
		if !ok || c.line >= 0 && got.Line != c.line || !strings.Contains(got.Cause, c.cause) || strings.Contains(got.Cause, "SECRET") {
			t.Errorf("%.40q: got %v, want line %d: %s", c.text, err, c.line, c.cause)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a: &x {b: [1, 2e5, ~]}\nc:\n  <<: *x\n")
	f.Add("a: \"b\n\t- c")
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := yamldoc.Parse("f", []byte(text))
		if _, ours := errors.AsType[*yamldoc.Error](err); err != nil && !ours {
			t.Fatalf("a foreign error: %v", err)
		} else if err != nil {
			return
		}
		for _, v := range yamldoc.Load(doc).Children() {
			if v.Kind() == yamldoc.Missing || v.Kind() != yamldoc.Map && v.Origin().Line < 1 {
				t.Fatalf("%s has kind %d at %s", v.Key(), v.Kind(), v.Origin())
			}
		}
	})
}
