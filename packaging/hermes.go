package packaging

import (
	"context"
	"embed"
	"fmt"
	"os"
	"path/filepath"
)

//go:embed hermes/ctxd/plugin.yaml hermes/ctxd/__init__.py
var hermesPlugin embed.FS

const hermesPluginRoot = "hermes/ctxd"

// PluginList edits plugins.enabled in the text of a Hermes config, keeping
// every other byte. An error means that the edit cannot be made safely.
type PluginList interface {
	Enable(config []byte, plugin string) ([]byte, error)
	Disable(config []byte, plugin string) ([]byte, error)
}

func installHermes(_ context.Context, in *Installer) error {
	if info, err := os.Stat(in.AgentHome); err != nil || !info.IsDir() {
		return fmt.Errorf("no Hermes home at %s; run Hermes once, or name its home with --home", in.AgentHome)
	}
	if err := in.WriteTree(in.hermesPluginDir(), hermesPlugin, hermesPluginRoot); err != nil {
		return err
	}
	in.switchPlugin("enable", in.Plugins.Enable)
	in.Advise("Restart Hermes and its gateway to load the plugin.")
	return nil
}

func uninstallHermes(_ context.Context, in *Installer) error {
	in.switchPlugin("disable", in.Plugins.Disable)
	dir := in.hermesPluginDir()
	if !in.DryRun {
		if err := os.RemoveAll(filepath.Join(dir, "__pycache__")); err != nil {
			return err
		}
	}
	return in.RemoveTree(dir, hermesPlugin, hermesPluginRoot)
}

func (in *Installer) hermesPluginDir() string { return filepath.Join(in.AgentHome, "plugins", "ctxd") }

// switchPlugin edits Hermes's config, or else names Hermes's own command for it.
func (in *Installer) switchPlugin(verb string, change func([]byte, string) ([]byte, error)) {
	err := in.edit(filepath.Join(in.AgentHome, "config.yaml"), privateMode, func(old []byte) ([]byte, error) {
		return change(old, "ctxd")
	})
	if err == nil {
		return
	}
	command := "HERMES_HOME=" + ShellQuote(in.AgentHome) + " hermes"
	if filepath.Base(filepath.Dir(in.AgentHome)) != "profiles" {
		command += " -p default" // or Hermes would go on to the active profile
	}
	in.Advise("The plugin is not %sd yet (%v). Run: %s plugins %s ctxd", verb, err, command, verb)
}
