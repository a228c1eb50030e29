package statedb_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/internal/e2e/hermes/standin"
	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/hermes/statedb"
	"github.com/ctxd-project/ctxd/resolver"
)

func TestKindsAndDirectories(t *testing.T) {
	t.Parallel()
	home, _ := setUp(t, `connect()
		Session("cli", cwd="/a", git_repo_root="/", config={"max_tokens": 4096})
		Session("tui", source="tui", git_repo_root="/b")
		Session("cron", source="cron"); Session("chat", source="telegram"); Session("sub", source="subagent")
		Session("delegate", parent_session_id="cli", config={"_delegate_from": "cli"})
		Session("unmarked", parent_session_id="cli")
		Session("branch", parent_session_id="cli", cwd="/c", config={"_branched_from": "cli"})
		Session("parent", cwd="/d").compact_into("child")`)
	sessions := observe(t, home).settle()
	got := map[string]string{}
	for id, s := range sessions {
		got[id] = string(s.Kind) + s.Cwd
	}
	want := map[string]string{
		"cli": "/a", "tui": "/b", "cron": "cron", "chat": "chat", "sub": "subagent",
		"delegate": "subagent/a", "unmarked": "subagent/a", "branch": "/c", "child": "/d",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
	if facts := sessions["cli"].Facts; facts != (statedb.Facts{MaxTokens: 4096}) {
		t.Errorf("facts are %v", facts)
	}
}

func TestRoute(t *testing.T) {
	t.Parallel()
	home, hermes := setUp(t, "connect(); s = Session(model='a')")
	o := observe(t, home)
	route := func(name string) resolver.Route {
		return resolver.Route{Model: name, Provider: "p" + name, BaseURL: "http://" + name}
	}
	for _, step := range []struct {
		script    string
		want      resolver.Route
		ambiguous bool // a reader that attaches now cannot tell a failover from a fresh /model
	}{
		{script: ``, want: resolver.Route{Model: "a"}},
		{script: `s.update(billing_provider="pa", billing_base_url="http://a"); s.use("a", "pa", "http://a")`, want: route("a")},
		{script: `s.use("t", "pt", "http://t", task="title")`, want: route("a")},
		{script: `s.use("f", "pf", "http://f")`, want: route("f")},
		{script: `s.switch("b", "pb", "http://b")`, want: route("b")},
		{script: `s.use("b", "pb", "http://b")`, want: route("b")},
		{script: `s.use("f", "pf", "http://f")`, want: route("f"), ambiguous: true},
	} {
		hermes.Do(step.script)
		if got := o.settle()["s"].Route; got != step.want {
			t.Errorf("after %s the route is %v, want %v", step.script, got, step.want)
		}
		if got := observe(t, home).settle()["s"].Route; got != step.want && !step.ambiguous {
			t.Errorf("attaching after %s gives %v, want %v", step.script, got, step.want)
		}
	}
}

func (o *observer) wantLives(when string, want map[string]profiles.Life) {
	o.t.Helper()
	got := map[string]profiles.Life{}
	for id, s := range o.settle() {
		got[id] = s.Life
	}
	if !maps.Equal(got, want) {
		o.t.Errorf("%s: got %v, want %v", when, got, want)
	}
}

func TestLiveness(t *testing.T) {
	t.Parallel()
	type lives = map[string]profiles.Life
	home, hermes := setUp(t, `connect()
		old = Session("old", age=HOUR); old.turn(900)
		Session("root", age=HOUR).compact_into("middle").compact_into("tip")
		Session("fork", age=HOUR, parent_session_id="middle", config={"_branched_from": "middle"})
		Session("admitted", age=HOUR); Session("done").end(); s = Session()`)
	o := observe(t, home)
	o.wantLives("at first", lives{"s": profiles.Unknown})

	hermes.Do(`s.end(); old.register()
		insert("session_turn_leases", conversation_id="root", expires_at=time.time() + 300)
		insert("session_admissions", target_session_id="admitted", status="started")`)
	o.wantLives("with evidence", lives{"s": profiles.Ended, "old": profiles.Running, "tip": profiles.Running, "admitted": profiles.Running})
	if s := o.sessions["old"]; s.PID == 0 || strings.Contains(fmt.Sprintf("%+v %+v", s, o.reader), "secret") {
		t.Errorf("want a process and no lease ID: %+v", s)
	}

	if again := o.look(false).Again; again < 200*time.Second || again > 300*time.Second {
		t.Errorf("the next look is in %v, want it when the lease runs out", again)
	}

	hermes.Kill()
	o.later = 301 * time.Second
	o.wantLives("after a crash", lives{"s": profiles.Ended})
	o.later = profiles.IdleLimit + time.Second
	o.wantLives("much later", lives{})
}

func TestADeadOwnerEndsASessionUntilItIsActiveAgain(t *testing.T) {
	t.Parallel()
	home, hermes := setUp(t, "connect(); s = Session(); s.register(started=time.time() - HOUR)")
	o := observe(t, home)
	o.wantLives("the process ID has been used again", map[string]profiles.Life{"s": profiles.Ended})
	hermes.Do("s.turn(900)")
	o.wantLives("after a turn", map[string]profiles.Life{"s": profiles.Unknown})
}

func TestAnOwnerThatLeavesTheRegistryEndsASessionByExiting(t *testing.T) {
	t.Parallel()
	home, hermes := setUp(t, "connect(); s = Session(); s.turn(900); s.register()")
	o := observe(t, home)
	o.settle()
	hermes.Do(`(HOME / "runtime" / "active_sessions.json").write_text("{}")`)
	if s := o.settle()["s"]; s.Life != profiles.Unknown || s.PID == 0 {
		t.Errorf("while the process runs: %+v", s)
	}
	hermes.Exit()
	o.wantLives("after its exit", map[string]profiles.Life{"s": profiles.Ended})
}

func TestOldSessionsAreFoundWhenResumedOrAskedFor(t *testing.T) {
	t.Parallel()
	home, hermes := setUp(t, `connect()
		a, b, c, d = [Session(name, age=HOUR) for name in "abcd"]; c.turn(900); c.end(); d.update(last_activity_at=time.time())
		for i in range(100): Session(f"dead{i}", age=HOUR).say("user", "hi")`)
	o := observe(t, home)
	ids := func() []string { return slices.Sorted(maps.Keys(o.settle())) }
	if got := ids(); !slices.Equal(got, []string{"d"}) {
		t.Errorf("at first: %v", got)
	}
	hermes.Do(`a.age = 0; a.say("user", "back"); b.update(last_activity_at=time.time()); d.fill(600)`)
	o.look(true)
	if got := ids(); !slices.Equal(got, []string{"a", "b", "d"}) {
		t.Errorf("after resuming: %v", got)
	}
	if c := o.settle("c", "unknown")["c"]; c.Life != profiles.Ended || c.Tally.Prompt != 900 {
		t.Errorf("asked for by ID: %+v", c)
	}
	hermes.Do(`sql("DELETE FROM sessions WHERE id = 'a'")`)
	if got := ids(); !slices.Equal(got, []string{"b", "c", "d"}) {
		t.Errorf("after a deletion: %v", got)
	}
}

func TestOldSchemaAndItsMigration(t *testing.T) {
	t.Parallel()
	home, hermes := setUp(t, `connect(old=True); s = Session(); s.say("user", "hi"); s.say("assistant", "hello")`)
	o := observe(t, home)
	if got, want := countsOf(o.settle()["s"]), (counts{anchor.Estimated, 0, 2}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	hermes.Do(`sql("ALTER TABLE sessions ADD cwd TEXT"); s.update(cwd="/a"); s.turn(900)`)
	if s := o.settle()["s"]; s.Cwd != "/a" || countsOf(s) != (counts{anchor.Anchored, 900, 0}) {
		t.Errorf("after adding a column: %+v", s)
	}
}

func TestLeavesNoTraceAndDoesNotWakeItself(t *testing.T) {
	t.Parallel()
	home, hermes := setUp(t, "connect(); s = Session(); s.turn(900)")
	o := observe(t, home)
	o.settle()
	hermes.Do(`sql("PRAGMA busy_timeout = 0"); assert db.execute("PRAGMA wal_checkpoint(truncate)").fetchone()[0] == 0
		s.turn(950)`)
	watched := func() (state string) {
		for _, path := range slices.Sorted(maps.Keys(o.watched)) {
			if info, err := os.Stat(path); err == nil {
				state += fmt.Sprint(path, info.Size(), info.ModTime())
			}
		}
		return state
	}
	check := func(when string, files ...string) {
		t.Helper()
		before := watched()
		if got := observe(t, home).settle()["s"].Tally.Prompt; got != 950 || watched() != before {
			t.Errorf("%s: the prompt is %d, and watched files went from %s to %s", when, got, before, watched())
		}
		if got := fileNames(t, home); !slices.Equal(got, files) {
			t.Errorf("%s: the home holds %v, want %v", when, got, files)
		}
	}
	all := []string{"state.db", "state.db-shm", "state.db-wal"}
	check("while Hermes runs", all...)
	hermes.Kill()
	index := filepath.Join(home, "state.db-shm")
	rig.Must(t, os.WriteFile(index, nil, 0o600))
	check("after a crash", all...)
	if text, err := os.ReadFile(index); err != nil || len(text) > 0 {
		t.Errorf("the index was rebuilt: %d bytes, %v", len(text), err)
	}
	rig.Must(t, os.Remove(index))
	check("in a copy without the index", "state.db", "state.db-wal")
	hermes = standin.Start(t, home)
	hermes.Do("connect()")
	o.settle()
	hermes.Exit()
	check("after an exit", "state.db")
	if update := o.look(true); len(update.Sessions) > 0 || update.Again > 0 {
		t.Errorf("with nothing new: %+v", update)
	}
}

func TestWaitsOutAWriterByLookingAgain(t *testing.T) {
	t.Parallel()
	for _, journal := range []string{"wal", "delete"} {
		home, hermes := setUp(t, fmt.Sprintf("connect(journal=%q); s = Session(); s.turn(900); Session('old', age=HOUR)", journal))
		o := observe(t, home)
		o.settle()
		hermes.Do(`sql("BEGIN EXCLUSIVE"); s.turn(950)`)
		if update := o.look(true, "old"); update.Again == 0 || len(update.Notes) > 0 || o.sessions["s"].Tally.Prompt != 900 {
			t.Errorf("%s, during a transaction: %+v", journal, update)
		}
		hermes.Do(`sql("COMMIT")`)
		if sessions := o.settle(); sessions["s"].Tally.Prompt != 950 || len(sessions) != 2 {
			t.Errorf("%s, after it: %+v", journal, sessions)
		}
	}
}

func TestDamagedMissingAndLinkedFiles(t *testing.T) {
	t.Parallel()
	source, hermes := setUp(t, "connect(); Session().turn(900)")
	home := t.TempDir()
	path := filepath.Join(home, "state.db")
	o := observe(t, home)
	if len(o.settle()) > 0 || len(fileNames(t, home)) > 0 {
		t.Error("an empty home gave sessions or files")
	}
	rig.Must(t, os.WriteFile(path, nil, 0o600))
	o.settle()

	rig.Must(t, os.Remove(path))
	rig.Must(t, os.Symlink(filepath.Join(source, "state.db"), path))
	if o.settle()["s"].Tally.Prompt != 900 || !o.watched[filepath.Join(source, "state.db-wal")] {
		t.Errorf("through a link: %+v, watching %v", o.sessions, o.watched)
	}

	hermes.Exit()
	rig.Must(t, os.WriteFile(path, []byte(strings.Repeat("not a database ", 100)), 0o600))
	if update := o.look(false); len(update.Notes) != 1 || o.sessions["s"].Tally.Prompt != 900 {
		t.Errorf("a damaged file must keep the last values and add a note: %+v", update)
	}
	rig.Must(t, os.Remove(path))
	if len(o.settle()) > 0 {
		t.Errorf("after a deletion: %+v", o.sessions)
	}
}
