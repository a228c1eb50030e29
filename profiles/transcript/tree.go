package transcript

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ctxd-project/ctxd/profiles"
)

const (
	// maxWatched bounds the watches on folders of old transcripts. Folders that
	// change are watched regardless; elsewhere a resumed session is found by
	// its writer.
	maxWatched = 512
	// A look that follows a sweep within sweepGap checks the folders only if
	// they are few. Full looks are frequent, and lost events are rare.
	sweepGap   = 5 * time.Second
	fewFolders = 64
	// listBatch is how many entries of a folder are examined in one step.
	listBatch = 64
)

// A tree finds recently written transcripts. It keeps nothing for an old one,
// and examines it again only when its folder gains or loses an entry.
type tree struct {
	folders map[string]*folder
	watched int
	swept   time.Time

	queue   []*folder // to be listed, the most recently modified last
	sorted  bool
	current *folder // being listed
	listing *os.File
}

type folder struct {
	path     string
	depth    int  // levels of folders below this one
	lasting  bool // it stays known while it does not exist
	modified time.Time
	watched  bool
	queued   bool
}

// add makes a folder known, whether or not it exists.
func (t *tree) add(w profiles.Watch, path string, depth int) {
	if t.folders[path] == nil {
		f := &folder{path: path, depth: depth, lasting: true}
		t.folders[path] = f
		t.watch(w, f)
		t.check(f)
	}
}

func (t *tree) remove(path string) {
	if f := t.folders[path]; f != nil && f.watched {
		t.watched--
	}
	delete(t.folders, path)
}

func (t *tree) watch(w profiles.Watch, f *folder) {
	if !f.watched {
		f.watched = true
		t.watched++
	}
	w.Dir(f.path)
}

// renew names the watched folders again, and queues those that have changed.
func (t *tree) renew(w profiles.Watch, now time.Time) {
	sweep := len(t.folders) <= fewFolders || now.Sub(t.swept).Abs() >= sweepGap
	if sweep {
		t.swept = now
	}
	for _, f := range t.folders {
		if f.watched {
			w.Dir(f.path)
		}
		if sweep || f.lasting {
			t.check(f)
		}
	}
}

func (t *tree) check(f *folder) {
	info, err := os.Stat(f.path)
	switch {
	case err == nil && info.IsDir():
		t.enqueue(f, info.ModTime())
	case f.lasting:
		f.modified = time.Time{}
	default:
		t.remove(f.path)
	}
}

func (t *tree) enqueue(f *folder, modified time.Time) {
	if modified.Equal(f.modified) {
		return
	}
	if f.modified = modified; !f.queued {
		f.queued, t.sorted = true, false
		t.queue = append(t.queue, f)
	}
}

// examine looks at a path that has changed or was listed. It returns the
// file's details if that is a transcript in a known folder.
func (t *tree) examine(path string) fs.FileInfo {
	if f := t.folders[path]; f != nil {
		t.check(f)
		return nil
	}
	parent, transcript := t.folders[filepath.Dir(path)], strings.HasSuffix(path, Extension)
	if parent == nil || parent.depth == 0 && !transcript {
		return nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case info.IsDir() && parent.depth > 0:
		f := &folder{path: path, depth: parent.depth - 1}
		t.folders[path] = f
		t.enqueue(f, info.ModTime())
	case info.Mode().IsRegular() && transcript:
		return info
	}
	return nil
}

// next returns a few more entries to examine, or false when all are listed.
func (t *tree) next(w profiles.Watch, now time.Time) ([]string, bool) {
	if t.current == nil {
		if len(t.queue) == 0 {
			return nil, false
		}
		t.open(w, now)
	}
	// A folder that could not be opened gives an error here too.
	names, err := t.listing.Readdirnames(listBatch)
	for i, name := range names {
		names[i] = filepath.Join(t.current.path, name)
	}
	if err != nil {
		t.close()
	}
	return names, true
}

func (t *tree) open(w profiles.Watch, now time.Time) {
	if !t.sorted {
		slices.SortFunc(t.queue, func(a, b *folder) int {
			return cmp.Or(a.modified.Compare(b.modified), cmp.Compare(a.path, b.path))
		})
		t.sorted = true
	}
	last := len(t.queue) - 1
	f := t.queue[last]
	t.queue, t.current, f.queued = t.queue[:last], f, false
	if t.folders[f.path] == f && (t.watched < maxWatched || f.depth > 0 || recent(f.modified, now)) {
		t.watch(w, f)
	}
	// The slash fails anything but a directory, where a FIFO would block.
	t.listing, _ = os.Open(f.path + "/")
}

func (t *tree) close() {
	t.listing.Close()
	t.current, t.listing = nil, nil
}

func recent(at, now time.Time) bool { return now.Sub(at) < profiles.IdleLimit }
