package transcript

import (
	"errors"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/profiles"
)

// lastWords is how long after an agent's exit its rows and hints may still
// arrive without meaning that the session was resumed.
const lastWords = 2 * time.Second

// A session is one followed transcript.
type session struct {
	id, path string
	reader   Reader
	needs    []string    // other files that the reading depends on
	info     fs.FileInfo // nil until the transcript exists
	reading  Reading
	err      error

	hinted time.Time // when a hint last came
	wanted time.Time // when it was last asked for by ID

	life   profiles.Life
	pid    int
	held   bool      // the roll has had a writer for it, whose end is still to come
	ended  time.Time // when that writer was found to be gone
	shown  *profiles.Session
	folder string // its sub-agents', once the tree knows it
}

// needs passes a reader's watches on, and notes which session they are for.
type needs struct {
	profiles.Watch
	session *session
}

func (n needs) File(path string) {
	n.Watch.File(path)
	if !slices.Contains(n.session.needs, path) {
		n.session.needs = append(n.session.needs, path)
	}
}

// refresh reads whatever is new, and reports whether the transcript has gone.
func (s *session) refresh(w profiles.Watch, reload bool, hint *profiles.Hint) (gone bool) {
	if s.path != "" { // a hint may name none
		w.File(s.path)
	}
	info, err := os.Stat(s.path)
	if errors.Is(err, fs.ErrNotExist) && hint == nil && (s.info != nil || s.hinted.IsZero()) {
		return true
	}
	if s.info = info; reload {
		s.needs = s.needs[:0]
	}
	reading, err := s.reader.Read(Request{Watch: needs{w, s}, Reload: reload, Hint: hint})
	if s.err = err; err == nil {
		reading.Samples = append(s.reading.Samples, reading.Samples...)
		s.reading = reading
	}
	return false
}

// modified returns the transcript's file time, or zero.
func (s *session) modified() time.Time {
	if s.info == nil {
		return time.Time{}
	}
	return s.info.ModTime()
}

// touched is when the agent last gave any sign of working on the session.
func (s *session) touched() time.Time { return later(s.modified(), s.hinted) }

// yieldsTo reports whether another file with the same ID holds the session's
// present. A file that continues another is named after it, with a suffix that
// sorts by time; of two copies, the later one counts.
func (s *session) yieldsTo(path string, info fs.FileInfo) bool {
	if s.info == nil {
		return true
	}
	_, ours, _ := strings.Cut(s.info.Name(), s.id)
	_, theirs, _ := strings.Cut(path[strings.LastIndexByte(path, '/')+1:], s.id)
	if ours != theirs {
		return theirs > ours
	}
	return !os.SameFile(s.info, info) && info.ModTime().After(s.modified())
}

// judge sets the session's life from the roll.
func (s *session) judge(writers map[string]Writer, kept bool, now time.Time) {
	writer, listed := writers[s.id]
	if listed && writer.Life != profiles.Ended {
		s.life, s.pid, s.held, s.ended = writer.Life, writer.PID, true, time.Time{}
		return
	}
	if s.held || listed && s.ended.IsZero() {
		s.held, s.ended = false, now
	}
	s.life, s.pid = profiles.Unknown, 0
	silentSince := !s.ended.IsZero() && !s.touched().After(s.ended.Add(lastWords))
	// A status line that runs after the last row is a sign of life too.
	if silentSince || kept && s.reading.NeedsWriter && !s.hinted.After(s.modified()) {
		s.life = profiles.Ended
	}
}

// expired reports whether there is no more reason to follow the session.
func (s *session) expired(now time.Time) bool {
	return !s.held && !recent(later(s.touched(), s.wanted, s.reading.LastActive), now)
}

// news returns the session if it differs from what was last shown.
func (s *session) news() (profiles.Session, bool) {
	next := s.reading.Session
	if state := next.Tally.State; state == "" || state == anchor.Empty && s.hinted.IsZero() {
		return next, false
	}
	next.ID, next.Life, next.PID = s.id, s.life, s.pid
	if next.LastActive = later(next.LastActive, s.modified()); !recent(next.LastActive, s.hinted) {
		// A status line shows that the session is open, but its refreshes must
		// not make it the most recent one here at every turn.
		next.LastActive = s.hinted
		if s.shown != nil && s.hinted.Sub(s.shown.LastActive) < profiles.IdleLimit/2 {
			next.LastActive = s.shown.LastActive
		}
	}
	shown := next
	shown.Samples, s.reading.Samples = nil, nil
	if len(next.Samples) == 0 && reflect.DeepEqual(s.shown, &shown) {
		return next, false
	}
	s.shown = &shown
	return next, true
}

func later(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
