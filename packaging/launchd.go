package packaging

import (
	"context"
	_ "embed"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const launchdLabel = "io.github.ctxd-project.ctxd"

//go:embed launchd/io.github.ctxd-project.ctxd.plist
var launchdAgent string

func installLaunchd(ctx context.Context, in *Installer) error {
	if _, err := exec.LookPath("launchctl"); err != nil {
		return fmt.Errorf("launchd is part of macOS; on Linux run `ctxd install systemd`: %w", err)
	}
	changed, err := in.writeUnit(in.plistPath(), launchdPlist(in))
	if err != nil {
		return err
	}
	if !changed && launchdLoaded(ctx) {
		return nil
	}
	// launchd reads the file only when it loads the agent.
	if err := in.unloadLaunchd(ctx); err != nil {
		return err
	}
	if err := in.stopDaemon(in.HoldDaemon(ctx)); err != nil {
		return err
	}
	return in.run(ctx, "launchctl", "bootstrap", launchdDomain(), in.plistPath())
}

func uninstallLaunchd(ctx context.Context, in *Installer) error {
	if ours, err := in.ownsUnit(in.plistPath()); !ours {
		return err
	}
	if err := in.unloadLaunchd(ctx); err != nil {
		return err
	}
	return in.RemoveFile(in.plistPath())
}

func (in *Installer) plistPath() string {
	return filepath.Join(in.UserHome, "Library", "LaunchAgents", launchdLabel+".plist")
}

func (in *Installer) unloadLaunchd(ctx context.Context) error {
	if !launchdLoaded(ctx) {
		return nil
	}
	return in.run(ctx, "launchctl", "bootout", launchdDomain()+"/"+launchdLabel)
}

func launchdLoaded(ctx context.Context) bool {
	return succeeds(ctx, "launchctl", "print", launchdDomain()+"/"+launchdLabel)
}

func launchdDomain() string { return fmt.Sprintf("gui/%d", os.Getuid()) }

func launchdPlist(in *Installer) string {
	const envStart = "<key>EnvironmentVariables</key>\n\t<dict>\n"
	var env strings.Builder
	// Here the daemon binds the socket itself, so it must look where clients do.
	for name, value := range in.serviceEnv("XDG_RUNTIME_DIR", "TMPDIR") {
		fmt.Fprintf(&env, "\t\t<key>%s</key>\n\t\t<string>%s</string>\n", name, html.EscapeString(value))
	}
	return strings.NewReplacer("/usr/local/bin/ctxd", html.EscapeString(in.Ctxd), envStart, envStart+env.String()).Replace(launchdAgent)
}
