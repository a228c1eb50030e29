package daemon

import (
	"path/filepath"
	"slices"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/resolver"
)

// windowNotes gathers the notes that bear on the window shown.
func (a *answer) windowNotes(shown resolver.Window, beliefNotes []resolver.Note, ownPins bool) []resolver.Note {
	notes := a.home.notes()
	if ownPins && a.home.dir != a.own.dir {
		notes = append(notes, a.own.notes()...)
	}
	switch {
	case a.home.loading: // anything more would be about a config that we have not seen
		return notes
	case a.home.agent != "" && !a.home.profile.Exists && a.view.read() == nil:
		notes = append(notes, resolver.Note{Code: "no_home", Message: "there is no home at " + a.home.dir, Fix: resolver.Command("ls", filepath.Dir(a.home.dir))})
	}
	if a.resolution.Route.Model == "" && shown.Source == resolver.Fallback {
		return append(notes, resolver.Note{
			Code:    "no_model",
			Message: "no model is known here, so this is a " + resolver.FallbackWords + "; name one, or set model.default in " + a.home.profile.File,
			Fix:     "ctxd window MODEL",
		})
	}
	for _, note := range slices.Concat(a.resolution.NotesFor(shown), beliefNotes) {
		notes = append(notes, a.home.aim(note, a.resolution.Route))
	}
	return notes
}

// otherNotes gathers the notes about the session and the daemon.
func (a *answer) otherNotes(tally anchor.Tally) (notes []resolver.Note) {
	if read := a.view.read(); read != nil {
		notes = append(notes, read.Notes...)
	}
	// Agents clear old tool results without saying so, which looks the same.
	if tally.Truncated && a.view.followed == nil {
		notes = append(notes, resolver.Note{
			Code:    "prompt_truncated",
			Message: "the server counted fewer tokens than this history holds: it silently cut the prompt, unless a rewrite went unreported. Compress, or raise the server's context length",
		})
	}
	if _, ownPins := a.pinHolder(); !ownPins {
		notes = append(notes, a.own.notes()...) // its settings still apply
	}
	if a.notices != nil {
		notes = append(notes, *a.notices...)
	}
	return notes
}
