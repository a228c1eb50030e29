package anchor

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"image"
	"image/png"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func near(t testing.TB, what string, got, want, percent int) {
	t.Helper()
	if miss := max(got-want, want-got); miss*100 > want*percent {
		t.Errorf("%s = %d, want %d within %d%%", what, got, want, percent)
	}
}

func quoted(text string) string {
	raw, _ := json.Marshal(text)
	return string(raw)
}

func measure(raw string) Message { return Meter{Model: "claude-sonnet-4-5"}.Measure([]byte(raw)) }

func usage(prompt, completion, reasoning int) Usage {
	return Usage{Prompt: prompt, Completion: completion, Reasoning: reasoning}
}

// sized is a message of so many tokens, at four bytes each. Equal arguments make
// the same message.
func sized(role Role, tokens int) Message {
	return Message{Role: role, Text: tokens, Bytes: 4 * int64(tokens), Hash: signed(role, uint64(tokens))}
}

// picture returns a PNG as base64, padded to the given length.
func picture(t testing.TB, w, h, length int) string {
	t.Helper()
	var file bytes.Buffer
	if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, w, h))); err != nil {
		t.Fatal(err)
	}
	file.Write(make([]byte, max(0, length/4*3-file.Len())))
	return base64.StdEncoding.EncodeToString(file.Bytes())
}

// imageFormats holds a message with one image, IMG, in each format, and what is
// left of it when the image is dropped.
var imageFormats = []struct{ name, list, message, dropped string }{
	{
		"chat", "messages",
		`{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,IMG"}}]}`,
		`{"role":"user","content":[{"type":"text","text":"[image removed]"}]}`,
	}, {
		"responses", "input",
		`{"type":"function_call_output","call_id":"c","output":[{"type":"input_image","image_url":"data:image/png;base64,IMG"}]}`,
		`{"type":"function_call_output","call_id":"c","output":[{"type":"input_text","text":"[image removed]"}]}`,
	}, {
		"responses screenshot", "input",
		`{"type":"computer_call_output","output":{"type":"computer_screenshot","image_url":"data:image/png;base64,IMG"}}`,
		`{"type":"computer_call_output","output":{"type":"computer_screenshot","image_url":"data:image/png;base64,` + blankPNG + `"}}`,
	}, {
		"anthropic", "messages",
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"t","content":[ {"source":{"type":"base64","media_type":"image/png","data":"IMG"},"type":"image","cache_control":{"type":"ephemeral"}} ]}]}`,
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"t","content":[ {"type":"text","text":"[image removed]","cache_control":{"type":"ephemeral"}} ]}]}`,
	}, {
		"gemini", "contents",
		`{"role":"model","parts":[{"inline_data":{"mime_type":"image/png","data":"IMG"},"thoughtSignature":"c2ln"}]}`,
		`{"role":"model","parts":[{"text":"[image removed]","thoughtSignature":"c2ln"}]}`,
	}, {
		"gemini function response", "contents",
		`{"role":"user","parts":[{"functionResponse":{"name":"f","parts":[{"inlineData":{"mimeType":"image/jpeg","data":"IMG"}}]}}]}`,
		`{"role":"user","parts":[{"functionResponse":{"name":"f","parts":[{"inlineData":{"mimeType":"image/png","data":"` + blankPNG + `"}}]}}]}`,
	}, {
		"converse", "messages",
		`{"role":"user","content":[{"toolResult":{"toolUseId":"t","content":[{"image":{"format":"png","source":{"bytes":"IMG"}}}]}}]}`,
		`{"role":"user","content":[{"toolResult":{"toolUseId":"t","content":[{"text":"[image removed]"}]}}]}`,
	}, {
		"ollama", "messages",
		`{"role":"user","content":"","images":["IMG"]}`,
		`{"role":"user","content":"","images":["` + blankPNG + `"]}`,
	},
}

func withImage(message, image string) string { return strings.Replace(message, "IMG", image, 1) }
