package anchor

import (
	"context"
	"fmt"
	"strings"
	"testing"
)

const sentence = "The quick brown fox jumps over the lazy dog." // ten tokens

func TestEveryFormatIsReadForItsTextAndRole(t *testing.T) {
	for _, c := range []struct {
		raw  string
		role Role
		part bool
	}{
		{`{"role":"user","content":TEXT}`, User, false},
		{`{"role":"developer","content":TEXT}`, System, false},
		{`{"role":"tool","tool_call_id":"call_8f3a","content":TEXT}`, Tool, false},
		{`{"role":"assistant","content":null,"tool_calls":[{"id":"c","type":"function","function":{"arguments":TEXT}}]}`, Assistant, false},
		{`{"id":"msg_1","type":"message","role":"assistant","model":"m","content":[{"type":"text","text":TEXT}],"stop_reason":null}`, Assistant, false},
		{`{"role":"user","content":[{"type":"tool_result","tool_use_id":"t","content":TEXT}]}`, Tool, false},
		{`{"role":"user","content":[{"type":"document","source":{"type":"text","media_type":"text/plain","data":TEXT}}]}`, User, false},
		{`{"type":"message","role":"assistant","status":"completed","content":[{"type":"output_text","text":TEXT,"annotations":[]}]}`, Assistant, true},
		{`{"type":"custom_tool_call","call_id":"c","input":TEXT}`, Assistant, true},
		{`{"type":"function_call_output","call_id":"c","output":TEXT}`, Tool, false},
		{`{"role":"model","parts":[{"text":TEXT}]}`, Assistant, false},
		{`{"role":"user","content":[{"toolResult":{"toolUseId":"t","content":[{"text":TEXT}]}},{"cachePoint":{"type":"default"}}]}`, Tool, false},
		{`TEXT`, System, false},
		{`[{"type":"text","text":TEXT}]`, System, false},
	} {
		raw := strings.Replace(c.raw, "TEXT", quoted(sentence), 1)
		got := measure(raw)
		equal(t, c.raw, got, Message{Role: c.role, Part: c.part, Text: 10 + framingTokens, Bytes: int64(len(raw)), Hash: got.Hash})
	}
}

func TestToolJSONCountsWithItsKeys(t *testing.T) {
	const args = `{"type":"file","data":[1,2,3],"id":true}`
	want := Meter{}.Text(Assistant, args).Text
	for _, raw := range []string{
		`{"role":"assistant","content":[{"type":"tool_use","input": {"type": "file", "data": [1, 2, 3], "id": true}}]}`,
		`{"role":"model","parts":[{"functionCall":{"args":` + args + `}}]}`,
		`[{"input_schema":` + args + `}]`,
	} {
		equal(t, raw, measure(raw).Text, want)
	}
}

func TestEncodedDataIsNotText(t *testing.T) {
	blob := quoted(picture(t, 8, 8, 4000))
	for _, raw := range []string{
		`{"type":"reasoning","summary":[],"encrypted_content":BLOB}`,
		`{"role":"assistant","content":[{"type":"thinking","thinking":"","signature":BLOB},{"type":"redacted_thinking","data":BLOB}]}`,
		`{"role":"assistant","content":[{"reasoningContent":{"redactedContent":BLOB}}]}`,
		`{"role":"model","parts":[{"thoughtSignature":BLOB}]}`,
		`{"role":"assistant","a_field_of_the_future":BLOB}`,
	} {
		got := measure(strings.ReplaceAll(raw, "BLOB", blob))
		equal(t, raw, got.Text+got.Fixed, framingTokens)
	}
	if got := measure(`{"role":"tool","content":` + blob + `}`); got.Text < 100 {
		t.Errorf("base64 sent as text costs %d tokens, but a provider would read it all", got.Text)
	}
}

func TestImagesArePricedByDimensions(t *testing.T) {
	image := picture(t, 1000, 1000, 40_000)
	for _, f := range imageFormats {
		raw := withImage(f.message, image)
		got := measure(raw)
		equal(t, f.name, []int{got.Fixed, got.Images, int(got.ImageBytes)}, []int{1296, 1, len(raw) - len(f.dropped)})
		if got.Text > 2*framingTokens {
			t.Errorf("%s: %d tokens of text", f.name, got.Text)
		}
	}
}

func TestOtherAttachmentsHaveTheirStatedPrices(t *testing.T) {
	data := strings.Repeat("QUJD", 40_000) // 120,000 bytes
	for block, want := range map[string]int{
		`{"type":"image_url","image_url":{"url":"https://example.com/` + data[:400] + `.png"}}`:      1369,
		`{"type":"input_image","file_id":"file-1"}`:                                                  1369,
		`{"type":"document","source":{"type":"url","url":"https://example.com/a.pdf"}}`:              2000,
		`{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"BIG"}}`: 6000,
		`{"type":"file","file":{"file_data":"data:application/pdf;base64,BIG"}}`:                     6000,
		`{"document":{"format":"csv","source":{"bytes":"BIG"}}}`:                                     30_000,
		`{"type":"input_audio","input_audio":{"data":"BIG"}}`:                                        240,
	} {
		got := measure(`{"role":"user","content":[` + strings.Replace(block, "BIG", data, 1) + `]}`)
		equal(t, block, []int{got.Text, got.Fixed, got.Images}, []int{framingTokens, want, 0})
	}
}

func TestHashFollowsMeaningNotSpelling(t *testing.T) {
	groups := [][]string{{
		`{"role":"user","content":"héllo"}`,
		"{ \"content\": \"h\\u00e9llo\",\n\"role\": \"user\", \"name\": null }",
		`{"role":"user","content":[{"text":"héllo","type":"text","cache_control":{"type":"ephemeral"}}]}`,
		`{"role":"user","content":[{"text":"héllo"},{"cachePoint":{"type":"default"}}]}`,
	}, {
		`{"role":"assistant","content":"héllo"}`,
		`{"role":"assistant","content":"héllo","refusal":null,"annotations":[],"reasoning_content":"hmm"}`,
		`{"role":"assistant","content":[{"type":"thinking","thinking":"hmm"},{"type":"text","text":"héllo"}]}`,
	}, {
		`{"role":"assistant","content":[{"type":"tool_use","input":{"a":1,"b":[2,3]}}]}`,
		`{"role":"assistant","content":[{"input":{"b":[2, 3], "a":1.0},"type":"tool_use"}]}`,
	},
		{`{"role":"assistant","content":[{"type":"tool_use","input":{"a":1,"b":[3,2]}}]}`},
		{`{"role":"assistant","content":[{"type":"tool_use","input":{"b":1,"a":[2,3]}}]}`},
		{`{"role":"user","content":[{"text":"a"},{"text":"b"}]}`},
		{`{"role":"user","content":[{"text":"b"},{"text":"a"}]}`},
		{withImage(imageFormats[0].message, picture(t, 9, 9, 0))},
		{withImage(imageFormats[0].message, picture(t, 9, 10, 0))},
	}
	seen := map[uint64]string{}
	for _, group := range groups {
		hash := measure(group[0]).Hash
		if other, clash := seen[hash]; clash {
			t.Errorf("%s hashes like %s", group[0], other)
		}
		seen[hash] = group[0]
		for _, raw := range group[1:] {
			equal(t, raw, measure(raw).Hash, hash)
		}
	}
}

func TestHugeReportsAreSampledAndThenRefined(t *testing.T) {
	const repeats = 8000 // 360 KB
	huge := []byte(`{"role":"tool","content":"` + strings.Repeat(sentence+" ", repeats) + `"}`)
	small := []byte(`{"role":"user","content":"` + sentence + `"}`)
	msgs, refine := Meter{}.MeasureAll([][]byte{huge, huge, small})
	equal(t, "rough", []bool{msgs[0].Rough, msgs[1].Rough, msgs[2].Rough}, []bool{true, true, false})
	near(t, "sampled", msgs[0].Text, 10*repeats, 3)

	exact := refine(t.Context())
	equal(t, "exact", exact[0], Message{Role: Tool, Text: 10*repeats + 1 + framingTokens, Bytes: int64(len(huge)), Hash: msgs[0].Hash})
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	equal(t, "cancelled", refine(cancelled), nil)

	if _, refine := (Meter{}).MeasureAll([][]byte{small}); refine != nil {
		t.Error("an exact report asks to be refined")
	}
	skimmed := Meter{}.Skim(huge)
	near(t, "skimmed", skimmed.Text, 10*repeats, 30)
	equal(t, "skimmed is rough", skimmed.Rough, true)
}

func TestDeepNestingIsCountedAsText(t *testing.T) {
	const depth = 20_000 // a walk to the bottom would scan 2 GB
	for _, key := range []string{"content", "input"} {
		raw := strings.Repeat(`{"`+key+`":`, depth) + `"x"` + strings.Repeat("}", depth)
		if got := measure(raw).Text; got < depth {
			t.Errorf("%s: %d tokens", key, got)
		}
	}
}

func FuzzMeasure(f *testing.F) {
	for _, format := range imageFormats {
		f.Add([]byte(withImage(format.message, blankPNG+blankPNG)))
	}
	f.Add([]byte(`{"role":"assistant","content":[{"type":"tool_use","input":{"a":[1,"é"]}},{"thinking":"hm"}]}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		m := Meter{Model: "gpt-5.5"}.Measure(raw)
		if m.Text < framingTokens || m.Wide > m.Text || m.Reasoning > m.Text || m.Fixed < 0 || m.ImageBytes > m.Bytes {
			t.Errorf("got %+v", m)
		}
	})
}

func BenchmarkMeasure(b *testing.B) {
	for _, size := range []int{1 << 10, 64 << 10, 8 << 20} {
		b.Run(fmt.Sprint("new text/", size), func(b *testing.B) {
			b.SetBytes(int64(size))
			n := 0
			for b.Loop() {
				b.StopTimer()
				raw := []byte(`{"role":"tool","content":"`)
				for ; len(raw) < size; n++ {
					raw = fmt.Appendf(raw, `if err := step%d(ctx); err != nil { return err } // %s\n`, n, sentence)
				}
				raw = append(raw, `"}`...)
				b.StartTimer()
				Meter{}.Measure(raw)
			}
		})
	}
	for name, raw := range map[string][]byte{
		"resent text": []byte(`{"role":"tool","content":"` + strings.Repeat(sentence+" ", 1456) + `"}`),
		"empty parts": []byte(`{"content":[{}` + strings.Repeat(",{}", 32<<20/3) + `]}`),
		"image":       []byte(withImage(imageFormats[3].message, picture(b, 1920, 1080, 4<<20))),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(raw)))
			for b.Loop() {
				Meter{}.Measure(raw)
			}
		})
	}
}

func TestValuesPastTheBoundAreText(t *testing.T) {
	parts := ` {"content": [` + strings.Repeat("0,", maxValues)
	short, long := measure(parts+`"a"]}`), measure(parts+quoted(strings.Repeat("word ", 1000))+`]}`)
	near(t, "the tail's tokens", long.Text-short.Text, 1000, 1)
	equal(t, "same hash", short.says(long), false)
}
