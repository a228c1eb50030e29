package anchor

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// usage applies the first shape whose prompt counters are there. The names
// tell the shapes apart, so the provider need not be known.
func (r *usageReader) usage() Usage {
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
		r.invocationMetrics(),
	} {
		if shape.Prompt > 0 {
			return shape
		}
	}
	return Usage{}
}

// chat reads OpenAI's chat shape and its imitations. Whatever the total holds
// beyond prompt and completion is reasoning, except for Mistral's audio.
func (r *usageReader) chat() Usage {
	n := r.counter
	u := Usage{
		Prompt:     n("prompt_tokens"),
		Completion: n("completion_tokens"),
		Reasoning:  max(n("completion_tokens_details.reasoning_tokens"), n("reasoning_tokens")),
	}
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

// invocationMetrics reads the last chunk of any model's stream from Bedrock's InvokeModel.
func (r *usageReader) invocationMetrics() Usage {
	n := func(name string) int { return r.counter("amazon-bedrock-invocationMetrics." + name + "TokenCount") }
	return Usage{Prompt: n("input") + n("cacheReadInput") + n("cacheWriteInput"), Completion: n("output")}
}

// withThoughts reads Gemini, whose thoughts lie outside the output count.
func withThoughts(prompt, output, thoughts int) Usage {
	return Usage{Prompt: prompt, Completion: output + thoughts, Reasoning: thoughts}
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
