package packaging

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
)

const zshPatience = 5 * time.Second

// The shells' blocks ask ctxd for the segment at each start, so an upgrade
// reaches them, and they stay silent once the program is gone.

// zshrc asks zsh itself, because ZDOTDIR is often set in ~/.zshenv and not exported.
func (in *Installer) zshrc(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, zshPatience)
	defer cancel()
	zsh := exec.CommandContext(ctx, "zsh", "-c", `printf '\0%s\0' "${ZDOTDIR-}"`)
	zsh.Env, zsh.WaitDelay = []string{"HOME=" + in.UserHome}, zshPatience
	for _, name := range []string{"PATH", "ZDOTDIR", "XDG_CONFIG_HOME"} {
		if value := in.Getenv(name); value != "" {
			zsh.Env = append(zsh.Env, name+"="+value)
		}
	}
	output, _ := zsh.Output() // with no zsh to ask, the environment decides
	if parts := strings.Split(string(output), "\x00"); len(parts) == 3 && filepath.IsAbs(parts[1]) {
		return filepath.Join(parts[1], ".zshrc")
	}
	return filepath.Join(in.envDir("ZDOTDIR", "."), ".zshrc")
}

func installZsh(ctx context.Context, in *Installer) error {
	block := fmt.Sprintf(`if [[ -x %[1]s ]]; then eval "$(%[1]s init zsh)"; fi`, ShellQuote(in.Ctxd))
	return in.addShellBlock("zsh", in.zshrc(ctx), block)
}

func uninstallZsh(ctx context.Context, in *Installer) error {
	return in.removeBlocks(shellDialect, slices.Compact([]string{in.zshrc(ctx), filepath.Join(in.UserHome, ".zshrc")})...)
}

func (in *Installer) bashrc() string { return filepath.Join(in.UserHome, ".bashrc") }

func installBash(_ context.Context, in *Installer) error {
	if runtime.GOOS == "darwin" {
		in.Advise("Terminals on macOS start login shells, so ~/.bash_profile must source ~/.bashrc.")
	}
	block := fmt.Sprintf(`if [[ $- == *i* && -x %[1]s ]]; then eval "$(%[1]s init bash)"; fi`, ShellQuote(in.Ctxd))
	return in.addShellBlock("bash", in.bashrc(), block)
}

func uninstallBash(_ context.Context, in *Installer) error {
	return in.removeBlocks(shellDialect, in.bashrc())
}

func (in *Installer) fishConfig() string { return in.configHome("fish", "conf.d", "ctxd.fish") }

func installFish(_ context.Context, in *Installer) error {
	block := fmt.Sprintf("if status is-interactive; and test -x %[1]s\n    %[1]s init fish | source\nend", fishQuote(in.Ctxd))
	return in.addShellBlock("fish", in.fishConfig(), block)
}

func uninstallFish(_ context.Context, in *Installer) error {
	return in.removeBlocks(shellDialect, in.fishConfig())
}

func (in *Installer) addShellBlock(shell, path, block string) error {
	// Better to fail now than at the start of every shell.
	if _, err := in.Snippet(shell); err != nil {
		return err
	}
	if err := in.addBlock(path, shellDialect, block); err != nil {
		return err
	}
	in.Advise("Start a new %s to see the line.", shell)
	return nil
}

// starshipConfig leaves XDG_CONFIG_HOME out, as starship does.
func (in *Installer) starshipConfig() string {
	return cmp.Or(in.Getenv("STARSHIP_CONFIG"), filepath.Join(in.UserHome, ".config", "starship.toml"))
}

func installStarship(_ context.Context, in *Installer) error {
	module, err := in.Snippet("starship")
	if err != nil {
		return err
	}
	var hidden bool
	err = in.editOrAdvise(in.starshipConfig(), module, func(old []byte) ([]byte, error) {
		text, err := tomlDialect.with(old, module)
		if err != nil {
			return nil, err
		}
		// starship drops the whole of a file that has one fault.
		var config struct {
			Format      *string `toml:"format"`
			RightFormat string  `toml:"right_format"`
		}
		if err := toml.Unmarshal(bytes.TrimPrefix(text, []byte(bom)), &config); err != nil {
			return nil, fmt.Errorf("left alone, since it would not load with [custom.ctxd] added: %w", err)
		}
		hidden = config.Format != nil && !showsModule(*config.Format+config.RightFormat)
		return text, nil
	})
	if hidden {
		in.Advise("Your starship format lists its modules, so add ${custom.ctxd} where the line should go.")
	}
	return err
}

func showsModule(format string) bool {
	for _, variable := range []string{"$all", "${all}", "$custom", "${custom}", "${custom.ctxd}"} {
		if strings.Contains(format, variable) {
			return true
		}
	}
	return false
}

func uninstallStarship(_ context.Context, in *Installer) error {
	return in.removeBlocks(tomlDialect, in.starshipConfig())
}

// tmuxConfigs lists the files that tmux reads, the last one read first.
func (in *Installer) tmuxConfigs() []string {
	return slices.Compact([]string{
		filepath.Join(in.UserHome, ".config", "tmux", "tmux.conf"),
		in.configHome("tmux", "tmux.conf"),
		filepath.Join(in.UserHome, ".tmux.conf"),
	})
}

func installTmux(_ context.Context, in *Installer) error {
	options, err := in.Snippet("tmux")
	if err != nil {
		return err
	}
	path := firstExisting(in.tmuxConfigs())
	if err := in.addBlock(path, shellDialect, options); err != nil {
		return err
	}
	in.Advise("A running tmux shows the line after `%s`.", ShellQuote("tmux", "source-file", path))
	return nil
}

func uninstallTmux(_ context.Context, in *Installer) error {
	return in.removeBlocks(shellDialect, in.tmuxConfigs()...)
}
