package anchor

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Usage is a provider's count for one response.
type Usage struct {
	Prompt     int `json:"prompt"`              // all that the model read, cached or not
	Completion int `json:"completion"`          // all that it generated
	Reasoning  int `json:"reasoning,omitempty"` // the share of Completion known to be thinking
}

// A response with one of these errors was answered, but makes no anchor.
var (
	ErrNoUsage = errors.New("the response reports no prompt tokens")
	ErrSummed  = errors.New("the usage adds up several passes or choices")
)

// maxCount is beyond any window, and keeps sums of counts from overflowing.
const maxCount = 1_000_000_000

// ParseUsage reads any provider's usage from a usage object, a whole response
// or a captured stream (SSE, NDJSON or a JSON array), any of which may be
// wrapped in a JSON string. An error other than ErrNoUsage and ErrSummed means
// that the input is malformed.
func ParseUsage(raw []byte) (Usage, error) {
	r := usageReader{fields: map[string]gjson.Result{}}
	if err := eachEvent(raw, r.read); err != nil {
		return Usage{}, err
	}
	switch {
	case r.err != nil:
		return Usage{}, r.err
	case r.usage.Prompt == 0:
		return Usage{}, ErrNoUsage
	case r.choices, r.summed():
		return Usage{}, ErrSummed
	}
	return r.usage, nil
}

// usageReader folds the events of a response into one usage.
type usageReader struct {
	// fields holds the latest value of each counter. Streams send running
	// totals, and may leave out those that have not changed.
	fields      map[string]gjson.Result
	usage       Usage
	lastPass    bool // usage describes the final pass alone
	serverTools bool // the output shows a tool that the server ran
	choices     bool // there is more than one reply
	err         error
}

func (r *usageReader) read(event gjson.Result) {
	top := membersOf(event)
	// Streams and gateways wrap the body once.
	for _, o := range [...]members{top, membersOf(top.get("response", "message", "metadata", "interaction", "x_groq", "delta"))} {
		r.inspectOutput(o)
		r.merge(membersOf(o.get("timings")))
		r.merge(membersOf(o.get("usage", "usageMetadata", "usage_metadata", "meta")))
	}
	r.merge(top)

	u := r.current()
	if u.Prompt == 0 { // gateways end some streams with zeros
		u.Prompt, u.Completion = r.usage.Prompt, max(u.Completion, r.usage.Completion)
		u.Reasoning = r.usage.Reasoning
	}
	u.Reasoning = min(u.Reasoning, u.Completion)
	r.usage = u
}

func (r *usageReader) merge(o members) {
	for _, m := range o.list {
		if m.value.Type != gjson.Null && len(r.fields) < maxMembers {
			r.fields[m.key] = m.value
		}
	}
}

// inspectOutput looks for signs that the counts are sums.
func (r *usageReader) inspectOutput(o members) {
	note := func(_, item gjson.Result) bool {
		switch item.Get("type").Str {
		case "server_tool_use", "mcp_tool_use",
			"web_search_call", "x_search_call", "file_search_call", "code_interpreter_call", "mcp_call", "image_generation_call":
			r.serverTools = true
		}
		return true
	}
	note(gjson.Result{}, o.get("content_block", "item"))
	o.get("content", "output").ForEach(note)
	o.get("choices", "candidates").ForEach(func(i, choice gjson.Result) bool {
		r.choices = r.choices || i.Num > 0 || choice.Get("index").Num > 0
		if usage := choice.Get("usage"); usage.IsObject() { // Moonshot's streams
			r.merge(membersOf(usage))
		}
		return true
	})
}

func (r *usageReader) summed() bool {
	if r.lastPass {
		return false
	}
	ran := r.serverTools || r.fields["num_server_side_tools_used"].Num > 0 || r.fields["iterations"].Get("0").Exists()
	for _, name := range [...]string{"server_tool_use", "server_tool_use_details", "server_side_tool_usage_details", "serverToolUsage"} {
		r.fields[name].ForEach(func(_, calls gjson.Result) bool {
			ran = ran || calls.Num > 0
			return !ran
		})
	}
	return ran
}

// current applies the first shape whose prompt counters are there. The names
// tell the shapes apart, so the provider need not be known.
func (r *usageReader) current() Usage {
	pass := r.fields["context_details"]
	r.fields["iterations"].ForEach(func(_, entry gjson.Result) bool {
		if kind := entry.Get("type").Str; kind == "message" || kind == "fallback_message" {
			pass = entry
		}
		return true
	})
	u := r.inputOutput(func(path string) int { return r.number(path, pass.Get(path)) })
	if r.lastPass = u.Prompt > 0; r.lastPass {
		return u
	}

	n := r.counter
	for _, shape := range [...]Usage{
		r.chat(),
		r.inputOutput(n),
		withThoughts(n("promptTokenCount"), n("candidatesTokenCount")+n("responseTokenCount"), n("thoughtsTokenCount")),
		withThoughts(n("prompt_token_count"), n("candidates_token_count")+n("generation_token_count"), n("thoughts_token_count")),
		withThoughts(n("total_input_tokens"), n("total_output_tokens"), n("total_thought_tokens")),
		{Prompt: n("inputTokens") + n("cacheReadInputTokens") + n("cacheWriteInputTokens"), Completion: n("outputTokens")}, // Converse
		{Prompt: n("tokens.input_tokens") + n("tokens.image_tokens"), Completion: n("tokens.output_tokens")},               // Cohere
		{Prompt: n("prompt_eval_count"), Completion: n("eval_count")},                                                      // Ollama
		{Prompt: n("cache_n") + n("prompt_n"), Completion: n("predicted_n")},                                               // llama.cpp
	} {
		if shape.Prompt > 0 {
			return shape
		}
		u.Completion = max(u.Completion, shape.Completion)
	}
	return u
}

// chat reads OpenAI's chat shape and its imitations. Whatever the total holds
// beyond prompt and completion is reasoning, except for Mistral's audio.
func (r *usageReader) chat() Usage {
	n := r.counter
	u := Usage{n("prompt_tokens"), n("completion_tokens"), max(n("completion_tokens_details.reasoning_tokens"), n("reasoning_tokens"))}
	switch gap := n("total_tokens") - u.Prompt - u.Completion; {
	case gap <= 0 || u.Prompt == 0:
	case gap == n("prompt_tokens_details.audio_tokens"):
		u.Prompt += gap
	case gap == n("cache_creation_input_tokens")+n("cache_read_input_tokens"):
		u.Prompt += gap // a gateway that passes Anthropic's counters on
	default:
		u.Completion += gap
		u.Reasoning = max(u.Reasoning, gap)
	}
	return u
}

// inputOutput reads Anthropic and OpenAI Responses. Anthropic's cache counters
// lie outside input_tokens; OpenAI's lie inside it, under other names.
func (r *usageReader) inputOutput(n func(path string) int) Usage {
	return Usage{
		Prompt:     n("input_tokens") + n("cache_creation_input_tokens") + n("cache_read_input_tokens"),
		Completion: n("output_tokens"),
		Reasoning:  max(n("output_tokens_details.reasoning_tokens"), n("output_tokens_details.thinking_tokens"), n("reasoning_output_tokens")),
	}
}

// withThoughts reads Gemini, whose thoughts lie outside the output count.
func withThoughts(prompt, output, thoughts int) Usage {
	return Usage{prompt, output + thoughts, thoughts}
}

// counter returns the count at a dotted path, or 0 if there is none.
func (r *usageReader) counter(path string) int {
	name, rest, nested := strings.Cut(path, ".")
	v := r.fields[name]
	if nested {
		v = v.Get(rest)
	}
	return r.number(path, v)
}

func (r *usageReader) number(path string, v gjson.Result) int {
	if v.Type == gjson.Null {
		return 0
	}
	n, err := strconv.ParseFloat(strings.Trim(v.Raw, `"`), 64) // protobuf quotes its integers
	if err != nil || n < 0 || n > maxCount || n != math.Trunc(n) {
		r.err = fmt.Errorf("%s is not a count of tokens", path)
		return 0
	}
	return int(n)
}
