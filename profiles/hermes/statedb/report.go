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
	owner    int // the last process that the registry named for it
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
		now := report{reading: f.reading}
		now.life, now.pid = f.life(pid, registered, r.turns[id].After(look.Now))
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

// life weighs the evidence, and names the process whose exit would change it.
// A session can stay open in the database after its process has gone, whether
// or not that left the registry first; later activity means that another has
// taken it up.
func (f *follower) life(pid int, registered, inTurn bool) (life profiles.Life, watch int) {
	if f.owner = cmp.Or(pid, f.owner); pid != 0 || !registered && profiles.ProcessAlive(f.owner) {
		watch = f.owner
	}
	orphaned := watch == 0 && (registered || f.owner != 0)
	if !orphaned {
		f.orphanedAt = time.Time{}
	} else if f.orphanedAt.IsZero() {
		f.orphanedAt = f.reading.activeAt
	}
	switch {
	case f.reading.ended:
		return profiles.Ended, 0
	case pid != 0 || inTurn:
		return profiles.Running, watch
	case orphaned && !f.reading.activeAt.After(f.orphanedAt):
		return profiles.Ended, 0
	}
	return profiles.Unknown, watch
}
