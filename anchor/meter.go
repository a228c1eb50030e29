package anchor

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/ctxd-project/ctxd/anchor/internal/model"
	"github.com/ctxd-project/ctxd/anchor/internal/tokens"
)

const (
	// textBudget is how much text one call tokenizes before it samples.
	textBudget = 256 << 10
	// minSample is the least budget that is worth spending on a sample.
	minSample = 1 << 10
	// framingTokens wrap each message in OpenAI's chat format. A Ratio learns
	// how much more or less a route spends.
	framingTokens = 4
	// skimBytesPerToken lies between prose (4.7) and JSON or logs (3).
	skimBytesPerToken = 3.7
)

// Meter measures messages for one model, which decides the price of images.
// It is safe for concurrent use.
type Meter struct{ Model string }

// Measure reads one message or item of OpenAI chat, OpenAI Responses,
// Anthropic, Gemini or Converse, or the JSON of a system prompt or tool list.
// Text past 256 KiB is sampled, and the result is then Rough.
func (m Meter) Measure(raw []byte) Message {
	msgs, _ := m.MeasureAll([][]byte{raw})
	return msgs[0]
}

// Skim is Measure without the tokenizer, for text that is too plentiful or too
// old to be worth it. Text is priced by its length, and the result is Rough.
func (m Meter) Skim(raw []byte) Message {
	d := read(model.Parse(m.Model), raw)
	return d.counted(int(float64(len(d.text))/skimBytesPerToken), true)
}

// Text measures a message that is plain text.
func (m Meter) Text(role Role, text string) Message {
	var c content
	msg := Message{Role: role, Bytes: int64(len(text)), Hash: signed(role, c.addText(text))}
	return countWithinBudget([]draft{c.draft(msg)})[0]
}

// MeasureAll measures the messages of one report, which share a budget of
// 256 KiB. If some came out Rough, refine counts the same messages exactly; it
// returns nil if its context ends first. Otherwise refine is nil.
func (m Meter) MeasureAll(raws [][]byte) (msgs []Message, refine func(context.Context) []Message) {
	name := model.Parse(m.Model)
	drafts := make([]draft, len(raws))
	for i, raw := range raws {
		drafts[i] = read(name, raw)
	}
	msgs = countWithinBudget(drafts)
	if !slices.ContainsFunc(msgs, func(m Message) bool { return m.Rough }) {
		return msgs, nil
	}
	return msgs, func(ctx context.Context) []Message {
		exact := make([]Message, len(drafts))
		for i, d := range drafts {
			exact[i] = d.counted(tokens.Count(ctx, d.text), false)
		}
		if ctx.Err() != nil {
			return nil
		}
		return exact
	}
}

// draft is a Message whose text is still to be counted.
type draft struct {
	Message
	text           string
	wideBytes      int
	reasoningBytes int
}

func read(name model.Name, raw []byte) draft {
	msg := Message{Bytes: int64(len(raw))}
	c := content{onAttachment: func(a attachment) {
		msg.Fixed += a.tokens(name)
		if frees := a.frees(); frees > 0 {
			msg.Images++
			msg.ImageBytes += frees
		}
	}}
	root := gjson.ParseBytes(raw)
	var hash uint64
	if root.IsObject() {
		top := membersOf(root)
		hash = c.addObject(top, place{})
		msg.Role, msg.Part = roleOf(top, c.toolResults)
	} else {
		hash = c.add("", root, place{})
		msg.Role = System
	}
	msg.Hash = signed(msg.Role, hash)
	return c.draft(msg)
}

// roleOf maps every format's roles and item types onto ours.
func roleOf(top members, toolResults bool) (role Role, part bool) {
	kind := top.get("type").Str
	switch strings.ToLower(top.get("role").Str) {
	case "assistant", "model":
		// Anthropic's whole reply has a type too, and a stop reason with it.
		return Assistant, kind != "" && !top.get("stop_reason").Exists()
	case "system", "developer":
		return System, false
	case "tool", "function":
		return Tool, false
	}
	switch {
	case toolResults, strings.HasSuffix(kind, "_output"):
		return Tool, false
	case kind == "reasoning", strings.HasSuffix(kind, "_call"):
		return Assistant, true
	default:
		return User, false
	}
}

func (c *content) draft(msg Message) draft {
	d := draft{Message: msg, text: c.text.String(), reasoningBytes: c.reasoningBytes}
	for i := range len(d.text) {
		d.wideBytes += int(d.text[i] / utf8.RuneSelf)
	}
	return d
}

// counted completes the message, given the tokens in its text.
func (d draft) counted(n int, rough bool) Message {
	msg := d.Message
	msg.Text, msg.Rough = n+framingTokens, rough
	if d.text != "" {
		msg.Wide = n * d.wideBytes / len(d.text)
		msg.Reasoning = n * d.reasoningBytes / len(d.text)
	}
	return msg
}

// countWithinBudget spends the budget from the newest message back, because an
// anchor usually covers the older ones.
func countWithinBudget(drafts []draft) []Message {
	msgs := make([]Message, len(drafts))
	left := textBudget
	var seenBytes, seenTokens int
	for i, d := range slices.Backward(drafts) {
		n, rough := 0, len(d.text) > left
		switch {
		case !rough:
			n = tokens.Count(context.Background(), d.text)
			left -= len(d.text)
		case left >= minSample:
			n = tokens.Sample(d.text, left/4)
			left -= left / 4
		default:
			n = len(d.text) * seenTokens / seenBytes
		}
		seenBytes += len(d.text)
		seenTokens += n
		msgs[i] = d.counted(n, rough)
	}
	return msgs
}
