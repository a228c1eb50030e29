package codex

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/transcript"
)

// coordinationLock stays in the folder once any thread has been locked.
const coordinationLock = ".coordination"

func (l *layout) RollDir() string { return filepath.Join(l.home, lockFolder) }

// Roll reads the ID.lock files. Codex removes one when it closes the thread; one
// that is there but not locked was left by a process that was killed.
func (l *layout) Roll() (writers map[string]transcript.Writer, kept bool) {
	entries, _ := os.ReadDir(l.RollDir()) // older versions have no such folder
	writers, holders := map[string]transcript.Writer{}, map[string]int{}
	table := sync.OnceValue(lockTable)
	for _, entry := range entries {
		id, ok := strings.CutSuffix(entry.Name(), ".lock")
		if kept = kept || id == coordinationLock; !ok || id == coordinationLock {
			continue
		}
		life, inode := testLock(filepath.Join(l.RollDir(), entry.Name()))
		if life == profiles.Running {
			pid, known := l.holders[id]
			if !known || pid > 0 && !profiles.ProcessAlive(pid) {
				pid = table()[inode]
			}
			// A child can hold a lock that is still listed under its dead parent.
			if holders[id] = 0; profiles.ProcessAlive(pid) {
				holders[id] = pid
			}
		}
		writers[id] = transcript.Writer{Life: life, PID: holders[id]}
	}
	l.holders = holders
	return writers, kept
}

// testLock asks for a shared lock, which it holds for an instant if no process
// has the file locked. flock offers no way to only look.
func testLock(path string) (life profiles.Life, inode uint64) {
	file, err := profiles.OpenRegular(path)
	if err != nil {
		return profiles.Unknown, 0
	}
	defer file.Close()
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	var stat syscall.Stat_t
	switch {
	case err == nil:
		return profiles.Ended, 0
	case errors.Is(err, syscall.EWOULDBLOCK) && syscall.Fstat(int(file.Fd()), &stat) == nil:
		return profiles.Running, stat.Ino
	}
	return profiles.Unknown, 0
}

// lockTable maps inodes to the processes that have them locked, so that a kill
// is noticed at once. Only Linux tells, and takes milliseconds to.
func lockTable() map[uint64]int {
	text, _ := os.ReadFile("/proc/locks")
	table := map[uint64]int{}
	for line := range strings.Lines(string(text)) {
		// 1: FLOCK ADVISORY WRITE PID MAJOR:MINOR:INODE 0 EOF
		if f := strings.Fields(line); len(f) > 5 && f[1] == "FLOCK" && f[3] == "WRITE" {
			inode, _ := strconv.ParseUint(f[5][strings.LastIndexByte(f[5], ':')+1:], 10, 64)
			table[inode], _ = strconv.Atoi(f[4])
		}
	}
	return table
}
