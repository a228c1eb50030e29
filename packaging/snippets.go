package packaging

import (
	_ "embed"
	"errors"
	"fmt"
	"strings"
)

var (
	//go:embed shell/ctxd.zsh
	zshSegment string
	//go:embed shell/powerlevel10k.zsh
	powerlevel10kSegment string
	//go:embed shell/ctxd.bash
	bashSegment string
	//go:embed shell/ctxd.fish
	fishSegment string
	//go:embed shell/starship.toml
	starshipModule string
	//go:embed shell/ctxd.tmux.conf
	tmuxOptions string
)

var errNoCtxline = errors.New("this needs ctxline, which is neither beside ctxd nor on PATH; install it first")

// PromptHosts lists the hosts that [Installer.Snippet] knows.
func PromptHosts() []string {
	return []string{"zsh", "bash", "fish", "starship", "powerlevel10k", "tmux"}
}

// Snippet returns the code that puts the line in a host's prompt. It names the
// programs by their absolute paths, so it does not depend on PATH.
func (in *Installer) Snippet(host string) (string, error) {
	var code string
	switch host {
	case "zsh", "powerlevel10k":
		// The user's options and aliases then bear neither on how the code is
		// parsed nor on how its functions run.
		code = "\ntypeset -g _ctxd_program=" + ShellQuote(in.Ctxd) + "\n" + zshSegment + powerlevel10kSegment
		return `\builtin emulate zsh -o no_aliases -c ` + ShellQuote(code) + "\n", nil
	case "bash":
		code = "_ctxd_program=" + ShellQuote(in.Ctxline) + "\n" + bashSegment
	case "fish":
		code = "set -g _ctxd_program " + fishQuote(in.Ctxline) + "\n" + fishSegment
	case "starship":
		code = strings.Replace(starshipModule, "@CTXLINE@", jsonString(in.Ctxline), 1) // a TOML string too
	case "tmux":
		code = strings.Replace(tmuxOptions, "@CTXLINE@", ShellQuote(in.Ctxline), 1)
	default:
		return "", fmt.Errorf("no segment for %q; choose one of %s", host, strings.Join(PromptHosts(), ", "))
	}
	if in.Ctxline == "" {
		return "", errNoCtxline
	}
	return code, nil
}

// fishQuote differs from [ShellQuote] because fish reads backslashes inside single quotes.
func fishQuote(word string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(word) + "'"
}
