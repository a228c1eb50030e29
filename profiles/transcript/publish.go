package transcript

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/resolver"
)

// publish returns those of the touched sessions that have really changed.
func (f *Follower) publish() (changed []profiles.Session) {
	renote := len(f.notes) > 0 || f.crowded
	for s := range f.touched {
		s.judge(f.writers, f.kept, f.look.Now)
		renote = renote || s.err != nil
	}
	for s := range f.touched {
		if parent := f.byID[s.reading.Parent]; parent != nil && parent.life == profiles.Ended && !s.held {
			s.life = profiles.Ended
		}
		if next, ok := s.news(); ok {
			changed = append(changed, next)
			f.gone = slices.DeleteFunc(f.gone, func(id string) bool { return id == s.id })
		}
	}
	clear(f.touched)
	if renote {
		f.notes = f.complaints()
	}
	slices.SortFunc(changed, func(a, b profiles.Session) int { return cmp.Compare(a.ID, b.ID) })
	return changed
}

func (f *Follower) complaints() (notes []resolver.Note) {
	if f.crowded = f.crowded && len(f.byID) >= maxSessions; f.crowded {
		root, _ := f.layout.Tree()
		notes = append(notes, resolver.Note{Code: "too_many_sessions", Message: fmt.Sprintf(
			"%s holds more than %d recent transcripts; the others are followed once they are written to", root, maxSessions)})
	}
	for _, path := range slices.Sorted(maps.Keys(f.byPath)) {
		// A file that is cut short during a read raises an event of its own.
		if err, ok := errors.AsType[*fs.PathError](f.byPath[path].err); ok {
			notes = append(notes, resolver.Note{Code: "transcript_error", Message: fmt.Sprintf("%s: %v", err.Path, err.Err)})
		}
	}
	return notes
}
