package daemon

import "golang.org/x/sys/unix"

// exitDescriptor returns a descriptor that is readable once pid has ended.
func exitDescriptor(pid int) (int, error) { return unix.PidfdOpen(pid, 0) }
