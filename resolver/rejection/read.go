package rejection

import (
	"cmp"
	"slices"
	"strings"
)

// A figure outside these bounds is something other than a limit, whatever stands beside it.
const (
	minTokens, maxTokens = 128, 100_000_000
	minBytes, maxBytes   = 1024, 1 << 40
	// From 2 MiB on, a figure with no unit is as likely to be bytes as tokens.
	maxUnnamedTokens = 2<<20 - 1
)

// Read diagnoses an error from its HTTP status (0 if unknown) and its body, in bounded time whatever its size.
func Read(status int, body string) Diagnosis {
	text := prose(body)
	d := Diagnosis{Kind: kindOf(status, text)}
	switch d.Kind {
	case Overflow, OutputCap:
		d.readTokens(text)
	case TooLarge:
		d.readBytes(text)
	case RateLimit, Other:
	}
	d.advise()
	return d
}

func kindOf(status int, text string) Kind {
	for _, rule := range kindRules {
		if slices.Contains(rule.statuses, status) || rule.says != nil && rule.says(text) {
			return rule.kind
		}
	}
	return Other
}

// readTokens finds the limit, and lets the figures settle whether input or output was at fault.
func (d *Diagnosis) readTokens(text string) {
	figures := findFigures(text)
	input, asked := figures.input(), figures.first(output)
	d.InputTokens = cmp.Or(input, figures.first(sentOrMore), max(figures.first(sentTotal)-asked, 0))

	cited, ok := figures.limit(func(f figure) bool { return f.boundsTokens(d.Kind) })
	if !ok {
		if d.Kind == OutputCap {
			d.InputTokens = input
		}
		return
	}
	d.LimitTokens, d.Scope = cited.value, Window
	if namesInput(cited.before) && !namesWindow(cited.before) {
		d.Scope = Input
	}
	switch {
	case input >= cited.value:
		d.Kind = Overflow
	case input > 0 && (asked > 0 || namesOutput(text)), asked >= cited.value:
		d.Kind, d.InputTokens = OutputCap, input
	}
}

// boundsTokens reports whether a limit is on the tokens of a whole prompt, in an error of this kind.
func (f figure) boundsTokens(kind Kind) bool {
	// A small window is a round number, unlike an HTTP status or the "(2013)" that MiniMax ends its messages with.
	bracketed := strings.HasSuffix(f.lead, "( ") && strings.HasPrefix(f.after, " )")
	isCode := f.value < 600 && f.value%64 != 0 || bracketed && f.value < 4000 && f.value%8 != 0
	switch {
	case isCode, f.value < minTokens, f.value > maxTokens, strings.HasPrefix(f.after, " byte"):
		return false
	case namesWindow(f.lead), isWindow(f.after):
		return true
	case f.value > maxUnnamedTokens && !strings.Contains(f.before+f.after, " token"):
		return false
	}
	// A bare "maximum" may be the output's, one file's or an account's.
	afterOutput := namesOutput(f.lead) || namesOutput(f.before) && !namesWindow(f.before)
	return kind == Overflow && !afterOutput && !aboutPart(f.before) && !namesAccount(f.before+f.after)
}

func aboutPart(text string) bool { return blamesPart(text) && !blamesRequest(text) }

func (d *Diagnosis) readBytes(text string) {
	d.Scope = Request
	if aboutPart(text) {
		d.Scope = Part
	}
	cited, _ := findFigures(text).limit(func(f figure) bool {
		inBytes := strings.HasPrefix(f.after, " byte") || namesFrame(text) || namesBytes(text) && !namesText(text)
		return inBytes && minBytes <= f.value && f.value <= maxBytes && !strings.HasPrefix(f.after, " token")
	})
	d.LimitBytes = int64(cited.value)
}

func (d *Diagnosis) advise() {
	// Below this share of the window, in percent, what is left for a reply will not last another turn or two.
	const littleRoom = 15
	crowded := d.LimitTokens > 0 && (d.LimitTokens-d.InputTokens)*100 < d.LimitTokens*littleRoom
	switch {
	case d.Kind == Overflow:
		d.Action, d.Advice = ActionCompress, "The conversation does not fit the model: compress it and send it again."
	case d.Kind == OutputCap && crowded:
		d.Action, d.Advice = ActionCompress, "The prompt leaves little room for a reply: compress it, or ask for fewer output tokens."
	case d.Kind == OutputCap:
		d.Action, d.Advice = ActionReduceOutput, "Too much output was asked for: lower max_tokens. The conversation need not be compressed."
	case d.Kind == TooLarge && d.Scope == Part:
		d.Action, d.Advice = ActionShrink, "One image, file or string is too large: shrink or drop it. The window is not the problem."
	case d.Kind == TooLarge:
		d.Action, d.Advice = ActionShrink, "The request has too many bytes: drop old images with `ctxd shrink`, or compress. The window is not the problem."
	case d.Kind == RateLimit:
		d.Action, d.Advice = ActionWait, "This is a rate limit, not the window: wait and retry. If one request exceeds the whole allowance, send less."
	default:
		d.Action, d.Advice = ActionNone, "This error is not about the size of the conversation, so compressing will not help."
	}
	d.Compress = d.Action == ActionCompress
}
