package daemon

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ctxd-project/ctxd/resolver"
)

// notices are the notes about the daemon itself, which every answer carries.
type notices struct {
	changed func()
	list    atomic.Pointer[[]resolver.Note]

	mu     sync.Mutex
	byCode map[string]resolver.Note
}

// set puts up the notice with this code, or takes it down if message is empty.
// It reports whether that changed anything.
func (n *notices) set(code, message, fix string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.byCode[code].Message == message {
		return false
	}
	if n.byCode == nil {
		n.byCode = map[string]resolver.Note{}
	}
	if n.byCode[code] = (resolver.Note{Code: code, Message: message, Fix: fix}); message == "" {
		delete(n.byCode, code)
	}
	var list []resolver.Note
	for _, code := range slices.Sorted(maps.Keys(n.byCode)) {
		list = append(list, n.byCode[code])
	}
	n.list.Store(&list)
	n.changed()
	return true
}
