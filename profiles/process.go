package profiles

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// ProcessAlive reports whether a process of this user has the given ID and has
// not exited. One that has keeps its ID until its parent waits for it.
func ProcessAlive(pid int) bool {
	return pid > 0 && syscall.Kill(pid, 0) == nil && processField(pid, stateField) != "Z"
}

// ProcessStart returns when a process started, in Linux's clock ticks since
// boot, or 0 if that is not known.
func ProcessStart(pid int) uint64 {
	ticks, _ := strconv.ParseUint(processField(pid, startField), 10, 64)
	return ticks
}

// Fields of /proc/PID/stat, counted from the end of the name, which may hold anything.
const stateField, startField = 0, 19

func processField(pid, index int) string {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat") // only Linux has it
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); index < len(fields) {
		return fields[index]
	}
	return ""
}
