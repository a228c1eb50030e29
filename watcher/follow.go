package watcher

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const (
	// maxLinks ends a symlink loop where Linux would.
	maxLinks = 40

	// kqueue holds a descriptor for every entry of a watched directory, so there
	// one with more than maxEntries is polled.
	kqueue     = runtime.GOOS != "linux"
	maxEntries = 2048
)

// A trail is what following one target's path has left behind.
type trail struct {
	target *target
	hooks  []*hook
	err    error // the first necessary watch that was refused
}

// follow walks a target's path as the kernel would, hooking each entry before
// examining it, so that no change can fall between the two. It stops at the
// first entry that is missing: the hook on that name reports its arrival.
func follow(t *target) *trail {
	tr := &trail{target: t}
	path := t.path
	if !filepath.IsAbs(path) {
		cwd, err := os.Getwd()
		if err != nil {
			tr.err = explain(path, err)
			return tr
		}
		path = cwd + "/" + path // Join would cancel a symlink against "..".
	}

	dir, rest, links := "/", split(path), 0
	dirInfo, err := os.Lstat(dir)
	for err == nil && len(rest) > 0 {
		name := rest[0]
		rest = rest[1:]
		entry := filepath.Join(dir, name) // dir holds no symlink, so ".." is safe.
		var info fs.FileInfo
		if info, err = tr.step(dir, dirInfo, name, len(rest) == 0 && !t.dir); err != nil {
			break
		}
		switch {
		case info.IsDir():
			dir, dirInfo = entry, info
		case info.Mode()&fs.ModeSymlink != 0 && links < maxLinks:
			links++
			var link string
			if link, err = os.Readlink(entry); filepath.IsAbs(link) {
				dir = "/"
				dirInfo, err = os.Lstat(dir)
			}
			rest = append(split(link), rest...)
		default:
			return tr
		}
	}
	if err == nil && t.dir {
		tr.require(tr.hook(dir, dirInfo, anyEntry, false))
	}
	return tr
}

// step hooks one entry of dir and examines it. A plain directory on the way is
// hooked only as a courtesy, to hear at once if it is renamed.
func (tr *trail) step(dir string, dirInfo fs.FileInfo, name string, leaf bool) (fs.FileInfo, error) {
	entry := filepath.Join(dir, name)
	if !leaf && !cheapToWatch(dirInfo) {
		if info, err := os.Lstat(entry); err == nil && info.IsDir() {
			return info, nil
		}
	}
	refusal := tr.hook(dir, dirInfo, name, leaf)
	info, err := os.Lstat(entry)
	if leaf || err != nil || !info.IsDir() {
		tr.require(refusal)
	}
	return info, err
}

// cheapToWatch leaves out sticky directories such as /tmp, which are never quiet.
func cheapToWatch(dir fs.FileInfo) bool {
	return !kqueue && dir.Mode()&fs.ModeSticky == 0
}

func crowded(dir string) bool {
	f, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer f.Close()
	names, _ := f.Readdirnames(maxEntries + 1)
	return len(names) > maxEntries
}

func (tr *trail) hook(dir string, dirInfo fs.FileInfo, name string, leaf bool) error {
	if kqueue && crowded(dir) {
		return fmt.Errorf("cannot watch %s: it has over %d entries, and each would take a descriptor", dir, maxEntries)
	}
	h := &hook{target: tr.target, name: name, leaf: leaf}
	tr.hooks = append(tr.hooks, h)
	return tr.target.group.watcher.attach(h, dir, identify(dirInfo))
}

func (tr *trail) require(refusal error) {
	if tr.err == nil {
		tr.err = refusal
	}
}

func split(path string) []string {
	return slices.DeleteFunc(strings.Split(path, "/"), func(name string) bool {
		return name == "" || name == "."
	})
}
