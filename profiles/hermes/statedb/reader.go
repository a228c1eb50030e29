// Package statedb follows the sessions in a Hermes home's state.db.
//
// It only observes. It opens the database read-only for one short transaction
// a look, waits for no lock, and creates no file. A look costs as much as the
// rows that are new; long histories are read a part at a time, after a first
// answer from their end.
package statedb

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/resolver"
)

const (
	// catchUpPause lets a writer in between two parts of a long read.
	catchUpPause = 2 * time.Millisecond
	// While a writer is in the way, the pause between looks doubles within these bounds.
	minRetry, maxRetry = 10 * time.Millisecond, time.Second
	// maxWanted bounds the requests that wait for a database that cannot be read.
	maxWanted = 1024
)

// Facts is what a session's compression rule needs from its row. It is the
// type of [profiles.Session.Facts].
type Facts struct {
	MaxTokens int // the output cap that the session was started with, or 0
}

// A Reader follows one home's database. It is not safe for concurrent use.
type Reader struct {
	path, registry string

	stamp   stamp // of the last reading
	settled bool  // nothing is left to read while the stamp stays the same
	swept   stamp // at the start of the last sweep
	retry   time.Duration
	notes   []resolver.Note

	wanted     []string // IDs asked for, until a reading has looked them up
	finder     finder
	followed   map[string]*follower
	registered map[string]registration // the registry at the last reading
	turns      map[string]time.Time
}

// A registration is a session that Hermes lists as open.
type registration struct {
	current string // the session that continues it by now
	pid     int
}

// Open returns a reader for the home dir, which need not exist yet.
func Open(dir string) *Reader {
	return &Reader{
		path: filepath.Join(dir, "state.db"), registry: filepath.Join(dir, "runtime", "active_sessions.json"),
		followed: map[string]*follower{},
	}
}

// Close frees what the reader remembers. It holds no file between looks.
func (r *Reader) Close() { clear(r.followed) }

// Sessions reports what changed since the last call.
func (r *Reader) Sessions(look profiles.Look) profiles.Update {
	// The log lies beside a symlink's target. The -shm file is not watched, as
	// reading can write to it.
	look.File(r.path)
	path, _ := filepath.EvalSymlinks(r.path)
	path = cmp.Or(path, r.path)
	look.File(path + "-wal")
	look.File(r.registry)

	for _, id := range look.Want {
		if f := r.followed[id]; f != nil {
			f.wantedAt = look.Now
		} else if !slices.Contains(r.wanted, id) && len(r.wanted) < maxWanted {
			r.wanted = append(r.wanted, id)
		}
	}
	pids := livePIDs(r.registry)
	var update profiles.Update
	f, err := inspect(path)
	if err == nil && r.needsReading(f, pids) {
		err = r.read(f, look, pids, &update)
	}
	blocked := errors.Is(err, sqlite3.BUSY) || errors.Is(err, errTorn)
	switch {
	case err == nil:
		r.notes = nil
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		update.Gone = slices.Sorted(maps.Keys(r.followed))
		*r = *Open(filepath.Dir(r.path))
	case !blocked:
		r.notes = []resolver.Note{profiles.FileNote(r.path, 0, err)}
	}

	switch {
	case err == nil && r.behind():
		update.Again = catchUpPause
	case blocked || f.writing:
		r.retry = min(max(2*r.retry, minRetry), maxRetry)
		update.Again = r.retry
	default:
		r.retry = 0
		update.Again = r.nextExpiry(look.Now)
	}
	r.report(look, pids, &update)
	update.Notes = r.notes
	return update
}

// nextExpiry returns the time until a turn's lease runs out, or 0 if none will.
// No file changes at that moment.
func (r *Reader) nextExpiry(now time.Time) (soonest time.Duration) {
	for _, until := range r.turns {
		if left := until.Sub(now); left > 0 && (soonest == 0 || left < soonest) {
			soonest = left
		}
	}
	return soonest
}

func (r *Reader) behind() bool {
	for _, f := range r.followed {
		if f.behind {
			return true
		}
	}
	return r.finder.behind()
}

func (r *Reader) needsReading(f files, pids map[string]int) bool {
	if !r.settled || f.stamp != r.stamp {
		return true
	}
	for id, pid := range pids {
		if known, lookedUp := r.registered[id]; !lookedUp || known.pid != pid {
			return true
		}
	}
	return len(r.wanted) > 0
}

// read makes one pass over the database.
func (r *Reader) read(f files, look profiles.Look, pids map[string]int, update *profiles.Update) error {
	r.settled = false
	var gone []string
	started := false
	err := f.view(func(db *snapshot) {
		started = true
		if f.inode != r.stamp.inode || db.newestRow < r.finder.seen {
			r.startOver() // another file, or rows whose IDs may be used again
		} else if look.Full && f.stamp != r.swept && !r.finder.behind() {
			r.swept = f.stamp
			r.finder.sweep()
		}
		gone = r.readSessions(db, f, look, pids)
	})
	if err != nil {
		if started {
			r.startOver()
		}
		return err
	}
	for _, id := range gone {
		r.drop(id, update)
	}
	if f.stamp != r.stamp {
		r.retry = 0
	}
	r.wanted = nil
	r.stamp, r.settled = f.stamp, f.reliable() && !r.behind()
	return nil
}

// startOver forgets what was read. What was reported stands until the next reading.
func (r *Reader) startOver() {
	r.finder = finder{}
	r.finder.sweep()
	for _, f := range r.followed {
		f.session = session{reading: f.reported.reading}
	}
}

// readSessions reads every session that is or may be live, and returns those
// whose row has been deleted.
func (r *Reader) readSessions(db *snapshot, f files, look profiles.Look, pids map[string]int) (gone []string) {
	r.registered, r.turns = map[string]registration{}, nil
	if !db.has("sessions.id", "messages.id") { // Hermes is only now creating it
		r.finder = finder{}
		return slices.Collect(maps.Keys(r.followed))
	}
	r.turns = db.turns(look.Now, f.abandoned())
	candidates := slices.AppendSeq(r.finder.find(db, look.Now.Add(-profiles.IdleLimit)), maps.Keys(r.turns))
	for id, pid := range pids {
		if r.registered[id] = (registration{db.current(id), pid}); pid != 0 {
			candidates = append(candidates, r.registered[id].current)
		}
	}
	candidates = slices.AppendSeq(append(candidates, r.wanted...), maps.Keys(r.followed))
	slices.Sort(candidates)
	for _, id := range slices.Compact(candidates) {
		record, exists := db.record(id)
		if !exists {
			gone = append(gone, id)
			continue
		}
		switch {
		case slices.Contains(r.wanted, id):
			r.followed[id] = &follower{wantedAt: look.Now}
		case r.followed[id] != nil:
		case record.ended:
			continue
		default:
			r.followed[id] = new(follower)
		}
		r.followed[id].read(db, record)
	}
	return gone
}
