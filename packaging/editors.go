package packaging

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

//go:embed nvim/doc nvim/lua nvim/plugin vim/autoload vim/doc vim/plugin emacs/ctxd.el
var editorPlugins embed.FS

// programRecord is the file in which a plugin finds the ctxd that installed
// it. An editor started from a desktop seldom has the shell's PATH.
const programRecord = "ctxd-program"

func (in *Installer) installPlugin(dir, editor string) error {
	if err := in.WriteTree(dir, editorPlugins, editor); err != nil {
		return err
	}
	return in.writeFile(filepath.Join(dir, programRecord), []byte(in.Ctxd+"\n"))
}

func (in *Installer) removePlugin(dir, editor string) error {
	if err := in.RemoveFile(filepath.Join(dir, programRecord)); err != nil {
		return err
	}
	return in.RemoveTree(dir, editorPlugins, editor)
}

// nvimDir is the site directory itself and not a package in it, because
// lazy.nvim takes packages off the runtime path.
func (in *Installer) nvimDir() string {
	return in.dataHome(cmp.Or(in.Getenv("NVIM_APPNAME"), "nvim"), "site")
}

func installNvim(_ context.Context, in *Installer) error {
	return in.installVimPlugin(in.nvimDir(), "nvim")
}

func uninstallNvim(_ context.Context, in *Installer) error {
	return in.removeVimPlugin(in.nvimDir(), "nvim")
}

// vimPlugin is the plugin's place in the package.
const vimPlugin = "start/ctxd"

// vimPackage follows Vim, which uses its XDG directory only when the vimrc is there.
func (in *Installer) vimPackage() string {
	classic, xdg := filepath.Join(in.UserHome, ".vim"), in.configHome("vim", "vimrc")
	dir := classic
	if firstExisting([]string{filepath.Join(in.UserHome, ".vimrc"), filepath.Join(classic, "vimrc"), xdg, classic}) == xdg {
		dir = filepath.Dir(xdg)
	}
	return filepath.Join(dir, "pack", "ctxd")
}

func installVim(_ context.Context, in *Installer) error {
	return in.installVimPlugin(filepath.Join(in.vimPackage(), vimPlugin), "vim")
}

func uninstallVim(_ context.Context, in *Installer) error {
	defer in.prune(in.vimPackage(), vimPlugin)
	return in.removeVimPlugin(filepath.Join(in.vimPackage(), vimPlugin), "vim")
}

func (in *Installer) installVimPlugin(dir, editor string) error {
	help, err := fs.ReadFile(editorPlugins, editor+"/doc/"+helpFile)
	if err != nil {
		return err
	}
	if err := in.installPlugin(dir, editor); err != nil {
		return err
	}
	if err := in.indexHelp(dir, string(help)); err != nil {
		return err
	}
	in.Advise("The stock status line shows the line after a restart. For your own, see :help ctxd.")
	return nil
}

func (in *Installer) removeVimPlugin(dir, editor string) error {
	if err := in.indexHelp(dir, ""); err != nil {
		return err
	}
	return in.removePlugin(dir, editor)
}

const helpFile = "ctxd.txt"

// indexHelp does for our help file what :helptags would, and keeps the
// entries of any other.
func (in *Installer) indexHelp(dir, help string) error {
	return in.Edit(filepath.Join(dir, "doc", "tags"), func(old []byte) ([]byte, error) {
		entries := slices.DeleteFunc(slices.Collect(strings.Lines(string(old))), func(entry string) bool {
			return strings.Contains(entry, "\t"+helpFile+"\t")
		})
		for _, tag := range regexp.MustCompile(`\*([^\s*|]+)\*`).FindAllStringSubmatch(help, -1) {
			entries = append(entries, fmt.Sprintf("%s\t%s\t/%s\n", tag[1], helpFile, tag[0]))
		}
		if len(entries) == 0 {
			return nil, nil
		}
		slices.Sort(entries)
		return []byte(strings.Join(entries, "")), nil
	})
}

// emacsInitFiles lists the files that Emacs looks for, in its order.
func (in *Installer) emacsInitFiles() []string {
	classic := filepath.Join(in.UserHome, ".emacs.d")
	dir := firstExisting([]string{classic, in.configHome("emacs"), classic})
	return []string{filepath.Join(in.UserHome, ".emacs.el"), filepath.Join(in.UserHome, ".emacs"), filepath.Join(dir, "init.el")}
}

func (in *Installer) emacsDir() string { return in.dataHome("ctxd", "emacs") }

func installEmacs(_ context.Context, in *Installer) error {
	if err := in.installPlugin(in.emacsDir(), "emacs"); err != nil {
		return err
	}
	file := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(filepath.Join(in.emacsDir(), "ctxd.el"))
	if err := in.addBlock(firstExisting(in.emacsInitFiles()), lispDialect, `(when (load "`+file+`" t t) (ctxd-mode 1))`); err != nil {
		return err
	}
	in.Advise("Restart Emacs to see the line.")
	return nil
}

func uninstallEmacs(_ context.Context, in *Installer) error {
	if err := in.removeBlocks(lispDialect, in.emacsInitFiles()...); err != nil {
		return err
	}
	defer in.prune(in.dataHome("ctxd"), ".")
	return in.removePlugin(in.emacsDir(), "emacs")
}
