package packaging

import (
	"context"
	"errors"
	"slices"
)

// Target is something that `ctxd install` sets up and `ctxd uninstall` removes.
type Target struct {
	Name      string
	Summary   string // completes "Installs ..."
	Install   func(context.Context, *Installer) error
	Uninstall func(context.Context, *Installer) error
}

// Targets lists every target, in the order that help shows them.
func Targets() []Target {
	return []Target{
		{"zsh", "the prompt segment for zsh and powerlevel10k", installZsh, uninstallZsh},
		{"bash", "the prompt segment for bash", installBash, uninstallBash},
		{"fish", "the prompt segment for fish", installFish, uninstallFish},
		{"starship", "a starship module", installStarship, uninstallStarship},
		{"tmux", "the line in tmux's status bar", installTmux, uninstallTmux},
		{"nvim", "the Neovim plugin", installNvim, uninstallNvim},
		{"vim", "the Vim plugin", installVim, uninstallVim},
		{"emacs", "the Emacs minor mode", installEmacs, uninstallEmacs},
		{"vscode", "the VS Code extension", installVSCode, uninstallVSCode},
		{"hermes", "the Hermes plugin, into one profile", installHermes, uninstallHermes},
		{"claude", "ctxline as Claude Code's status line", installClaude, uninstallClaude},
		{"systemd", "a systemd user socket and service", installSystemd, uninstallSystemd},
		{"launchd", "a launchd agent, on macOS", installLaunchd, uninstallLaunchd},
	}
}

// copied names the targets that hold a copy of ctxd's code, which an upgrade
// does not reach. Hermes's plugin is one too, but belongs to a profile.
var copied = []string{"starship", "tmux", "nvim", "vim", "emacs", "vscode"}

// Refresh installs again each target that an upgrade does not reach, if it is installed.
func Refresh(ctx context.Context, in *Installer) error {
	var failures []error
	for _, target := range Targets() {
		if slices.Contains(copied, target.Name) && target.installed(ctx, *in) {
			failures = append(failures, target.Install(ctx, in))
		}
	}
	return errors.Join(failures...)
}

// installed reports whether uninstalling would change anything.
func (t Target) installed(ctx context.Context, trial Installer) bool {
	trial.DryRun, trial.Report = true, Report{}
	_ = t.Uninstall(ctx, &trial) // what cannot be read does not count as installed
	return slices.ContainsFunc(trial.Report.Changes, func(c Change) bool { return c.Action != Unchanged })
}
