package main

import (
	"os"
	"syscall"
)

// startDaemon launches `ctxd start` and does not wait for it. It prefers the
// ctxd that was installed beside this program.
func startDaemon() bool {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return false
	}
	defer null.Close()
	// A shell reads our output to its end, so the child must not inherit it.
	attr := &os.ProcAttr{Files: []*os.File{null, null, null}, Sys: &syscall.SysProcAttr{Setsid: true}}

	self, _ := os.Executable()
	for len(self) > 0 && self[len(self)-1] != '/' {
		self = self[:len(self)-1]
	}
	for dir, rest := self, os.Getenv("PATH"); dir != "" || rest != ""; dir, rest, _ = cut(rest, ':') {
		// A relative entry would run a program from whatever directory the prompt is in.
		if dir != "" && dir[0] == '/' {
			if _, err := os.StartProcess(dir+"/ctxd", []string{"ctxd", "start"}, attr); err == nil {
				return true
			}
		}
	}
	return false
}
