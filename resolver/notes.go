package resolver

import (
	"fmt"
	"strconv"

	"github.com/ctxd-project/ctxd/resolver/bedrock"
)

// FallbackWords go wherever a default is shown at length, so that it is never mistaken for a measurement.
const FallbackWords = "fallback, not a detected limit"

// repeatedOverflows is how many numberless overflows condemn a guessed window. One may be a single huge paste.
const repeatedOverflows = 2

// routeNotes returns what the user should know about a resolved window.
func routeNotes(r Resolution, l Learned) []Note {
	var notes []Note
	w := r.Window
	guessed := w.Source == Family || w.Source == Fallback
	if w.Source == Fallback && r.Route.Model != "" {
		notes = append(notes, fallbackNote(r.Route, l))
	}
	if w.Source == Pinned && exceedsKnownLimit(w.Tokens, r.Known, l.Accepted) {
		notes = append(notes, pinAboveLimitNote(r.Route, w, r.Known))
	}
	if l.Accepted > w.Tokens {
		notes = append(notes, disprovedNote(r, l.Accepted))
	} else if guessed && l.Overflows >= repeatedOverflows {
		notes = append(notes, tooLargeNote(r.Route, w, l))
	}
	// Beside a window that is known anyway, a failed probe is only a line in the explanation.
	if f := l.ProbeFailure; f != nil && guessed {
		note := Note{NoteProbeFailed, "the window could not be detected: " + f.Message, f.Fix}
		if note.Fix == "" {
			note.Fix = r.Route.command("probe")
		}
		notes = append(notes, note)
	}
	return notes
}

// fallbackNote offers the step most likely to find the real window, and the pin for those who know it.
func fallbackNote(route Route, l Learned) Note {
	step, fix := "Otherwise a newer catalogue may list it", Command("ctxd", "catalog", "update")
	switch {
	case route.IsBedrock() && bedrock.Parse(route.Model).Opaque() && len(l.BaseModels) == 0:
		step, fix = "Otherwise AWS can say which model this ARN stands for", route.command("probe")
	case route.IsBedrock():
		step, fix = "Otherwise Bedrock may name it by rejecting an oversized prompt, which ctxd asks before sending", route.command("probe", "--oversize")
	case route.ServedBy() == "" && route.BaseURL != "":
		step, fix = "Otherwise the server may tell", route.command("probe")
	}
	return Note{
		Code:    NoteFallback,
		Message: fmt.Sprintf("this window is a %s. If you know the real one, run `%s`. %s", FallbackWords, route.command("pin", "TOKENS"), step),
		Fix:     fix,
	}
}

func exceedsKnownLimit(pinned int, known Window, accepted int) bool {
	if pinned <= known.Tokens {
		return false
	}
	// A row of 128,000 may stand for 131,072, and one that a larger prompt has disproved is no limit.
	sameInBinary := known.Tokens%1000 == 0 && pinned%1024 == 0 && roughlyEqual(pinned, known.Tokens)
	return known.Source == Detected || known.Source == Table && !sameInBinary && accepted <= known.Tokens
}

func pinAboveLimitNote(route Route, pinned, limit Window) Note {
	return Note{
		Code: NotePinAboveLimit,
		Message: fmt.Sprintf("the pin of %s tokens (%s) is above the limit of %s (%s): longer requests will be rejected",
			Commas(pinned.Tokens), pinned.Detail, Commas(limit.Tokens), limit.Detail),
		Fix: route.command("pin", strconv.Itoa(limit.Tokens)),
	}
}

func disprovedNote(r Resolution, accepted int) Note {
	better := accepted
	if r.Known.Source != Fallback {
		better = max(better, r.Known.Tokens)
	}
	return Note{
		Code: NoteWindowDisproved,
		Message: fmt.Sprintf("the window of %s tokens (%s) is too small: the provider accepted a prompt of %s",
			Commas(r.Window.Tokens), r.Window.Source, Commas(accepted)),
		Fix: r.Route.command("pin", strconv.Itoa(better)),
	}
}

func tooLargeNote(route Route, w Window, l Learned) Note {
	// No model's window is this small, so a prompt below it says only that the session was young.
	const leastWindow = 4000
	safe, basis := l.Accepted, "the largest prompt accepted so far"
	if safe < leastWindow {
		safe, basis = w.Tokens/2, "half, as a first try"
	}
	return Note{
		Code: NoteWindowTooLarge,
		Message: fmt.Sprintf("the window of %s tokens (%s) is too large: %d requests overflowed, and the provider named no limit. Pin the model's real figure, or else %s: %s",
			Commas(w.Tokens), w.Source, l.Overflows, Commas(safe), basis),
		Fix: route.command("pin", strconv.Itoa(safe)),
	}
}
