package daemon

import "golang.org/x/sys/unix"

// exitDescriptor returns a descriptor that is readable once pid has ended.
func exitDescriptor(pid int) (int, error) {
	queue, err := unix.Kqueue()
	if err != nil {
		return 0, err
	}
	unix.CloseOnExec(queue)
	exit := unix.Kevent_t{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}
	if _, err := unix.Kevent(queue, []unix.Kevent_t{exit}, nil, nil); err != nil {
		unix.Close(queue)
		return 0, err
	}
	return queue, nil
}
