package daemon

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/ctxd-project/ctxd/daemon/render"
	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/resolver"
)

// earlyFactor is how many times the known window must exceed the threshold for
// compression to count as far too early. Agents' own defaults reach about 4.
const earlyFactor = 5

// doctor checks the daemon and the configs, then every route in use, or only
// the one that the selector names.
func (d *daemon) doctor(ctx context.Context, _ *ipc.Call, q ipc.Query) (ipc.Checkup, error) {
	q.All, q.FreshMS = true, max(q.FreshMS, int(reportPatience.Milliseconds()))
	selected, err := d.query(ctx, q)
	if err != nil {
		return ipc.Checkup{}, err
	}
	checks := append([]ipc.Check{d.checkSocket(), d.checkService(), d.checkState()}, d.checkHomes()...)

	answers := []*answer{selected}
	if q.Session == "" && q.Profile == "" && !q.NamesRoute() {
		answers = slices.SortedFunc(maps.Values(d.inUse()), func(a, b *answer) int {
			return cmp.Compare(fmt.Sprint(a.resolution.Route), fmt.Sprint(b.resolution.Route))
		})
	}
	for _, a := range answers {
		checks = append(checks, checkRoute(a))
	}
	return ipc.Checkup{
		OK:     !slices.ContainsFunc(checks, func(c ipc.Check) bool { return len(c.Findings) > 0 }),
		Checks: checks,
	}, nil
}

func newCheck(name, detail string, findings ...resolver.Note) ipc.Check {
	return ipc.Check{Name: name, Detail: detail, Findings: wireNotes(findings)}
}

func (d *daemon) checkSocket() ipc.Check {
	info, err := os.Stat(d.Socket)
	switch {
	case err != nil:
		return newCheck("socket", d.Socket, resolver.Note{Code: "socket_missing", Message: "new clients cannot reach the daemon: " + err.Error(), Fix: "ctxd stop"})
	case info.Mode().Perm()&0o077 != 0:
		return newCheck("socket", d.Socket, resolver.Note{Code: "socket_open", Message: "other users can connect, though they are refused", Fix: resolver.Command("chmod", "600", d.Socket)})
	}
	return newCheck("socket", d.Socket)
}

func (d *daemon) checkService() ipc.Check {
	if d.supervised {
		return newCheck("service", d.Version+", run by systemd")
	}
	detail := d.Version + ", started on demand"
	enabled := filepath.Join(xdgDir(d.Env, "XDG_CONFIG_HOME", ".config"), "systemd/user/sockets.target.wants/ctxd.socket")
	if _, err := os.Stat(enabled); err == nil {
		return newCheck("service", detail, resolver.Note{Code: "service_bypassed", Message: "the systemd units are enabled, but this daemon was started by hand", Fix: "ctxd install systemd"})
	}
	return newCheck("service", detail)
}

func (d *daemon) checkState() ipc.Check {
	var findings []resolver.Note
	if notices := d.notices.list.Load(); notices != nil {
		findings = *notices
	}
	return newCheck("state", d.keeper.path, findings...)
}

// checkHomes returns a check of the watches, then one for each config.
func (d *daemon) checkHomes() []ipc.Check {
	var configs []ipc.Check
	var degraded []resolver.Note
	homes := d.homes.all()
	for _, dir := range slices.Sorted(maps.Keys(homes)) {
		state := homes[dir].state.Load()
		if state.aliasOf != "" {
			continue
		}
		var findings []resolver.Note
		for _, note := range state.notes() {
			if note.Code == "watch_degraded" {
				degraded = append(degraded, note)
			} else {
				findings = append(findings, note)
			}
		}
		if state.profile.Exists || len(findings) > 0 {
			configs = append(configs, newCheck("config", cmp.Or(state.profile.File, dir), findings...))
		}
	}
	watches := newCheck("watches", "changes show as they are saved")
	if len(degraded) > 0 {
		watches = newCheck("watches", "some files are polled instead", degraded...)
	}
	return append([]ipc.Check{watches}, configs...)
}

func checkRoute(a *answer) ipc.Check {
	window, route := a.status.Window, a.resolution.Route
	finding := func(code, message, verb string) ipc.Note {
		fix := resolver.Command(append([]string{"ctxd", verb}, route.Flags()...)...)
		return wireNotes([]resolver.Note{a.home.aim(resolver.Note{Code: code, Message: message, Fix: fix}, route)})[0]
	}
	check := newCheck("route", render.Route(window.Route)+" in "+route.Home+": "+render.Window(window.Limit))

	aboutFiles := wireNotes(append(a.home.notes(), a.own.notes()...)) // they have their own checks
	guessed := window.Source == string(resolver.Fallback) || window.Source == string(resolver.Family)
	for _, note := range window.Notes {
		if !slices.Contains(aboutFiles, note) && (render.Alert(note) || guessed) {
			check.Findings = append(check.Findings, note)
		}
	}
	known, threshold := a.resolution.Known, a.status.CompressNow.Threshold
	if window.Source == string(resolver.Pinned) && known.Source != resolver.Fallback && threshold*earlyFactor < known.Tokens && window.Tokens < known.Tokens {
		check.Findings = append(check.Findings, finding("compress_early",
			fmt.Sprintf("the pin makes compression come at %s tokens, though the model serves %s", render.Count(threshold), render.Count(known.Tokens)), "pin"))
	}
	said := slices.ContainsFunc(check.Findings, func(n ipc.Note) bool { return n.Code == resolver.NoteWindowTooLarge })
	if overflows := a.knowledge.Window.Overflows; overflows > 1 && !said {
		check.Findings = append(check.Findings, finding("length_rejections",
			fmt.Sprintf("the provider rejected %d prompts as too long without naming its limit, so the window may be smaller than %s", overflows, render.Count(window.Tokens)), "probe"))
	}
	return check
}
