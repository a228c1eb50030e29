package statedb

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/ctxd-project/ctxd/profiles"
)

// A follower is a session and what has been reported of it.
type follower struct {
	session
	wantedAt time.Time
	// orphanedAt is the session's last activity when its process was found dead.
	orphanedAt time.Time
	reported   report
}

type report struct {
	reading
	life profiles.Life
	pid  int
}

func (r *Reader) drop(id string, update *profiles.Update) {
	if f := r.followed[id]; f != nil && f.reported != (report{}) {
		update.Gone = append(update.Gone, id)
	}
	delete(r.followed, id)
}

// report adds the sessions that changed to an update, and drops the idle ones.
func (r *Reader) report(look profiles.Look, pids map[string]int, update *profiles.Update) {
	owners := map[string]int{}
	for id, pid := range pids {
		id = cmp.Or(r.registered[id].current, id)
		owners[id] = max(owners[id], pid)
	}
	for _, id := range slices.Sorted(maps.Keys(r.followed)) {
		f := r.followed[id]
		pid, registered := owners[id]
		now := report{f.reading, f.life(pid, registered, r.turns[id].After(look.Now)), pid}
		if now.life != profiles.Running && look.Now.Sub(latest(f.reading.activeAt, f.wantedAt)) > profiles.IdleLimit {
			r.drop(id, update)
			continue
		}
		samples := f.counter.ledger.TakeSamples()
		if f.reading == (reading{}) || now == f.reported && len(samples) == 0 {
			continue
		}
		f.reported = now
		update.Sessions = append(update.Sessions, profiles.Session{
			ID: id, Parent: now.parent, Cwd: now.cwd, Kind: now.kind, Route: now.route,
			LastActive: now.activeAt, Life: now.life, PID: now.pid,
			Tally: now.tally, Samples: samples, Facts: now.facts,
		})
	}
}

// life weighs the evidence. A crash leaves a session open, with a dead process
// in the registry; activity after that means that another has taken it up.
func (f *follower) life(pid int, registered, inTurn bool) profiles.Life {
	orphaned := registered && pid == 0
	if !orphaned {
		f.orphanedAt = time.Time{}
	} else if f.orphanedAt.IsZero() {
		f.orphanedAt = f.reading.activeAt
	}
	switch {
	case f.reading.ended:
		return profiles.Ended
	case pid != 0 || inTurn:
		return profiles.Running
	case orphaned && !f.reading.activeAt.After(f.orphanedAt):
		return profiles.Ended
	}
	return profiles.Unknown
}
