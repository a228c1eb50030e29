package statedb

import (
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/tidwall/gjson"

	"github.com/ctxd-project/ctxd/profiles"
)

const (
	maxRegistryBytes = 4 << 20
	// newestAdmissions bounds the search of a table that only grows.
	newestAdmissions = 256
)

// An owner is a process that Hermes's registry of open sessions names.
type owner struct {
	pid     int
	started time.Time
}

// parseRegistry reads runtime/active_sessions.json. It takes nothing but these
// three fields from an entry, whose lease_id is a secret.
func parseRegistry(text []byte) map[string][]owner {
	entries := gjson.ParseBytes(text)
	if entries.IsObject() {
		entries = entries.Get("entries")
	}
	owners := map[string][]owner{}
	for _, entry := range entries.ForEach {
		if id, pid := entry.Get("session_id").Str, entry.Get("pid").Int(); id != "" && pid > 0 && pid < 1<<31 {
			owners[id] = append(owners[id], owner{int(pid), unixTime(entry.Get("process_start_time").Float())})
		}
	}
	return owners
}

// livePIDs maps each session in the registry to a process that still has it
// open, or to 0 if they have all died.
func livePIDs(registry string) map[string]int {
	text, _ := profiles.ReadText(registry, maxRegistryBytes) // without it, other evidence decides
	pids := map[string]int{}
	for id, owners := range parseRegistry(text) {
		pids[id] = 0
		for _, o := range owners {
			if o.alive() {
				pids[id] = o.pid
			}
		}
	}
	return pids
}

// alive also checks that the ID has not gone to a later process. Start times
// are worked out from the boot time, which drifts as the clock is set.
func (o owner) alive() bool {
	const drift = time.Minute
	if !profiles.ProcessAlive(o.pid) {
		return false
	}
	started, err := (&process.Process{Pid: int32(o.pid)}).CreateTime()
	return err != nil || o.started.IsZero() || time.UnixMilli(started).Sub(o.started) < drift
}

// turns returns the sessions with a turn or compaction under way, and until
// when that holds if the database does not change.
func (db *snapshot) turns(now time.Time, abandoned bool) map[string]time.Time {
	until := map[string]time.Time{}
	for table, key := range map[string]string{"session_turn_leases": "conversation_id", "compression_locks": "session_id"} {
		if !db.has(table+"."+key, table+".expires_at") {
			continue
		}
		for lease := range db.rows(`SELECT `+key+`, expires_at FROM `+table+` WHERE expires_at > ?`, now.Unix()) {
			id := db.current(lease.ColumnText(0))
			until[id] = latest(until[id], unixTime(lease.ColumnFloat(1)))
		}
	}
	// An admission has no expiry, and a crash leaves it started.
	if !abandoned && db.has("session_admissions.target_session_id", "session_admissions.status") {
		for _, id := range db.texts(`SELECT target_session_id FROM
			(SELECT target_session_id, status FROM session_admissions ORDER BY rowid DESC LIMIT ?)
			WHERE status = 'started'`, newestAdmissions) {
			until[db.current(id)] = now.Add(profiles.IdleLimit)
		}
	}
	return until
}
