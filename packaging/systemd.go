package packaging

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
)

// The units are complete as they stand, for packages. An installation swaps in
// this user's paths.
var (
	//go:embed systemd/ctxd.socket
	socketUnit string
	//go:embed systemd/ctxd.service
	serviceUnit string
)

const (
	socketName  = "ctxd.socket"
	serviceName = "ctxd.service"
)

func installSystemd(ctx context.Context, in *Installer) error {
	socket, service, err := systemdUnits(in)
	if err != nil {
		return err
	}
	dir := in.unitDir(ctx)
	socketChanged, err := in.writeUnit(filepath.Join(dir, socketName), socket)
	if err != nil {
		return err
	}
	serviceChanged, err := in.writeUnit(filepath.Join(dir, serviceName), service)
	if err != nil {
		return err
	}
	if err := in.systemctl(ctx, "daemon-reload"); err != nil {
		return fmt.Errorf("the units are written but not enabled, as no systemd user manager answers: %w", err)
	}
	if err := in.systemctl(ctx, "enable", socketName); err != nil {
		return err
	}

	// systemd takes the socket's path before the old daemon stops. In the other
	// order, an editor that lost its connection would start another in between.
	stop := in.HoldDaemon(ctx)
	if err := in.systemctl(ctx, startVerb(socketChanged || stop != nil), socketName); err != nil {
		return err
	}
	if err := in.stopDaemon(stop); err != nil {
		return err
	}
	return in.systemctl(ctx, startVerb(serviceChanged || stop != nil), serviceName)
}

func startVerb(afresh bool) string {
	if afresh {
		return "restart"
	}
	return "start"
}

func uninstallSystemd(ctx context.Context, in *Installer) error {
	dir := in.unitDir(ctx)
	var units []string
	for _, name := range []string{socketName, serviceName} {
		ours, err := in.ownsUnit(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		if ours {
			units = append(units, name)
		}
	}
	if len(units) == 0 {
		return nil
	}
	managed := succeeds(ctx, "systemctl", "--user", "show-environment")
	if managed {
		if err := in.systemctl(ctx, append([]string{"disable", "--now"}, units...)...); err != nil {
			return err
		}
	} else {
		in.Advise("No systemd user manager answers, so nothing was stopped.")
		if !in.DryRun {
			_ = os.Remove(filepath.Join(dir, "sockets.target.wants", socketName)) // there only if it was enabled
		}
	}
	for _, name := range units {
		if err := in.RemoveFile(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	if !managed {
		return nil
	}
	return in.systemctl(ctx, "daemon-reload")
}

// unitDir returns the directory that the manager reads. An XDG_CONFIG_HOME from
// a shell's profile is unknown to it.
func (in *Installer) unitDir(ctx context.Context) string {
	usual := filepath.Join(in.UserHome, ".config", "systemd", "user")
	searched, _ := exec.CommandContext(ctx, "systemctl", "--user", "show", "--property=UnitPath").Output() // a later step reports a failure
	if strings.Contains(string(searched), usual) {
		return usual
	}
	return in.configHome("systemd", "user")
}

func (in *Installer) systemctl(ctx context.Context, args ...string) error {
	return in.run(ctx, "systemctl", append([]string{"--user"}, args...)...)
}

func systemdUnits(in *Installer) (socket, service string, err error) {
	if strings.ContainsAny(in.Ctxd, `"'\`) || strings.ContainsFunc(in.Ctxd, unicode.IsControl) {
		return "", "", fmt.Errorf("systemd cannot run %q: move it to a path with no quotes, backslashes or control characters", in.Ctxd)
	}
	socket = socketUnit
	if path := in.Getenv("CTXD_SOCKET"); path != "" {
		if !strings.HasPrefix(path, "/") || strings.HasSuffix(path, `\`) || strings.ContainsFunc(path, unicode.IsControl) {
			return "", "", fmt.Errorf("systemd cannot listen on %q: set CTXD_SOCKET to a plain absolute path", path)
		}
		socket = strings.Replace(socket, "%t/ctxd/ctxd.sock", escapeSpecifiers(path), 1)
	}
	var start strings.Builder
	for name, value := range in.serviceEnv() {
		fmt.Fprintf(&start, "Environment=%s\n", unitWord(name+"="+value))
	}
	start.WriteString("ExecStart=" + unitWord(in.Ctxd))
	return socket, strings.Replace(serviceUnit, "ExecStart=/usr/bin/ctxd", start.String(), 1), nil
}

// unitWord makes s one word of a unit's setting. systemd reads C escapes
// inside quotes, which covers all that Go writes.
func unitWord(s string) string {
	if quoted := strconv.Quote(s); quoted[1:len(quoted)-1] != s || strings.ContainsAny(s, " '") {
		s = quoted
	}
	return escapeSpecifiers(s)
}

func escapeSpecifiers(s string) string { return strings.ReplaceAll(s, "%", "%%") }
