package packaging

import "context"

// Target is something that `ctxd install` sets up and `ctxd uninstall` removes.
type Target struct {
	Name      string
	Summary   string // completes "Installs ..."
	Install   func(context.Context, *Installer) error
	Uninstall func(context.Context, *Installer) error
}

// Targets lists every target, in the order that help shows them.
func Targets() []Target {
	return []Target{}
}
