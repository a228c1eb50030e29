package watcher

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
)

const patience = 10 * time.Second

// eventsOnly puts the poll and the safety check out of reach, so a test that
// passes was woken by an event.
var eventsOnly = timing{settle: time.Millisecond, ceiling: 5 * time.Millisecond, poll: time.Hour, safety: time.Hour}

func start(t testing.TB, pace timing) (*Watcher, string) {
	w := newWatcher(pace)
	t.Cleanup(func() { must(t, w.Close()) })
	return w, t.TempDir()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// apply performs one file operation, written as "VERB PATH [ARGUMENT]".
func apply(root, step string) error {
	words := strings.Fields(step)
	path := filepath.Join(root, words[1])
	switch words[0] {
	case "write":
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(words[2]), 0o600))
	case "move":
		return os.Rename(path, filepath.Join(root, words[2]))
	case "link": // Replaces atomically; a target starting with / is under root.
		to := words[2]
		if filepath.IsAbs(to) {
			to = root + to
		}
		temporary := filepath.Join(root, "link.new")
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.Symlink(to, temporary), os.Rename(temporary, path), os.RemoveAll(temporary))
	case "remove":
		return os.RemoveAll(path)
	}
	panic(step)
}

func do(t testing.TB, root, script string) {
	t.Helper()
	for step := range strings.SplitSeq(script, ";") {
		must(t, apply(root, step))
	}
}

// await looks at each wake-up until done is satisfied.
func await(t testing.TB, g *Group, what string, done func(changed []string, full bool) bool) {
	t.Helper()
	deadline := time.After(patience)
	for {
		select {
		case <-g.C():
			if done(g.Take()) {
				return
			}
		case <-deadline:
			t.Fatalf("never woken for %s", what)
		}
	}
}

func awaitChange(t testing.TB, g *Group, path string) {
	t.Helper()
	await(t, g, path, func(changed []string, _ bool) bool { return slices.Contains(changed, path) })
}

// flush returns once every earlier event has been routed. inotify keeps events
// in order, so a later one marks the end of them.
func flush(t testing.TB, w *Watcher, root string) {
	t.Helper()
	g := w.Group()
	defer g.Close()
	marker := filepath.Join(root, "marker"+strconv.FormatInt(markers.Add(1), 10))
	g.File(marker)
	must(t, os.WriteFile(marker, nil, 0o600))
	awaitChange(t, g, marker)
}

var markers atomic.Int64

func needInotify(t testing.TB) {
	if kqueue {
		t.Skip("relies on inotify")
	}
}

func TestFileIsFollowed(t *testing.T) {
	needInotify(t)
	for _, c := range []struct{ name, path, before, save string }{
		{"in place", "h/c", "write h/c old", "write h/c new"},
		{"renamed over", "h/c", "write h/c old", "write h/tmp new; move h/tmp h/c"},
		{"as Vim saves", "h/c", "write h/c old", "move h/c h/c~; write h/c new; remove h/c~"},
		{"missing ancestors", "a/b/c/d/e/c", "write other x", "write a/b/c/d/e/c new"},
		{"a file in the way", "h/c", "write h x", "remove h; write h/c new"},
		{"directory made again", "h/c", "write h/c old", "remove h; write h/c new"},
		{"directory swapped", "h/c", "write h/c old; write n/c new", "move h gone; move n h"},
		{"ancestor swapped", "a/b/h/c", "write a/b/h/c old; write n/b/h/c new", "move a gone; move n a"},
		{"link's target written", "h/c", "write dot/c old; link h/c ../dot/c", "write dot/c new"},
		{"link's target renamed over", "h/c", "write dot/c old; link h/c /dot/c", "write dot/t new; move dot/t dot/c"},
		{"link repointed", "h/c", "write x/c old; write y/c new; link h/c /x/c", "link h/c /y/c"},
		{"chain repointed midway", "h/c", "write x/c old; write y/c new; link m/c /x/c; link h/c /m/c", "link m/c /y/c"},
		{"directory link repointed", "h/p/c", "write x/p/c old; write y/p/c new; link h x", "link h y"},
		{"file becomes a link", "h/c", "write h/c old; write y/c new", "link h/c /y/c"},
		{"dangling link", "h/c", "link h/c /far/away/c", "write far/away/c new"},
		{"loop broken", "h/c", "link h/c d; link h/d c", "remove h/d; write h/d new"},
		{"dots after a link", "l/../c", "write x/y/z x; write x/c old; link l x/y", "write x/c new"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w, root := start(t, eventsOnly)
			path := root + "/" + c.path
			do(t, root, c.before)
			g := w.Group()
			g.File(path)
			must(t, g.Err())

			do(t, root, c.save)
			await(t, g, "the save", func(changed []string, _ bool) bool {
				text, _ := os.ReadFile(path)
				return slices.Contains(changed, path) && string(text) == "new"
			})

			// The watch must have moved with the file.
			flush(t, w, root)
			g.Take()
			must(t, os.WriteFile(path, []byte("again"), 0o600))
			awaitChange(t, g, path)
		})
	}
}

func TestDirReportsEntriesAsNamed(t *testing.T) {
	w, root := start(t, eventsOnly)
	do(t, root, "write real/old x; link alias real")
	g := w.Group()
	g.Dir(root + "/alias")
	do(t, root, "write real/new x")
	awaitChange(t, g, root+"/alias/new")
	do(t, root, "write real/old y")
	awaitChange(t, g, root+"/alias/old")

	do(t, root, "remove real; write real/first x")
	await(t, g, "the new directory", func(_ []string, full bool) bool { return full })
	flush(t, w, root)
	g.Take()
	do(t, root, "write real/second x")
	awaitChange(t, g, root+"/alias/second")
}

func TestNeighboursDoNotWake(t *testing.T) {
	needInotify(t)
	w, root := start(t, eventsOnly)
	do(t, root, "write h/state.db x; write h/sessions/a/log x")
	g := w.Group()
	g.File(root + "/h/state.db")
	g.File(root + "/.codex/config.toml")
	g.Dir(root + "/h/sessions")

	do(t, root, "write h/state.db-shm x; write .history x; write cache/x x; remove cache; write h/sessions/a/log y")
	flush(t, w, root)
	if changed, full := g.Take(); len(changed) > 0 || full {
		t.Errorf("woken by neighbours: %v, full %v", changed, full)
	}
}

func TestGroupsShareAndReturnWatches(t *testing.T) {
	w, root := start(t, eventsOnly)
	do(t, root, "write h/c x; write other/c x; link alias h")
	first, second := w.Group(), w.Group()
	first.File(root + "/h/c")
	second.File(root + "/alias/c")
	second.File(root + "/other/c")
	first.Close()
	second.Sweep()
	second.File(root + "/alias/c")
	second.Sweep()

	do(t, root, "write other/c y; write h/c y")
	await(t, second, "the path it kept", func(changed []string, _ bool) bool {
		if slices.Contains(changed, root+"/other/c") {
			t.Error("a swept path was reported")
		}
		return slices.Contains(changed, root+"/alias/c")
	})
	second.Close()
	if left := w.notify.WatchList(); len(left)+len(w.byID)+len(w.byPath) > 0 {
		t.Errorf("watches left: %v, %v", left, w.byPath)
	}
}

func TestSteadyWritesCannotPostponeALook(t *testing.T) {
	w, root := start(t, timing{settle: time.Hour, ceiling: 5 * time.Millisecond, poll: time.Hour, safety: time.Hour})
	g := w.Group()
	g.File(root + "/c")
	do(t, root, "write c x")
	awaitChange(t, g, root+"/c")
}

func TestSafetyCheckRepeats(t *testing.T) {
	pace := eventsOnly
	pace.safety = 10 * time.Millisecond
	w, _ := start(t, pace)
	g := w.Group()
	for range 2 {
		await(t, g, "the safety check", func(_ []string, full bool) bool { return full })
	}
}

func TestOverflowRescans(t *testing.T) {
	needInotify(t)
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	must(t, err)
	queue, err := strconv.Atoi(strings.TrimSpace(string(limit)))
	if err != nil || queue > 1<<17 {
		t.Skipf("the event queue holds %s", limit)
	}
	w, root := start(t, eventsOnly)
	g := w.Group()
	g.File(root + "/c")

	var files [2]*os.File // The kernel merges repeats of one event.
	for i := range files {
		files[i], err = os.Create(fmt.Sprint(root, "/noise", i))
		must(t, err)
	}
	w.mu.Lock() // Holds up the draining goroutine.
	for i := range queue + 4096 {
		_, _ = files[i%2].WriteString("x")
	}
	w.mu.Unlock()
	must(t, errors.Join(files[0].Close(), files[1].Close()))
	await(t, g, "the overflow", func(_ []string, full bool) bool { return full })
}

func TestUntakenChangesAreBounded(t *testing.T) {
	needInotify(t)
	w, root := start(t, eventsOnly)
	do(t, root, "write d/0 x")
	g := w.Group()
	g.Dir(root + "/d")
	for i := 1; i < maxChanged+10; i++ {
		must(t, os.Link(root+"/d/0", fmt.Sprint(root, "/d/", i)))
	}
	flush(t, w, root)
	if changed, full := g.Take(); len(changed) > maxChanged || !full {
		t.Errorf("got %d paths, full %v", len(changed), full)
	}
}

func TestOutOfWatchesPollsThenRecovers(t *testing.T) {
	needInotify(t)
	pace := eventsOnly
	pace.poll = 5 * time.Millisecond
	w, root := start(t, pace)
	w.add = func(*fsnotify.Watcher, string) error { return syscall.ENOSPC }
	g := w.Group()
	g.File(root + "/c")
	if err := g.Err(); err == nil || !strings.Contains(err.Error(), "max_user_watches") {
		t.Fatalf("Err() = %v, want the name of the limit", err)
	}
	for range 2 {
		await(t, g, "a poll", func(_ []string, full bool) bool { return full })
	}

	w.add = (*fsnotify.Watcher).Add
	await(t, g, "recovery", func([]string, bool) bool { return g.Err() == nil })
	do(t, root, "write c x")
	awaitChange(t, g, root+"/c")
}

func BenchmarkLookAt500Directories(b *testing.B) {
	w, root := start(b, eventsOnly)
	g := w.Group()
	var dirs []string
	for i := range 500 {
		do(b, root, fmt.Sprint("write projects/", i, "/log x"))
		dirs = append(dirs, fmt.Sprint(root, "/projects/", i))
	}
	look := func() {
		g.Take()
		for _, dir := range dirs {
			g.Dir(dir)
		}
		g.Sweep()
	}
	look()
	b.Run("usual", func(b *testing.B) {
		for b.Loop() {
			look()
		}
	})
	b.Run("safety check", func(b *testing.B) {
		for b.Loop() {
			w.Rescan()
			look()
		}
	})
}
