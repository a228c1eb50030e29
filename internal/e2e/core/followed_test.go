package core

import (
	"os"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/internal/scribe"
	"github.com/ctxd-project/ctxd/ipc"
)

const (
	bareOverflow  = "Input is too long for requested model."
	citedOverflow = "prompt is too long: 160000 tokens > 150000 maximum"
)

// claudeSession is the transcript of session "c", at 30,000 tokens to begin with.
type claudeSession struct {
	*scribe.Claude
	r *rig.Rig
}

var followed = ipc.Selector{Session: "c"}

func newClaudeSession(r *rig.Rig) claudeSession {
	c := claudeSession{scribe.NewClaude(followed.Session, r.Mkdir("app")), r}
	r.Write(c.Path(r.Path(".claude")), c.User("Hello.")+c.Reply(30_000, 0))
	return c
}

func (c claudeSession) add(rows string) {
	file, err := os.OpenFile(c.Path(c.r.Path(".claude")), os.O_WRONLY|os.O_APPEND, 0)
	rig.Must(c.r.T, err)
	defer file.Close()
	_, err = file.WriteString(rows)
	rig.Must(c.r.T, err)
}

func TestReportedRejectionOfAFollowedSessionStandsUntilItMovesOn(t *testing.T) {
	r, d := withFallbackHome(t)
	c := newClaudeSession(r)
	r.Status(followed)
	r.Call("session.error", ipc.ErrorParams{Session: c.ID, Status: 400, Body: bareOverflow}, nil)
	want := func(when, reason string) {
		t.Helper()
		for range 2 {
			if v := r.Status(followed).CompressNow; v.Reason != reason {
				t.Fatalf("%s: %+v", when, v)
			}
			d.Kill()
			d = r.Start()
		}
	}
	want("after the rejection", "overflow")
	c.At = time.Now().Add(time.Second)
	c.add(c.User("Less.") + c.Reply(20_000, 0))
	want("after a later response", "")
	r.Report("session.messages", rig.Appending(c.ID))
	want("after a further report", "")
}

func TestReportOnAnUnreadSessionIsFiledUnderItsAgentsRoute(t *testing.T) {
	r, _ := withFallbackHome(t)
	c := newClaudeSession(r)
	r.Call("session.error", ipc.ErrorParams{Session: c.ID, Status: 400, Body: citedOverflow}, nil)
	wantLine(t, r.Status(ipc.Selector{}), "ctx 128K fallback")
	if w := r.Status(followed).Window; w.Tokens != 150_000 || w.Route.Home != r.Path(".claude") {
		t.Fatalf("%+v", w)
	}
}

func TestLateRowsOfTheOldModelTeachTheNewOneNothing(t *testing.T) {
	r, _ := withFallbackHome(t)
	c := newClaudeSession(r)
	r.Status(followed)
	open(r, ipc.Selector{Session: c.ID, Model: "claude-opus-5"})
	c.add(c.User("More.") + c.Failure(400, citedOverflow))
	r.Status(followed)
	for model, want := range map[string]int{c.Model: 150_000, "claude-opus-5": 1_000_000} {
		if w := r.Status(ipc.Selector{Home: r.Path(".claude"), Model: model}).Window; w.Tokens != want {
			t.Errorf("%s: %+v", model, w)
		}
	}
}

func TestForgottenLimitIsNotLearnedAgainFromTheSameTranscript(t *testing.T) {
	r, d := withFallbackHome(t)
	c := newClaudeSession(r)
	c.add(c.User("More.") + c.Failure(400, citedOverflow))
	if w := r.Status(followed).Window; w.Tokens != 150_000 {
		t.Fatalf("%+v", w)
	}
	rig.Contains(t, r.OK("forget", "--session", c.ID), "Forgotten")
	d.Kill()
	r.Start()
	if w := r.Status(followed).Window; w.Tokens != 200_000 {
		t.Fatalf("after a restart: %+v", w)
	}
	rig.Contains(t, r.OK("forget", "--session", c.ID), "had learned nothing")
}

func TestClonedHomeDoesNotTakeASessionAway(t *testing.T) {
	r, _ := withFallbackHome(t)
	c, clone := newClaudeSession(r), r.Path("backup/.claude")
	copied := r.Read(c.Path(r.Path(".claude")))
	c.At = c.At.Add(time.Second)
	c.add(c.User("More.") + c.Reply(50_000, 0))
	r.Status(followed)

	r.Write(c.Path(clone), copied)
	r.Write(clone+"/settings.json", "{}")
	wantLine(t, r.Status(ipc.Selector{Session: c.ID, Home: clone}), "ctx 50K/200K 25%")
	rig.Must(t, os.Remove(c.Path(r.Path(".claude"))))
	r.AwaitStatus(followed, func(s ipc.Status) bool { return s.Anchor.Used == 30_000 && s.Window.Route.Home == clone })
}

func TestReportedUsageStandsInWhileTheFilesHoldNone(t *testing.T) {
	r, _ := withFallbackHome(t)
	c := claudeSession{scribe.NewClaude(followed.Session, r.Mkdir("app")), r}
	r.Write(c.Path(r.Path(".claude")), c.User("Hello."))
	r.Status(followed)
	if a := r.Report("session.usage", rig.Usage(c.ID, 50_000, 0)).Anchor; a.Used != 50_000 || a.State != "unverified" {
		t.Fatalf("%+v", a)
	}
	c.add(c.Reply(51_000, 0))
	wantLine(t, r.Status(followed), "ctx 51K/200K 25%")
	c.add(c.Compaction(3000))
	if a := r.Status(followed).Anchor; a.Used > 45_000 {
		t.Fatalf("the reported count outlived a compaction: %+v", a)
	}
}
