package anchor

import (
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"
)

// maxDepth is how far a message is taken apart. Each level scans its value once
// more, so this bound keeps the work linear. What lies deeper is plain text.
const maxDepth = 24

// maxValues is how many of a message's values are looked at one by one: far
// more than the most images or tools that a provider takes. The rest is plain text.
const maxValues = 1 << 18

// content collects what a model would read from a message in any format. It
// goes by the names of fields, on which the formats never contradict each other.
//
// Each add method returns a hash of what it was given. Wrappers, bookkeeping
// and the order of keys leave no trace in it, so "hi" and
// [{"type":"text","text":"hi","cache_control":{...}}] hash alike.
type content struct {
	onAttachment func(attachment)

	values         int
	text           strings.Builder
	reasoningBytes int
	toolResults    bool
}

// place is where in a message a value stands.
type place struct {
	depth      int
	reasoning  bool // inside the model's thinking
	imagesOnly bool // where text cannot stand in for an image
}

func (c *content) add(key string, v gjson.Result, at place) uint64 {
	if c.values++; isBookkeeping(key) {
		return 0
	}
	at.depth++
	at.reasoning = at.reasoning || isReasoning(key)
	switch {
	case v.Type == gjson.String && isOpaque(key, v.Str):
		return 0
	case v.Type == gjson.String:
		return c.addTextAt(v.Str, at)
	case v.Type != gjson.JSON:
		return 0
	case at.depth > maxDepth:
		return c.addTextAt(v.Raw, at)
	case isData(key):
		return c.addData(v, at)
	case v.IsObject():
		if key == "toolResult" || key == "functionResponse" || key == "function_response" {
			c.toolResults, at.imagesOnly = true, key != "toolResult"
		}
		return c.addObject(membersOf(v), at)
	}
	var hash uint64
	v.ForEach(func(_, item gjson.Result) bool {
		if c.values > maxValues {
			hash = chain(hash, c.addTextAt(v.Raw[item.Index-v.Index:], at))
			return false
		}
		if key == "images" && item.Type == gjson.String {
			c.values++
			hash = chain(hash, c.attach(bareImage(item)))
		} else if h := c.add(key, item, at); h != 0 {
			hash = chain(hash, h)
		}
		return true
	})
	return hash
}

func (c *content) addObject(o members, at place) uint64 {
	switch len(o.list) {
	case 0:
		return 0
	case maxMembers:
		return c.addData(o.whole, at)
	}
	if a, ok := attachmentIn(o, at); ok {
		return c.attach(a)
	}
	var hash uint64
	switch o.get("type").Str {
	case "tool_result":
		c.toolResults = true
	case "reasoning", "thinking":
		at.reasoning = true
	case "text":
		hash = c.addTextAt(o.get("data").Str, at) // the source of a plain-text document
	}
	at.reasoning = at.reasoning || o.get("thought").Type == gjson.True
	for _, m := range o.list {
		hash += c.add(m.key, m.value, at)
	}
	return hash
}

func (c *content) addData(v gjson.Result, at place) uint64 {
	c.addTextAt(v.Get("@ugly").Raw, at)
	return hashData(v, at.depth)
}

// addTextAt leaves thinking out of the hash: clients strip it from old replies,
// and the history is no different for that.
func (c *content) addTextAt(text string, at place) uint64 {
	hash := c.addText(text)
	if at.reasoning {
		c.reasoningBytes += len(text)
		return 0
	}
	return hash
}

func (c *content) addText(text string) uint64 {
	if text == "" {
		return 0
	}
	if c.text.Len() > 0 {
		c.text.WriteByte('\n')
	}
	c.text.WriteString(text)
	return xxhash.Sum64String(text)
}

func (c *content) attach(a attachment) uint64 {
	c.onAttachment(a)
	return xxhash.Sum64String(a.payload.Str)
}

// isBookkeeping reports whether a field is for the API and not for the model.
// Encrypted reasoning is among these: its length says nothing about its tokens.
func isBookkeeping(key string) bool {
	switch key {
	case "role", "type", "status", "phase", "model", "format", "timestamp", "usage",
		"metadata", "internal_chat_message_metadata_passthrough",
		"id", "call_id", "tool_call_id", "tool_use_id", "toolUseId", "caller",
		"media_type", "mime_type", "mimeType", "data", "bytes",
		"cache_control", "cachePoint", "annotations", "citations", "logprobs",
		"stop_reason", "stop_sequence", "finish_reason",
		"signature", "thoughtSignature", "thought_signature", "redactedContent",
		"encrypted_content", "encrypted_index", "reasoning_details":
		return true
	}
	return false
}

func isReasoning(key string) bool {
	return key == "thinking" || key == "reasoning" || key == "reasoning_content" || key == "reasoningContent"
}

// isData reports whether a field holds a tool's own JSON, which the model reads
// as it stands, keys and all.
func isData(key string) bool {
	switch key {
	case "input", "args", "arguments", "action", "json", "response",
		"parameters", "parametersJsonSchema", "input_schema", "inputSchema":
		return true
	}
	return false
}

// isOpaque reports whether s is an encoded blob in a field that we do not know.
// Base64 pasted into text is not opaque: the provider tokenizes it like the rest.
func isOpaque(key, s string) bool {
	const telling = 256 // no word is this long
	if len(s) < telling || key == "" || key == "text" || key == "content" || key == "output" || isData(key) || isReasoning(key) {
		return false
	}
	_, encoded := splitDataURL(s)
	return isBase64(encoded[:min(len(encoded), telling)])
}

func isBase64(s string) bool {
	return strings.Trim(s, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_=\r\n") == ""
}
