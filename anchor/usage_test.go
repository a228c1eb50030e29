package anchor

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
)

const anthropicStream = `event: message_start
data: {"type":"message_start","message":{"content":[],"usage":{"input_tokens":7,"cache_read_input_tokens":900,"output_tokens":1}}}

: ping

event: content_block_delta
data: {"type":"content_block_delta","delta":{"type":"text_delta","text":"{\"usage\":{\"input_tokens\":5}}"}}

event: message_delta
data: {"type":"message_delta","usage":{"input_tokens":null,"output_tokens":40}}

`

var usageCases = []struct {
	name, raw string
	want      Usage
	err       error
}{
	{name: "chat", raw: `{"prompt_tokens":500,"completion_tokens":90,"total_tokens":590,"prompt_tokens_details":{"cached_tokens":400},"completion_tokens_details":{"reasoning_tokens":60}}`, want: usage(500, 90, 60)},
	{name: "reasoning only in the total", raw: `{"prompt_tokens":20,"completion_tokens":5,"total_tokens":125}`, want: usage(20, 105, 100)},
	{name: "audio outside the prompt", raw: `{"prompt_tokens":20,"completion_tokens":5,"total_tokens":325,"prompt_tokens_details":{"audio_tokens":300}}`, want: usage(320, 5, 0)},
	{name: "gateway with the cache inside", raw: `{"prompt_tokens":1000,"completion_tokens":5,"total_tokens":1005,"cache_read_input_tokens":900}`, want: usage(1000, 5, 0)},
	{name: "gateway with the cache outside", raw: `{"prompt_tokens":100,"completion_tokens":5,"total_tokens":1005,"cache_read_input_tokens":900}`, want: usage(1000, 5, 0)},
	{name: "responses", raw: `{"input_tokens":800,"input_tokens_details":{"cached_tokens":700},"output_tokens":30,"output_tokens_details":{"reasoning_tokens":10}}`, want: usage(800, 30, 10)},
	{name: "anthropic", raw: `{"input_tokens":3,"cache_creation_input_tokens":40,"cache_read_input_tokens":500,"output_tokens":6,"server_tool_use":{"web_search_requests":0}}`, want: usage(543, 6, 0)},
	{name: "iterations", raw: `{"input_tokens":900,"server_tool_use":{"web_search_requests":2},"iterations":[{"type":"message","input_tokens":400},{"type":"fallback_message","input_tokens":450,"cache_read_input_tokens":50,"output_tokens":9},{"type":"advisor_message","input_tokens":70}]}`, want: usage(500, 9, 0)},
	{name: "context details", raw: `{"input_tokens":900,"num_server_side_tools_used":2,"context_details":{"input_tokens":600,"output_tokens":7}}`, want: usage(600, 7, 0)},
	{name: "gemini body", raw: `{"candidates":[{"content":{}}],"usageMetadata":{"promptTokenCount":70,"candidatesTokenCount":3,"thoughtsTokenCount":20,"toolUsePromptTokenCount":99}}`, want: usage(70, 23, 20)},
	{name: "gemini from Python", raw: `{"usage_metadata":{"prompt_token_count":70,"candidates_token_count":3,"thoughts_token_count":null}}`, want: usage(70, 3, 0)},
	{name: "interactions", raw: `{"total_input_tokens":9,"total_output_tokens":2,"total_thought_tokens":4}`, want: usage(9, 6, 4)},
	{name: "converse", raw: `{"output":{"message":{}},"usage":{"inputTokens":5,"cacheReadInputTokens":60,"cacheReadInputTokenCount":60,"outputTokens":2}}`, want: usage(65, 2, 0)},
	{name: "cohere", raw: `{"usage":{"billed_units":{"input_tokens":5},"tokens":{"input_tokens":50,"image_tokens":8,"output_tokens":2}}}`, want: usage(58, 2, 0)},
	{name: "timings", raw: `{"timings":{"cache_n":90,"prompt_n":1,"predicted_n":4}}`, want: usage(91, 4, 0)},
	{name: "floats and quoted counts", raw: `{"prompt_tokens":12.0,"completion_tokens":"3"}`, want: usage(12, 3, 0)},

	{name: "anthropic stream", raw: anthropicStream, want: usage(907, 40, 0)},
	{name: "stream in a string", raw: quoted(anthropicStream), want: usage(907, 40, 0)},
	{name: "stream saved on Windows", raw: "\uFEFF" + strings.ReplaceAll(anthropicStream, "\n", "\r\n"), want: usage(907, 40, 0)},
	{name: "stream that breaks off", raw: anthropicStream + `data: {"type":"messa`, want: usage(907, 40, 0)},
	{name: "stream that ends in zeros", raw: anthropicStream + `data: {"usage":{"input_tokens":0,"cache_read_input_tokens":0,"output_tokens":41}}`, want: usage(907, 41, 0)},
	{name: "stream that moves a count", raw: anthropicStream + `data: {"usage":{"input_tokens":0,"cache_read_input_tokens":907}}`, want: usage(907, 40, 0)},
	{name: "chat stream", raw: "data: {\"choices\":[{\"index\":0}],\"usage\":null}\n\ndata:{\"choices\":[],\"usage\":{\"prompt_tokens\":8,\"completion_tokens\":2}}\n\ndata: [DONE]\n\n", want: usage(8, 2, 0)},
	{name: "responses stream", raw: `data: {"type":"response.completed","response":{"output":[],"usage":{"input_tokens":8,"output_tokens":2}}}`, want: usage(8, 2, 0)},
	{name: "groq stream", raw: `data: {"choices":[{"delta":{}}],"x_groq":{"usage":{"prompt_tokens":8,"completion_tokens":2}}}`, want: usage(8, 2, 0)},
	{name: "gemini array", raw: `[{"usageMetadata":{"promptTokenCount":8}}, {"usageMetadata":{"promptTokenCount":9,"candidatesTokenCount":2}}]`, want: usage(9, 2, 0)},
	{name: "converse events", raw: `[{"messageStop":{}},{"metadata":{"usage":{"inputTokens":8,"outputTokens":2}}}]`, want: usage(8, 2, 0)},
	{name: "ollama lines", raw: "{\"message\":{\"content\":\"a\"},\"done\":false}\n{\"done\":true,\"prompt_eval_count\":8,\"eval_count\":2}\n", want: Usage{Prompt: 8, Completion: 2, MayCut: true}},
	{name: "bedrock's metrics", raw: `{"amazon-bedrock-invocationMetrics":{"inputTokenCount":8,"outputTokenCount":2}}`, want: usage(8, 2, 0)},
	{name: "stream that fails", raw: "event: error\ndata: {\"error\": {\"message\":\"too long\"}}\n\n", err: ErrFailed},
	{name: "response that failed", raw: `data: {"response":{"usage":null,"error":{"code":"x"}}}`, err: ErrFailed},
	{name: "failure in a code", raw: `{"choices":null,"base_resp":{"status_code":2013}}`, err: ErrFailed},
	{name: "no failure", raw: `{"error":null,"base_resp":{"status_code":0}}`, err: ErrNoUsage},
	{name: "ollama as chat", raw: `{"system_fingerprint":"fp_ollama","usage":{"prompt_tokens":8}}`, want: Usage{Prompt: 8, MayCut: true}},

	{name: "empty", raw: `{}`, err: ErrNoUsage},
	{name: "null", raw: `null`, err: ErrNoUsage},
	{name: "zero", raw: `{"prompt_tokens":0,"completion_tokens":5,"total_tokens":90}`, err: ErrNoUsage},
	{name: "stream with none", raw: "data: {\"choices\":[]}\n\ndata: [DONE]\n", err: ErrNoUsage},
	{name: "stream with only its end", raw: "data: [DONE]\n\n", err: ErrNoUsage},
	{name: "searches", raw: `{"input_tokens":400000,"server_tool_use":{"web_search_requests":10}}`, err: ErrSummed},
	{name: "openrouter tools", raw: `{"prompt_tokens":9000,"server_tool_use_details":{"tool_calls_executed":1}}`, err: ErrSummed},
	{name: "search in the output", raw: `{"output":[{"type":"web_search_call"}],"usage":{"input_tokens":8000}}`, err: ErrSummed},
	{name: "server tool in a stream", raw: anthropicStream + `data: {"content_block":{"type":"server_tool_use"}}`, err: ErrSummed},
	{name: "compaction pass alone", raw: `{"input_tokens":9,"iterations":[{"type":"compaction","input_tokens":5000}]}`, err: ErrSummed},
	{name: "several choices", raw: `{"choices":[{},{}],"usage":{"prompt_tokens":8,"completion_tokens":90}}`, err: ErrSummed},
}

func TestParseUsage(t *testing.T) {
	for _, c := range usageCases {
		got, err := ParseUsage([]byte(c.raw))
		if got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: got %+v, %v; want %+v, %v", c.name, got, err, c.want, c.err)
		}
	}
}

func TestMalformedUsageIsRefusedWithoutQuotingIt(t *testing.T) {
	for _, raw := range []string{
		`secret`, `<html>secret</html>`, `{"secret":`, `12`, `{"prompt_tokens":-1}`, `{"prompt_tokens":1e30}`,
		`{"prompt_tokens":"secret"}`, `{"input_tokens":5,"output_tokens":1.5}`, strings.Repeat(`{"usage":`, 100_000),
	} {
		_, err := ParseUsage([]byte(raw))
		if err == nil || errors.Is(err, ErrNoUsage) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.40s: got %v", raw, err)
		}
	}
}

func TestRecordedUsageShapes(t *testing.T) {
	rows, err := os.ReadFile(rig.Shared(t, "usage-shapes.jsonl"))
	rig.Must(t, err)
	for line := range bytes.Lines(rows) {
		var row struct {
			Name       string
			Usage      json.RawMessage
			Prompt     int `json:"prompt_tokens"`
			Completion int `json:"completion_tokens"`
		}
		rig.Must(t, json.Unmarshal(line, &row))
		for _, raw := range []string{string(row.Usage), `{"id":"r","usage":` + string(row.Usage) + `}`} {
			if got, err := ParseUsage([]byte(raw)); err != nil || got.Prompt != row.Prompt || got.Completion != row.Completion {
				t.Errorf("%s: got %+v, %v; want %d + %d", row.Name, got, err, row.Prompt, row.Completion)
			}
		}
	}
}

func FuzzParseUsage(f *testing.F) {
	for _, c := range usageCases {
		f.Add([]byte(c.raw))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		u, err := ParseUsage(raw)
		if usable := u.Prompt > 0 && 0 <= u.Reasoning && u.Reasoning <= u.Completion; usable != (err == nil) {
			t.Errorf("got %+v, %v", u, err)
		}
	})
}

func TestEndlessInputIsRefused(t *testing.T) {
	if _, err := ParseUsage([]byte("[" + strings.Repeat("0,", maxEvents) + "0]")); err == nil || errors.Is(err, ErrNoUsage) {
		t.Errorf("events: %v", err)
	}
	if _, err := ParseRequest([]byte("[" + strings.Repeat(`"",`, maxMessages) + `""]`)); err == nil {
		t.Error("messages were not refused")
	}
}
