package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

func editState(r *rig.Rig, sql string) {
	db, err := sqlite3.Open(r.Path(stateFile))
	rig.Must(r.T, err)
	defer db.Close()
	rig.Must(r.T, db.Exec(sql))
}

func TestDamagedStateIsSetAside(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(r *rig.Rig){
		"garbage":   func(r *rig.Rig) { r.Write(stateFile, rig.Words(2000)) },
		"truncated": func(r *rig.Rig) { r.Write(stateFile, r.Read(stateFile)[:6000]) },
		"no table":  func(r *rig.Rig) { editState(r, "DROP TABLE segment") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			d := r.Start()
			r.Report("session.usage", rig.Usage("old", 1000, 0))
			d.Stop()
			damage(r)
			damaged := r.Read(stateFile)

			d = r.Start()
			awaitNote(r, "state_corrupt", true)
			if r.Read(stateFile+".corrupt") != damaged {
				t.Error("the file set aside is not the damaged one")
			}
			r.Report("session.usage", rig.Usage("new", 2000, 0))
			d.Kill()
			r.Start()
			awaitNote(r, "state_corrupt", false)
			wantUsed(r, "new", 2000)
		})
	}
}

func TestNewerStateIsLeftUntouched(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Start().Stop()
	editState(r, "PRAGMA user_version = 2")
	before := r.Read(stateFile)
	d := r.Start()
	status := r.Report("session.usage", rig.Usage("s", 1000, 0))
	if note := rig.FindNote(status.Notes, "state_memory"); note == nil || status.Anchor.Used != 1000 {
		t.Fatalf("%+v", status)
	}
	d.Stop()
	if leftovers, _ := filepath.Glob(r.Path(stateFile + "-*")); r.Read(stateFile) != before || len(leftovers) > 0 {
		t.Fatalf("the newer file was touched; beside it: %v", leftovers)
	}
}

func TestSecondDaemonRunsFromMemoryUntilTheStateIsFree(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	first := r.Start()
	r.Report("session.usage", rig.Usage("first", 1000, 0))
	r.Socket = r.Path("second.sock")
	r.Setenv("CTXD_SOCKET", r.Socket)
	second := r.Start()
	awaitNote(r, "state_memory", true)
	r.Report("session.usage", rig.Usage("second", 2000, 0))

	first.Stop()
	awaitNote(r, "state_memory", false)
	second.Kill()
	r.Start()
	wantUsed(r, "first", 1000)
	wantUsed(r, "second", 2000)
}

func TestTakeOverKeepsWhatBothDaemonsAcknowledged(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	first := r.Start()
	route := ipc.Selector{Provider: "custom", Model: "m"}
	r.Report("session.open", ipc.OpenParams{Selector: ipc.Selector{Session: "s", Provider: route.Provider, Model: route.Model}})
	r.Call("session.error", ipc.ErrorParams{Session: "s", Status: 400, Body: "maximum context length is 70000 tokens"}, nil)
	r.Report("session.messages", rig.Appending("s", rig.Message("user", "one"), rig.Message("assistant", "two")))

	r.Socket = r.Path("second.sock")
	r.Setenv("CTXD_SOCKET", r.Socket)
	second := r.Start()
	r.Report("session.messages", rig.Appending("s", rig.Message("user", "three")))
	note := rig.FindNote(r.Report("session.usage", rig.Usage("s", 5000, 0)).Notes, "state_memory")
	rig.Contains(t, r.Run(r.Command("sh", "-c", note.Fix)).Stdout, "Stopped")
	first.Wait()
	second.Stop() // without waiting for its next attempt at the file

	r.Start()
	if s := r.Report("session.messages", rig.Appending("s")); s.Anchor.Messages != 3 || s.Anchor.Used != 5000 || s.Window.Route.Model != "m" {
		t.Errorf("the session: %+v", s)
	}
	if w := r.Status(route).Window; w.Tokens != 70_000 {
		t.Errorf("the route: %+v", w)
	}
}

func TestDeletedStateIsWrittenAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	d := r.Start()
	hello := rig.Appending("s", rig.Message("user", "hello"))
	r.Report("session.messages", hello)
	r.Call("session.error", ipc.ErrorParams{Session: "s", Status: 400, Body: "maximum context length is 70000 tokens"}, nil)
	rig.Must(t, os.RemoveAll(r.Path(filepath.Dir(stateFile))))
	if s := r.Report("session.messages", hello); rig.FindNote(s.Notes, "state_memory") == nil {
		t.Fatalf("a report was acknowledged as saved: %+v", s.Notes)
	}
	awaitNote(r, "state_memory", false)
	d.Kill()
	r.Start()
	if s := r.Report("session.messages", hello); s.Anchor.Messages != 3 || s.Window.Tokens != 70_000 {
		t.Fatalf("%+v", s)
	}
}

func TestLostHistoryKeepsTheAnchorAsUnverified(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	d := r.Start()
	r.Report("session.messages", rig.Appending("s", rig.Message("user", "hello")))
	r.Report("session.usage", rig.Usage("s", 50_000, 0))
	d.Stop()
	editState(r, "DELETE FROM segment")
	r.Start()
	if a := r.Report("session.messages", rig.Appending("s")).Anchor; a.Used != 50_000 || a.State != "unverified" {
		t.Fatalf("%+v", a)
	}
}

func TestFullDiskDegradesToMemoryAndCatchesUp(t *testing.T) {
	t.Parallel()
	if !rig.Isolate(t) {
		return
	}
	r := newRig(t)
	disk := r.Mkdir(filepath.Dir(stateFile))
	rig.Must(t, exec.Command("mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk).Run())
	t.Cleanup(func() { _ = exec.Command("umount", "-l", disk).Run() })
	d := r.Start()
	if os.WriteFile(disk+"/filler", make([]byte, 2<<20), 0o600) == nil {
		t.Fatal("the disk did not fill")
	}
	var status ipc.Status
	for range 20 {
		status = r.Report("session.messages", rig.Appending("s", rig.Message("user", "hello")))
	}
	if rig.FindNote(status.Notes, "state_memory") == nil || status.Anchor.Messages != 20 {
		t.Fatalf("on a full disk: %+v", status)
	}

	rig.Must(t, os.Remove(disk+"/filler"))
	awaitNote(r, "state_memory", false)
	d.Kill()
	r.Start()
	if got := r.Report("session.messages", rig.Appending("s")).Anchor; got.Messages != 20 || got.Used != status.Anchor.Used {
		t.Fatalf("%+v became %+v", status.Anchor, got)
	}
}

// A jump under a running daemon is tested inside package daemon.
func TestClockJumpsWhileStopped(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	d := r.Start()
	ages := map[string]time.Duration{"recent": time.Minute, "idle": time.Hour, "expired": 400 * time.Hour, "future": -1000 * time.Hour}
	for id := range ages {
		r.Report("session.usage", rig.Usage(id, 1000, 0))
	}
	d.Stop()
	for id, age := range ages {
		editState(r, fmt.Sprintf(`UPDATE session SET record = json_set(record, '$.last_active', '%s') WHERE key = '%s'`,
			time.Now().Add(-age).Format(time.RFC3339), id))
	}

	r.Start()
	r.AwaitStatus(ipc.Selector{Session: "future"}, func(s ipc.Status) bool { return s.Live && !s.LastActive.After(time.Now()) })
	rig.Eventually(t, func() error {
		if r.TryCall("status", ipc.Selector{Session: "expired"}, nil) == nil {
			return fmt.Errorf("the session has not expired")
		}
		return nil
	})
	if recent, idle := r.Status(ipc.Selector{Session: "recent"}), r.Status(ipc.Selector{Session: "idle"}); !recent.Live || idle.Live || idle.Anchor.Used != 1000 {
		t.Fatalf("recent %+v\nidle %+v", recent, idle)
	}
}
