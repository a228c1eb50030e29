package main

import (
	"encoding/json"
	"unicode/utf8"

	"github.com/tiktoken-go/tokenizer/codec"

	"github.com/ctxd-project/ctxd/anchor"
)

// A judge plays the provider: its tokenizer and chat template decide what a
// prompt really costs. ctxd is told nothing about either.
type judge struct {
	name    string
	codec   *codec.Codec
	framing int // tokens around each message
	priming int // tokens that ask for a reply
}

func judges() []judge {
	return []judge{
		{"cl100k", codec.NewCl100kBase(), 4, 3},
		{"r50k", codec.NewR50kBase(), 11, 6},
	}
}

func (j judge) count(text string) int {
	n, _ := j.codec.Count(text) // fails only in strict mode
	return n
}

// replay runs a conversation and measures each method just before each request.
// ctxd begins with no learned ratio, so its first turns count against it.
func replay(j judge, turns []turn) (m misses) {
	// The shortcuts are granted the same framing that ctxd assumes.
	const framing = 4
	var (
		ledger     anchor.Ledger
		ratio      = anchor.PriorRatio("")
		history    int // the judge's count
		anchored   int // the last prompt and completion
		characters int
		messages   int
	)
	measure := func(msg message) anchor.Message {
		history += j.count(msg.Content) + j.framing
		characters += utf8.RuneCountInString(msg.Content)
		messages++
		raw, _ := json.Marshal(msg) // two strings always encode
		return anchor.Meter{}.Measure(raw)
	}
	for _, t := range turns {
		sinceAnchor := 0
		for _, msg := range t.input {
			ledger.Append(measure(msg))
			sinceAnchor += (len(msg.Content)+3)/4 + framing
		}
		prompt := history + j.priming
		miss := func(estimate int) int { return max(estimate-prompt, prompt-estimate) }
		m.ctxd = append(m.ctxd, miss(ledger.Tally().Used(ratio)))
		m.anchorBytes = append(m.anchorBytes, miss(anchored+sinceAnchor))
		m.characters = append(m.characters, miss(characters/4+messages*framing))

		usage := anchor.Usage{Prompt: prompt, Completion: j.count(t.reply.Content)}
		ledger.Observe(usage, measure(t.reply))
		ratio = ratio.Learn(ledger.TakeSamples()...)
		anchored = usage.Prompt + usage.Completion
	}
	return m
}
