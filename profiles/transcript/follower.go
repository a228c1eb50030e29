package transcript

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/resolver"
)

const (
	// scanBudget is how much of the history one look examines, counted in
	// transcripts: a few milliseconds. The rest waits for the next look.
	scanBudget = 1000
	stepCost   = 10 // to open or list a folder
	attachCost = 50 // to attach to a transcript
	// maxSessions bounds what a scan attaches to, as when a copy has given every
	// old transcript a new time. Sessions that show any other sign are exempt.
	maxSessions = 1024
	// searchGap spaces the searches for a session that has no transcript, as
	// none has before its first prompt.
	searchGap = 20 * time.Second
)

// A Follower keeps up with the sessions of one home. It provides the Sessions
// and Close methods of a [profiles.Home].
type Follower struct {
	layout Layout
	tree   tree
	byID   map[string]*session
	byPath map[string]*session

	writers map[string]Writer
	kept    bool
	missing map[string]time.Time // when each ID was last searched for in vain
	crowded bool                 // a scan has met maxSessions
	notes   []resolver.Note

	// The look in progress.
	look    profiles.Look
	touched map[*session]bool
	gone    []string
}

// NewFollower returns a follower that has read nothing yet.
func NewFollower(layout Layout) *Follower {
	return &Follower{
		layout: layout, tree: tree{folders: map[string]*folder{}},
		byID: map[string]*session{}, byPath: map[string]*session{},
		missing: map[string]time.Time{}, touched: map[*session]bool{},
	}
}

// A Mention is a hint with the session and transcript that it names.
type Mention struct {
	ID, Path string
	Hint     profiles.Hint
}

// Follow reports what has changed since the previous look.
func (f *Follower) Follow(look profiles.Look, mentions ...Mention) profiles.Update {
	f.look = look
	if look.Full {
		f.renew()
	}
	callRoll := look.Full
	for _, m := range mentions {
		f.heed(m)
	}
	for _, path := range look.Changed {
		callRoll = f.notice(path) || callRoll
	}
	if callRoll {
		f.callRoll()
	}
	for _, id := range look.Want {
		if s := f.find(id, ""); s != nil {
			s.wanted = look.Now
		}
	}
	var update profiles.Update
	// A status line is waiting for a look with a hint.
	if len(mentions) == 0 {
		f.scan()
	}
	update.Sessions = f.publish()
	if f.tree.current != nil || len(f.tree.queue) > 0 {
		update.Again = time.Millisecond
	}
	update.Gone, update.Notes, f.gone = f.gone, f.notes, nil
	return update
}

// Close releases the folder that a scan may have open.
func (f *Follower) Close() { f.tree.close() }

// renew names every watch again, and checks every followed session.
func (f *Follower) renew() {
	root, depth := f.layout.Tree()
	f.tree.add(f.look, root, depth)
	f.tree.renew(f.look, f.look.Now)
	maps.DeleteFunc(f.missing, func(_ string, at time.Time) bool { return f.look.Now.Sub(at).Abs() > searchGap })
	for _, s := range f.byID {
		if s.expired(f.look.Now) && !slices.Contains(f.look.Want, s.id) {
			f.drop(s)
		} else {
			f.refresh(s, true, nil)
		}
	}
}

// notice deals with one changed path, and reports whether the roll may differ.
func (f *Follower) notice(path string) bool {
	if s := f.byPath[path]; s != nil {
		if !f.touched[s] {
			f.refresh(s, false, nil)
		}
		return s.life == profiles.Ended
	}
	if dir := f.layout.RollDir(); path == dir || filepath.Dir(path) == dir {
		return true
	}
	for _, s := range f.byID {
		if slices.Contains(s.needs, path) {
			f.refresh(s, true, nil)
		}
	}
	info := f.examine(path)
	return info != nil && recent(info.ModTime(), f.look.Now) && f.offer(path, info)
}

func (f *Follower) callRoll() {
	f.look.Dir(f.layout.RollDir())
	f.writers, f.kept = f.layout.Roll()
	for id, writer := range f.writers {
		if writer.Life == profiles.Running {
			f.find(id, writer.Cwd)
		}
	}
	for _, s := range f.byID {
		f.touched[s] = true
	}
}

// heed reads the transcript that a hint names, wherever it is.
func (f *Follower) heed(m Mention) {
	s := f.byID[m.ID]
	if m.Path == "" && s == nil {
		s = f.find(m.ID, "")
	}
	if s == nil || s.path != m.Path && isOtherFile(m.Path, s.info) {
		s = f.attach(m.ID, m.Path)
	}
	s.hinted = f.look.Now
	f.refresh(s, false, &m.Hint)
}

func isOtherFile(path string, known fs.FileInfo) bool {
	info, err := os.Stat(path)
	return err == nil && !os.SameFile(info, known)
}

// find follows the session with the given ID, if it has a transcript.
func (f *Follower) find(id, cwd string) *session {
	if f.byID[id] == nil && f.missing[id].IsZero() && ValidID(id) {
		if path := f.layout.Find(id, cwd); path != "" {
			f.refresh(f.attach(id, path), false, nil)
		} else if len(f.missing) < maxSessions {
			f.missing[id] = f.look.Now
		}
	}
	return f.byID[id]
}

// scan examines more of the folders that are new or have changed.
func (f *Follower) scan() {
	for budget := scanBudget; budget > 0; {
		paths, more := f.tree.next(f.look, f.look.Now)
		if !more {
			return
		}
		budget -= stepCost
		for _, path := range paths {
			// Folders are not charged for, or a home with many would spend the
			// first look on learning which is the most recent.
			info := f.examine(path)
			if info == nil {
				continue
			}
			if budget--; f.byPath[path] != nil || !recent(info.ModTime(), f.look.Now) {
				continue
			}
			if f.crowded = len(f.byID) >= maxSessions; !f.crowded && f.offer(path, info) {
				budget -= attachCost
			}
		}
	}
}

// examine is the tree's, but any transcript may be one that was missing.
func (f *Follower) examine(path string) fs.FileInfo {
	info := f.tree.examine(path)
	if info != nil {
		clear(f.missing)
	}
	return info
}

// offer follows a transcript, unless its session has a better one.
func (f *Follower) offer(path string, info fs.FileInfo) bool {
	id := f.layout.Identify(path)
	if s := f.byID[id]; !ValidID(id) || s != nil && !s.yieldsTo(path, info) {
		return false
	}
	f.refresh(f.attach(id, path), false, nil)
	return true
}

// attach makes path the session's transcript. The caller refreshes it.
func (f *Follower) attach(id, path string) *session {
	if other := f.byPath[path]; other != nil && path != "" {
		f.drop(other)
	}
	s := f.byID[id]
	if s == nil {
		f.makeRoom()
		s = &session{id: id}
		f.byID[id] = s
	}
	delete(f.byPath, s.path)
	s.path, s.info, s.reader = path, nil, f.layout.Open(path)
	f.byPath[path] = s
	return s
}

// makeRoom drops the idlest session when even the exempt ones are too many.
func (f *Follower) makeRoom() {
	if len(f.byID) >= 2*maxSessions {
		f.drop(slices.MinFunc(slices.Collect(maps.Values(f.byID)), func(a, b *session) int { return a.touched().Compare(b.touched()) }))
	}
}

func (f *Follower) refresh(s *session, reload bool, hint *profiles.Hint) {
	if s.refresh(f.look, reload, hint) {
		f.drop(s)
		return
	}
	f.touched[s] = true
	if s.folder == "" && s.reading.Children != "" {
		s.folder = s.reading.Children
		f.tree.add(f.look, s.folder, 0)
	}
}

func (f *Follower) drop(s *session) {
	delete(f.byID, s.id)
	delete(f.byPath, s.path)
	delete(f.touched, s)
	f.tree.remove(s.folder)
	if s.shown != nil {
		f.gone = append(f.gone, s.id)
	}
}
