package daemon

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/resolver"
	"github.com/ctxd-project/ctxd/watcher"
)

const (
	// stallLimit is how long a look may take before answers say they are stale.
	stallLimit = 2 * time.Second
	// A look that takes heavyLook has read enough to be worth trimming after.
	heavyLook = 20 * time.Millisecond
)

// A looker is a goroutine that looks at some files whenever they change or it
// is asked to. It is the only place where those files are waited for.
type looker struct {
	d       *daemon
	subject string // the directory or file that notes name
	look    func(profiles.Look) (again time.Duration)
	// alwaysFull says that look names all its paths every time.
	alwaysFull bool
	// report is told when the looker's own trouble begins, changes or ends.
	report func(trouble resolver.Note)

	first chan struct{} // closed after the first look
	asked bell

	mu   sync.Mutex
	next errand

	stalled atomic.Bool
	status  sync.Mutex // orders reports of trouble
	looking bool
	trouble resolver.Note
}

// An errand is what callers want from the next look.
type errand struct {
	full  bool
	want  []string
	hints []profiles.Hint
	done  chan struct{}
}

func (d *daemon) newLooker(subject string, look func(profiles.Look) time.Duration, report func(resolver.Note)) *looker {
	first := make(chan struct{})
	return &looker{d: d, subject: subject, look: look, report: report, first: first, asked: newBell(), next: errand{full: true, done: first}}
}

// maxErrands bounds what can pile up behind a stalled look.
const maxErrands = 256

// ask returns a channel that is closed once a look that began after this call
// has ended, or the looker has.
func (l *looker) ask(e errand) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.next.full = l.next.full || e.full
	if len(l.next.want)+len(l.next.hints) < maxErrands {
		l.next.want = append(l.next.want, e.want...)
		l.next.hints = append(l.next.hints, e.hints...)
	}
	l.asked.ring()
	return l.next.done
}

// take hands over the pending errand and begins a new one.
func (l *looker) take() errand {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-l.asked:
	default:
	}
	e := l.next
	l.next = errand{done: make(chan struct{})}
	return e
}

func (l *looker) run(ctx context.Context) {
	group := l.d.watcher.Group()
	defer group.Close()
	stall := time.AfterFunc(stallLimit, l.noteStall)
	defer stall.Stop()
	for ctx.Err() == nil {
		e := l.take()
		l.setStatus(true, nil)
		stall.Reset(stallLimit)
		again, trouble := l.once(group, e)
		stall.Stop()
		l.setStatus(false, &trouble)
		close(e.done)

		var due <-chan time.Time
		if again > 0 {
			due = time.After(again)
		}
		select {
		case <-ctx.Done():
		case <-group.C():
		case <-l.asked:
		case <-due:
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.next.done)
}

func (l *looker) once(group *watcher.Group, e errand) (again time.Duration, trouble resolver.Note) {
	began := time.Now()
	changed, full := group.Take()
	full = full || e.full || l.alwaysFull
	look := profiles.Look{Watch: group, Now: l.d.now(), Full: full, Changed: changed, Want: e.want, Hints: e.hints}
	if !l.d.guard("reading "+l.subject, func() { again = l.look(look) }) {
		return 0, resolver.Note{Code: "stale", Message: "ctxd failed while reading " + l.subject + "; its log has the details", Fix: "ctxd stop"}
	}
	if full {
		group.Sweep()
	}
	if time.Since(began) > heavyLook {
		l.d.trimSoon()
	}
	if err := group.Err(); err != nil {
		trouble = resolver.Note{Code: "watch_degraded", Message: fmt.Sprintf("changes in %s may show late: %v", l.subject, err), Fix: moreWatches()}
	}
	return again, trouble
}

// moreWatches returns the command that raises the system's limit on watches.
func moreWatches() string {
	if runtime.GOOS == "darwin" {
		return "sudo launchctl limit maxfiles 65536 200000"
	}
	return "sudo sysctl fs.inotify.max_user_watches=524288 fs.inotify.max_user_instances=1024"
}

func (l *looker) setStatus(looking bool, trouble *resolver.Note) {
	l.status.Lock()
	defer l.status.Unlock()
	l.looking = looking
	l.stalled.Store(false)
	if trouble != nil {
		l.setTroubleLocked(*trouble)
	}
}

func (l *looker) noteStall() {
	l.status.Lock()
	defer l.status.Unlock()
	if l.looking {
		l.stalled.Store(true)
		l.setTroubleLocked(resolver.Note{Code: "stale", Message: "a read in " + l.subject + " has stalled; these are the last values seen", Fix: resolver.Command("df", l.subject)})
	}
}

func (l *looker) setTroubleLocked(trouble resolver.Note) {
	if trouble != l.trouble {
		l.trouble = trouble
		l.report(trouble)
	}
}
