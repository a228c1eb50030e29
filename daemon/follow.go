package daemon

import (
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
	// What a session teaches is filed under its route, which takes the config.
	await(ctx, time.Now().Add(stallLimit), f.home.config.first)
	f.looker.run(ctx)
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
	_, _ = d.editSession(read.ID, func(_ *session, view *sessionView) error {
		old, next := view.followed, &followed{Session: read, by: f}
		next.Samples, next.Rejection = nil, nil // an error's body may quote the conversation
		if old != nil && old.Cwd == read.Cwd {
			next.realCwd = old.realCwd
		} else {
			next.realCwd = realPath(read.Cwd)
		}
		sameRoute := old != nil && old.Route == read.Route
		if !sameRoute {
			view.routeFollowed = view.reported == nil || read.Route.Model != "" && read.Route.Model != view.reported.Route.Model
			if view.routeFollowed {
				view.cited = resolver.Limit{}
			}
		}
		if old != nil {
			next.rejectedAt = old.rejectedAt
		}
		view.followed = next

		route := d.routeOf(view)
		// An anchor that predates a switch of model says nothing of the new one.
		if sameRoute && read.Tally.State == anchor.Anchored && read.Tally.Prompt != old.Tally.Prompt {
			d.learnFromResponse(view, route, read.Tally.Prompt, 0)
		}
		d.learnRatio(route, read.Samples)
		if r := read.Rejection; r != nil && !r.At.Equal(next.rejectedAt) {
			next.rejectedAt = r.At
			d.learnFromRejection(view, route, rejection.Read(r.Status, r.Body), r.At, 0)
		}
		return nil
	})
}

func (f *follower) drop(id string) {
	f.watchExit(id, 0)
	delete(f.following, id)
	_, _ = f.home.d.editSession(id, func(_ *session, view *sessionView) error {
		// A copy of the session in another home may have taken over.
		if view.followed != nil && view.followed.by == f {
			view.followed, view.routeFollowed = nil, false
		}
		return nil
	})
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
