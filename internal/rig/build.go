package rig

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Root returns the top of the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// BinDir returns a directory with ctxd and ctxline built from this checkout,
// or $CTXD_TEST_BIN if that is set.
func BinDir(t testing.TB) string {
	t.Helper()
	dir, err := build()
	Must(t, err)
	return dir
}

// build keeps one directory for each version of the source. Test packages
// share it, so the programs are linked once; and no binary is replaced under
// a running daemon, which would take that for an upgrade.
var build = sync.OnceValues(func() (string, error) {
	if dir := os.Getenv("CTXD_TEST_BIN"); dir != "" {
		return dir, nil
	}
	if err := touchSources(); err != nil {
		return "", err
	}
	version, err := goTool("list", "-export", "-f", "{{.BuildID}}", "./cmd/...")
	if err != nil {
		return "", err
	}
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("ctxd-test-%d-%.8x", os.Getuid(), sha256.Sum256(version)))
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if _, err := goTool("build", "-o", dir+".new/", "./cmd/..."); err != nil {
		return "", err
	}
	return dir, os.Rename(dir+".new", dir)
})

// touchSources lists every directory of the checkout. `go test` reuses a result
// until something that the test process itself looked at changes, and it cannot
// see what a child `go build` reads.
func touchSources() error {
	return filepath.WalkDir(Root(), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		return err
	})
}

func goTool(args ...string) ([]byte, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = Root(), append(os.Environ(), "CGO_ENABLED=0")
	output, err := cmd.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w\n%s", args[0], err, output)
	}
	return output, nil
}
