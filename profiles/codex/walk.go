package codex

import (
	"cmp"
	"slices"
	"time"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/profiles/transcript"
)

const (
	// preambleTokens stands for the instructions and the tools where no usage
	// has counted them.
	preambleTokens = 7_000
	// The model, the window and the directory are looked for this far before
	// the anchor. Past nearBytes, the thread's first directory will do.
	maxSettingsSearch = 64
	nearBytes         = 64 << 10
)

// An item is a row and the file that it is in.
type item struct {
	log *transcript.Log[row]
	*line
}

// key tells the items of a thread apart, whichever file they are in.
func (i item) key() uint64 { return uint64(i.Start) ^ uint64(i.log.Limit)<<32 }

// A walk takes a thread's rows from the newest back to the last anchor or
// compaction, and a few more until it knows the thread's settings.
type walk struct {
	rows       int
	at         time.Time
	model, cwd string
	window     int
	// windowModel is the one that the window was recorded for. A switch shows
	// before the next turn records the new window.
	windowModel string
	nextModel   string // the last one met

	pending     []item // newest first
	anchor      *row
	follows     uint64
	compaction  item
	estimate    int // Codex's own, of the prompt after the compaction
	searched    int // rows since the anchor or compaction
	searchStart int64

	failure     *transcript.Failure
	failedModel string
	answered    bool

	undone int // turns still to be skipped for a rollback

	// Older versions write no records, only counts. The newest count stands in
	// for one, along with the number of items that it does not cover.
	count     *row
	uncovered int
}

// take reports whether the walk needs no older row.
func (w *walk) take(i item) (done bool) {
	r := &i.Data
	if w.rows++; r.at.After(w.at) {
		w.at = r.at
	}
	w.noteSettings(r)
	switch {
	case w.settled():
		if w.follows == 0 && (r.kind == input || r.kind == toolOutput) {
			w.follows = i.key()
		}
		if w.searched++; w.searched == 1 {
			w.searchStart = i.Start
		}
		far := w.searchStart-i.Start > nearBytes
		return w.searched == maxSettingsSearch || w.windowModel != "" && (far || w.follows != 0 && w.cwd != "")
	case r.kind == rollback:
		w.undone += r.turns
	case w.undone > 0:
		if r.kind == turnStart {
			w.undone--
		}
	default:
		w.takeHistory(i)
	}
	return false
}

func (w *walk) settled() bool { return w.anchor != nil || w.compaction.line != nil }

func (w *walk) noteSettings(r *row) {
	w.model, w.cwd = cmp.Or(w.model, r.model), cmp.Or(w.cwd, r.cwd)
	switch {
	case w.window == 0 && r.window > 0 && r.kind == turnStart:
		// It is for the model that the turn goes on to name, if it has yet.
		w.window, w.windowModel = r.window, w.nextModel
	case w.window == 0:
		w.window = r.window
	case w.windowModel == "":
		w.windowModel = r.model
	}
	w.nextModel = cmp.Or(r.model, w.nextModel)
	if w.failure != nil {
		w.failedModel = cmp.Or(w.failedModel, r.model)
	}
}

func (w *walk) takeHistory(i item) {
	switch r := &i.Data; r.kind {
	case input, toolOutput, output:
		// A count follows the outputs of its response's calls without covering them.
		if r.kind == toolOutput && w.count != nil && w.uncovered == len(w.pending) {
			w.uncovered++
		}
		w.pending, w.estimate = append(w.pending, i), 0
		w.answered = w.answered || r.kind == output
	case record:
		if w.answered = true; r.usage.Prompt > 0 {
			w.anchor = r
		}
	case count:
		w.estimate = cmp.Or(r.estimate, w.estimate)
		if r.usage.Prompt > 0 && w.count != nil && r.total != w.count.total {
			w.finish()
		} else if r.usage.Prompt > 0 {
			w.count, w.uncovered = r, len(w.pending)
		}
	case compaction:
		// A count that no output precedes only repeats one from before.
		if slices.ContainsFunc(w.pending[w.uncovered:], func(i item) bool { return i.Data.kind == output }) {
			w.finish()
		}
		if w.anchor == nil {
			w.compaction = i
		}
	case failure:
		if w.failure == nil && !w.answered {
			w.failure = r.failure
		}
	default:
	}
}

// finish falls back on the newest count, if no record has been found.
func (w *walk) finish() {
	if !w.settled() && w.count != nil {
		w.anchor, w.pending = w.count, w.pending[:w.uncovered]
		w.follows = 1 // no item's: its reply's start is not known
	}
}

// stretch prices the walk for the model that will receive it.
func (w *walk) stretch(model string) transcript.Stretch {
	var s transcript.Stretch
	if w.failedModel == "" || w.failedModel == model {
		s.Failure = w.failure
	}
	meter := anchor.Meter{Model: model}
	for _, i := range w.pending {
		s.Entries = append(s.Entries, transcript.Entry{Key: i.key(), Message: i.log.Price(i.line, meter, "payload")})
	}
	switch c := w.compaction; {
	case w.anchor != nil:
		s.Usage, s.Model, s.Follows = w.anchor.usage, w.anchor.model, w.follows
		s.Rerouted = s.Model != "" && s.Model != model
	case c.line != nil && w.estimate > 0:
		s.Unlisted = w.estimate
	case c.line != nil:
		summary := c.log.Price(c.line, meter, c.Data.summary)
		summary.Aside = true
		s.Unlisted, s.Entries = preambleTokens, append(s.Entries, transcript.Entry{Message: summary})
	default:
		s.Unlisted = preambleTokens
	}
	slices.Reverse(s.Entries)
	return s
}
