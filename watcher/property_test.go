package watcher

import (
	"fmt"
	"os"
	"testing"

	"pgregory.net/rapid"
)

// Whatever happens to the tree, and whenever the reader gets to run, a reader
// that reads only when told to ends up with what is on disk.
func TestReaderNeverMissesAChange(t *testing.T) {
	needInotify(t)
	w, _ := start(t, timing{poll: eventsOnly.poll, safety: eventsOnly.safety})
	place := rapid.SampledFrom([]string{"a", "b", "a/d", "b/d", "a/d/c", "b/d/c", "a/c"})

	rapid.Check(t, func(rt *rapid.T) {
		root := t.TempDir()
		paths := []string{root + "/a/d/c", root + "/b/d/c"}
		read := func(path string) string {
			text, _ := os.ReadFile(path)
			return string(text)
		}
		groups, seen := make([]*Group, len(paths)), make([]string, len(paths))
		for i, path := range paths {
			groups[i] = w.Group()
			defer groups[i].Close()
			groups[i].File(path)
		}
		look := func(i int) {
			changed, full := groups[i].Take()
			if full || len(changed) > 0 {
				seen[i] = read(paths[i])
			}
		}

		for n := range rapid.IntRange(1, 16).Draw(rt, "steps") {
			from, to := place.Draw(rt, "from"), place.Draw(rt, "to")
			step := rapid.SampledFrom([]string{
				fmt.Sprint("write a/d/c ", n), fmt.Sprint("write b/d/c ", n), fmt.Sprint("write ", from, " ", n),
				"move " + from + " " + to, "link " + from + " /" + to, "remove " + from,
			}).Draw(rt, "step")
			_ = apply(root, step) // Many steps are impossible in the tree as it stands.
			if rapid.Bool().Draw(rt, "events arrive") {
				flush(t, w, root)
			}
			look(rapid.IntRange(0, 1).Draw(rt, "reader"))
		}
		flush(t, w, root)
		for i, path := range paths {
			look(i)
			if want := read(path); seen[i] != want {
				rt.Fatalf("%s holds %q, but its reader has %q", path, want, seen[i])
			}
		}
	})
}
