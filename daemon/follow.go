package daemon

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/resolver"
	"github.com/ctxd-project/ctxd/resolver/rejection"
)

// reapDelay gives a parent time to reap an agent that has exited. Until then
// the process still seems to exist.
const reapDelay = 500 * time.Millisecond

// A follower carries one home's sessions from its reader into the registry.
type follower struct {
	home   *home
	agent  string
	reader profiles.Home
	looker *looker

	following map[string]exitWatch // by session ID; owned by the looker's goroutine
}

type exitWatch struct {
	pid  int
	stop func()
}

func (h *home) newFollower(reader profiles.Home, agent string) *follower {
	f := &follower{home: h, agent: agent, reader: reader, following: map[string]exitWatch{}}
	f.looker = h.d.newLooker(h.dir, f.look, func(trouble resolver.Note) {
		h.publish(func(facts *homeFacts) { facts.sessionTrouble = trouble })
	})
	return f
}

func (f *follower) run(ctx context.Context) {
	// What a session teaches is filed under its route, which takes the config,
	// and is weighed against what that route had taught before.
	await(ctx, time.Now().Add(stallLimit), f.home.config.first, f.home.d.keeper.first)
	f.looker.run(ctx)
	if f.home.d.ctx.Err() != nil {
		return // the last answers and reports still need the sessions
	}
	for id := range f.following {
		f.drop(id)
	}
}

func (f *follower) look(look profiles.Look) time.Duration {
	update := f.reader.Sessions(look)
	for _, id := range update.Gone {
		f.drop(id)
	}
	for _, read := range update.Sessions {
		f.put(read)
		f.watchExit(read.ID, read.PID)
	}
	if !slices.Equal(update.Notes, f.home.state.Load().sessionNotes) {
		f.home.publish(func(facts *homeFacts) { facts.sessionNotes = update.Notes })
	}
	return update.Again
}

func (f *follower) put(read profiles.Session) {
	d := f.home.d
	next := &followed{Session: read, by: f}
	next.Samples, next.Rejection = nil, nil // an error's body may quote the conversation
	if read.Rejection != nil {
		next.rejectedAt = read.Rejection.At
	}
	next.LastActive = notAfter(read.LastActive, d.now())
	if s := d.sessions.find(read.ID); s != nil {
		if old := s.view.Load().followed; old != nil && old.Cwd == read.Cwd {
			next.realCwd = old.realCwd
		}
	}
	if next.realCwd == "" {
		next.realCwd = profiles.RealPath(read.Cwd)
	}
	_, _ = d.editSession(read.ID, func(s *session, view *sessionView) error {
		old := view.followed
		f.replaceCopy(s, view, next)
		if view.followed == next {
			d.learnFromReading(view, old, read)
		}
		return nil
	})
}

func (f *follower) drop(id string) {
	f.watchExit(id, 0)
	delete(f.following, id)
	_, _ = f.home.d.editSession(id, func(s *session, view *sessionView) error {
		f.replaceCopy(s, view, nil)
		return nil
	})
}

// replaceCopy swaps this home's reading of a session for next, or for none. A
// cloned home holds the same IDs, and the copy that went on longest is shown.
func (f *follower) replaceCopy(s *session, view *sessionView, next *followed) {
	s.copies = slices.DeleteFunc(s.copies, func(c *followed) bool { return c.by == f })
	if next != nil {
		s.copies = append(s.copies, next)
	}
	old := *view
	if len(s.copies) == 0 {
		view.followed, view.outdated = nil, false
		return
	}
	view.followed = slices.MinFunc(s.copies, func(a, b *followed) int {
		return cmp.Or(b.LastActive.Compare(a.LastActive), cmp.Compare(a.by.home.dir, b.by.home.dir))
	})
	view.readerCounted = view.readerCounted || view.followed.Tally.Prompt > 0
	if old.followed != nil && old.followed.Route == view.followed.Route {
		return
	}
	d := f.home.d
	view.outdated = d.readerDisagrees(view)
	if (old.followed != nil || old.reported != nil) && d.routeOf(&old) != d.routeOf(view) {
		view.cited = resolver.Limit{}
	}
}

// readerDisagrees reports whether the files name another model than the reports.
func (d *daemon) readerDisagrees(view *sessionView) bool {
	return view.followed != nil && view.reported != nil && view.followed.Route.Model != "" &&
		d.routeOf(&sessionView{followed: view.followed}).Model != view.reported.Route.Model
}

// learnFromReading files what is new in a reading of a session.
func (d *daemon) learnFromReading(view *sessionView, old *followed, read profiles.Session) {
	// After a reported switch, the files may still be telling of the model before.
	if !view.outdated && d.readerDisagrees(view) {
		view = &sessionView{followed: view.followed}
	}
	route := d.routeOf(view)
	// An anchor that predates a switch of model says nothing of the new one.
	if old != nil && old.by == view.followed.by && old.Route == read.Route && read.Tally.State == anchor.Anchored && read.Tally.Prompt != old.Tally.Prompt {
		d.learnFromResponse(view, route, read.Tally.Prompt, 0)
	}
	d.learnRatio(route, read.Samples)
	if r := read.Rejection; r != nil && (old == nil || !r.At.Equal(old.rejectedAt)) {
		d.learnFromRejection(view, route, rejection.Read(r.Status, r.Body), r.At, 0)
	}
}

// watchExit has the reader look again as soon as a session's process ends, so
// that a crashed agent leaves the prompt without any polling.
func (f *follower) watchExit(id string, pid int) {
	watch := f.following[id]
	if watch.pid != pid {
		if watch.stop != nil {
			watch.stop()
		}
		if watch = (exitWatch{pid: pid}); pid > 0 {
			lookAgain := func() { f.looker.ask(errand{full: true}) }
			watch.stop = afterExit(pid, func() {
				lookAgain()
				time.AfterFunc(reapDelay, lookAgain)
			})
		}
	}
	f.following[id] = watch
}
