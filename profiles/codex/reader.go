package codex

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/transcript"
	"github.com/ctxd-project/ctxd/resolver"
)

// maxBases bounds the chain of files that rewinds and forks leave.
const maxBases = 64

// A rollout is one file of a thread. After a rewind or a fork, the history
// before it is the start of another file.
type rollout struct {
	log  transcript.Log[row]
	meta meta
	base *rollout
}

// meta is a rollout's first row.
type meta struct {
	id, parent    string
	subagent      bool
	cwd, provider string
	locks         bool // this version locks a thread for as long as it writes it
	base          string
	baseBytes     int64
}

func readMeta(path string) meta {
	first := transcript.FirstRow(path)
	if first.Get("type").Str != "session_meta" {
		return meta{}
	}
	p := first.Get("payload")
	name := func(path string) string { return transcript.Name(p.Get(path)) }
	return meta{
		id: name("id"), cwd: name("cwd"), provider: name("model_provider"),
		parent:   cmp.Or(name("parent_thread_id"), name("source.subagent.thread_spawn.parent_thread_id")),
		subagent: name("thread_source") == "subagent" || p.Get("source.subagent").Exists(),
		locks:    name("history_mode") == "paginated",
		base:     name("history_base.thread_id"), baseBytes: p.Get("history_base.end_byte_offset").Int(),
	}
}

func newRollout(path string, limit int64) *rollout {
	return &rollout{log: transcript.Log[row]{Path: path, Limit: limit, Parse: parseRow}}
}

// A reader follows one thread.
type reader struct {
	layout  *layout
	rollout *rollout
	account transcript.Account
	project project

	// The last known, for when the walk does not reach back to them.
	model, cwd string
	window     int
}

func (r *reader) Read(req transcript.Request) (transcript.Reading, error) {
	var w walk
	open, whole, err := r.walk(&w, req.Reload)
	r.remember(&w)
	stretch := r.account.Recall()
	if w.rows > 0 {
		stretch = w.stretch(r.model)
	}
	for _, log := range open {
		err = errors.Join(err, log.End())
	}
	if err != nil {
		return transcript.Reading{}, err
	}

	m := r.rollout.meta
	reading := transcript.Reading{NeedsWriter: m.locks, Session: profiles.Session{
		Parent: m.parent, Route: resolver.Route{Provider: m.provider, Model: r.model},
		LastActive: w.at,
	}}
	if cwd := cmp.Or(r.cwd, m.cwd); filepath.IsAbs(cwd) {
		reading.Cwd = filepath.Clean(cwd)
		if req.Reload || reading.Cwd != r.project.cwd {
			r.project.read(req.Watch, r.layout.home, reading.Cwd)
		}
	}
	reading.Facts, reading.Notes = facts{r.window, r.project.layers}, r.project.notes
	if m.subagent {
		reading.Kind = profiles.Subagent
	}
	if !whole {
		stretch.Unlisted = max(stretch.Unlisted, preambleTokens)
		reading.Notes = append(slices.Clip(reading.Notes), resolver.Note{Code: "history_missing", Message: "this thread continues a rollout that cannot be read, " +
			"so the estimate leaves its earlier turns out until the next response"})
	}
	r.account.Settle(stretch, &reading.Session)
	return reading, nil
}

// walk feeds w from the thread's files. It returns the logs that it has begun,
// and whether it found all the history that it needed.
func (r *reader) walk(w *walk, retry bool) (open []*transcript.Log[row], whole bool, err error) {
	defer w.finish()
	file := r.rollout
	for range maxBases {
		if err := file.log.Begin(); err != nil && file == r.rollout {
			return nil, true, err
		} else if err != nil {
			break
		}
		open = append(open, &file.log)
		first := file.meta.id == ""
		if first {
			file.meta = readMeta(file.log.Path)
		}
		for l := range file.log.Backward() {
			if w.take(item{&file.log, l}) {
				return open, true, nil
			}
		}
		if file.meta.base == "" || file.meta.baseBytes <= 0 {
			return open, true, nil
		}
		if first || retry && (file.base == nil || !transcript.HoldsAny(file.base.log.Path, "")) {
			file.base = r.layout.findBase(file)
		}
		if file = file.base; file == nil {
			break
		}
	}
	return open, w.settled() || w.count != nil, nil
}

func (r *reader) remember(w *walk) {
	if model := cmp.Or(w.model, r.model); model != r.model {
		r.model, r.window = model, 0
	}
	if w.windowModel == "" || w.windowModel == r.model {
		r.window = cmp.Or(w.window, r.window)
	}
	r.cwd = cmp.Or(w.cwd, r.cwd)
}
