package render

import (
	"fmt"
	"strings"

	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/resolver"
)

// Count writes a figure in full: 1,050,000.
func Count[N int | int64](n N) string { return resolver.Commas(int(n)) }

// Details renders a status as labelled rows, without its notes.
func Details(s *ipc.Status) []ipc.Detail {
	var rows []ipc.Detail
	add := func(label, value string) {
		if value != "" {
			rows = append(rows, ipc.Detail{Label: label, Value: ipc.Printable(value)})
		}
	}
	add("Model", Route(s.Window.Route))
	if s.Session != "" {
		add("Session", session(s))
	}
	add("Window", Window(s.Window.Limit))
	add("Source", Source(s.Window.Limit))
	if s.AgentWindow != 0 && s.AgentWindow != s.Window.Tokens {
		add("Agent's window", Count(s.AgentWindow))
	}
	add("Used", Anchor(s.Anchor))
	if s.Anchor.Bytes > 0 && s.CompressNow.LimitBytes > 0 {
		add("Request", "at least "+Count(s.Anchor.Bytes)+" of "+Count(s.CompressNow.LimitBytes)+" bytes")
	}
	add("Compress", Verdict(s.CompressNow))
	add("Rule", s.CompressNow.Rule)
	add("Plan", Plan(s.CompressNow.Plan))
	return rows
}

// Route names a model and who serves it.
func Route(r ipc.Route) string {
	if r.Model == "" || r.Provider == "" {
		return r.Model
	}
	return r.Model + " on " + r.Provider
}

func session(s *ipc.Status) string {
	text := strings.TrimSpace(s.Agent + " " + s.Session)
	if s.Cwd != "" {
		text += " in " + s.Cwd
	}
	if !s.Live {
		text += " (not live)"
	}
	if s.Others > 0 {
		text += fmt.Sprintf(" (+%d more here)", s.Others)
	}
	return text
}

// Source says where a window comes from, leaving out what [Window] has said.
func Source(w ipc.Limit) string {
	return strings.TrimPrefix(strings.TrimPrefix(w.Detail, resolver.FallbackWords), ": ")
}

// Window gives a window's size and its source in long form.
func Window(w ipc.Limit) string {
	source := w.Source
	if source == "fallback" {
		source = resolver.FallbackWords
	}
	text := Count(w.Tokens) + " tokens (" + source + ")"
	if w.InputTokens > 0 {
		text += ", input at most " + Count(w.InputTokens)
	}
	return text
}

// Anchor says how much is used, and which part of that is only estimated.
func Anchor(a ipc.Anchor) string {
	switch a.State {
	case "empty":
		return "nothing counted yet"
	case "estimated":
		return "~" + Count(a.Used) + " tokens, all estimated: the provider has not counted this history"
	}
	text := fmt.Sprintf("%s tokens (%s): %s prompt + %s completion", Count(a.Used), a.State, Count(a.PromptTokens), Count(a.CompletionTokens))
	if a.AppendedTokens > 0 {
		text += " + ~" + Count(a.AppendedTokens) + " estimated since"
	}
	return text
}

// Verdict says whether it is time to compress, and why or how far off.
func Verdict(v ipc.Verdict) string {
	switch v.Reason {
	case "overflow":
		return "now: the provider rejected the prompt as too long"
	case "bytes":
		return "now: the request is too large in bytes"
	case "tokens":
		return "now: the threshold of " + Count(v.Threshold) + " tokens is reached"
	}
	text := "not yet: " + Count(v.Remaining) + " tokens left before " + Count(v.Threshold)
	if v.Automatic {
		text += ", where the agent does it by itself"
	}
	return text
}

// Plan says what dropping images would free. It is empty for no plan.
func Plan(p *ipc.Plan) string {
	if p == nil {
		return ""
	}
	images := 0
	for _, drop := range p.Drop {
		images += drop.Images
	}
	if images == 0 {
		return "no images to drop; shorten the text"
	}
	text := fmt.Sprintf("drop %d image(s), oldest first, to free %s bytes", images, Count(p.Frees))
	if !p.Fits {
		text += "; that alone may not be enough"
	}
	return text
}
