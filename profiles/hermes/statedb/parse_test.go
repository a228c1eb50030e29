package statedb

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func FuzzCanonicalJSON(f *testing.F) {
	f.Add(`{"b":[1.50,null,true],"a":"ol\u00e1 <b> \ud83d\ude00\u007f\n"}`)
	f.Add("not JSON \x00")
	f.Fuzz(func(t *testing.T, text string) {
		value := decodeJSON(strings.ToValidUTF8(text, "?"))
		var written strings.Builder
		encoder{&written}.value(value)
		out := written.String()
		if !json.Valid([]byte(out)) || strings.ContainsFunc(out, func(c rune) bool { return c < ' ' || c > '~' }) {
			t.Fatalf("%q is not JSON in printable ASCII", out)
		}
		if back := decodeJSON(out); !reflect.DeepEqual(back, value) {
			t.Fatalf("%#v came back as %#v", value, back)
		}
	})
}

func FuzzConfig(f *testing.F) {
	f.Add(`{"_usage_anchor":{"prompt_tokens":5,"completion_tokens":-1,"base_count":1e99},"max_tokens":"x"}`)
	f.Fuzz(func(t *testing.T, text string) {
		c := parseConfig(text)
		if min(c.maxTokens, c.anchor.count, c.anchor.usage.Completion) < 0 || !c.anchor.exists() && c.anchor != (storedAnchor{}) {
			t.Fatalf("%+v", c)
		}
	})
}

func FuzzRegistry(f *testing.F) {
	f.Add([]byte(`{"entries":[{"session_id":"s","pid":7,"process_start_time":1.5},{"session_id":"t","pid":-1},3]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		for id, owners := range parseRegistry(text) {
			for _, o := range owners {
				if id == "" || int32(o.pid) <= 0 {
					t.Fatalf("%q is owned by %+v", id, o)
				}
			}
		}
	})
}
