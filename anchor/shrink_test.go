package anchor

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/anchor/internal/vision"
)

func TestShrinkDropsOldestFirstAndTouchesNothingElse(t *testing.T) {
	image := strings.ReplaceAll(picture(t, 64, 64, 2000), "/", `\/`) // as PHP escapes it
	for _, f := range imageFormats {
		request := func(first, second string) string {
			return fmt.Sprintf(" {\"z\": 1.50, \"%s\" : [\r\n{\"role\":\"user\",\"content\":\"\\u00e9<\"},\t%s ,%s], \"a\":12345678901234567890}\n", f.list, first, second)
		}
		whole := withImage(f.message, image)
		body, frees := request(whole, whole), int64(len(whole)-len(f.dropped))
		for _, c := range []struct {
			want string
			drop []Drop
		}{
			{body, []Drop{}},
			{request(f.dropped, whole), []Drop{{1, 1, frees}}},
			{request(f.dropped, f.dropped), []Drop{{1, 1, frees}, {2, 1, frees}}},
		} {
			got, plan, err := Shrink([]byte(body), int64(len(c.want)))
			if err != nil {
				t.Fatalf("%s: %v", f.name, err)
			}
			equal(t, f.name, string(got), c.want)
			equal(t, f.name, plan, Plan{c.drop, frees * int64(len(c.drop)), true})
		}

		got, plan, err := Shrink([]byte(body), int64(len(body))-2*frees-1)
		if got != nil || plan.Fits || plan.Images() != 2 || !errors.Is(err, ErrCannotFit) || !strings.Contains(err.Error(), " 1 over") {
			t.Errorf("%s, one byte too many: %d bytes, %+v, %v", f.name, len(got), plan, err)
		}
	}
}

func TestShrinkKeepsLaterImagesOfTheSameMessage(t *testing.T) {
	block := `{"type":"input_image","image_url":"data:image/png;base64,` + picture(t, 64, 64, 2000) + `"}`
	body := `[{"role":"user","content":[` + block + "," + block + "," + block + `]}]`
	got, plan, _ := Shrink([]byte(body), 3000)
	equal(t, "body", string(got), strings.Replace(body, block, `{"type":"input_text","text":"[image removed]"}`, 2))
	equal(t, "plan", plan.Drop, []Drop{{0, 2, int64(len(body) - len(got))}})
}

func TestShrinkLeavesWhatIsNotAnInlineImage(t *testing.T) {
	data := picture(t, 64, 64, 2000)
	for _, block := range []string{
		`{"type":"image_url","image_url":{"url":"https://example.com/IMG"}}`,
		`{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"IMG"}}`,
		`{"inlineData":{"mimeType":"audio/wav","data":"IMG"}}`,
		`{"type":"tool_use","input":{"type":"image","source":{"data":"IMG"}}}`,
		`{"type":"text","text":"data:image/png;base64,IMG"}`,
	} {
		_, plan, err := Shrink([]byte(`{"messages":[{"content":[`+withImage(block, data)+`]}]}`), 1000)
		if plan.Images() != 0 || !errors.Is(err, ErrCannotFit) {
			t.Errorf("%s: %+v, %v", block, plan, err)
		}
	}
}

func TestShrinkRefusesWhatIsNotARequest(t *testing.T) {
	deep := strings.Repeat("[", 50_000) + strings.Repeat("]", 50_000)
	for _, body := range []string{``, `{"messages":[`, `{"prompt":"hi"}`, `7`, deep} {
		if _, _, err := Shrink([]byte(body), 1<<20); err == nil || errors.Is(err, ErrCannotFit) {
			t.Errorf("%.20s: got %v", body, err)
		}
	}
}

func TestBlankImageIsAnImage(t *testing.T) {
	equal(t, "size", vision.SizeOf(blankPNG), vision.Size{W: 32, H: 32})
}

func TestParseRequest(t *testing.T) {
	got, err := ParseRequest([]byte(`{"model":"m","instructions":"be brief","tools":null,"input":"hi","previous_response_id":"r"}`))
	equal(t, "error", err, nil)
	equal(t, "request", got, Request{
		Model: "m", System: []byte(`"be brief"`), Continues: true,
		Messages: [][]byte{[]byte(`{"role":"user","content":"hi"}`)},
	})
}

func FuzzShrink(f *testing.F) {
	for _, format := range imageFormats {
		f.Add([]byte(`{"`+format.list+`":[`+withImage(format.message, strings.Repeat("QUJD", 60))+`]}`), int64(300))
	}
	f.Fuzz(func(t *testing.T, body []byte, limit int64) {
		got, plan, err := Shrink(body, limit)
		if err == nil && (!json.Valid(got) || int64(len(got)) > limit || int64(len(body)-len(got)) != plan.Frees) {
			t.Errorf("got %s, %+v", got, plan)
		}
	})
}
