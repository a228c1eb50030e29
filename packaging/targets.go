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
