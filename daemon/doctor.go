package daemon

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

	routes := map[resolver.Route][]*answer{selected.resolution.Route: {selected}}
	if q.Session == "" && q.Profile == "" && !q.NamesRoute() {
		routes = d.inUse()
	}
	for _, route := range slices.SortedFunc(maps.Keys(routes), func(a, b resolver.Route) int { return slices.Compare(a.Flags(), b.Flags()) }) {
		checks = append(checks, checkRoute(routes[route]))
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
	enabled := filepath.Join(d.Env.XDGDir("XDG_CONFIG_HOME", ".config"), "systemd/user/sockets.target.wants/ctxd.socket")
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
		if mistyped := !state.profile.Exists && homes[dir].claimed == nil && state.agent != ""; state.aliasOf != "" || mistyped {
			continue
		}
		var findings []resolver.Note
		for _, note := range state.notes() {
			if note.Code == "watch_degraded" {
				degraded = append(degraded, note)
				continue
			}
			if note.Fix == "" { // only its author can mend a file
				note.Fix = "${EDITOR:-vi} " + resolver.Command(fileNamed(note, cmp.Or(state.profile.File, dir)))
			}
			findings = append(findings, note)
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

// fileNamed returns the file that a note begins with, as in "/path:3: cause".
func fileNamed(note resolver.Note, otherwise string) string {
	if file, _, found := strings.Cut(note.Message, ":"); found && filepath.IsAbs(file) {
		return file
	}
	return otherwise
}

// checkRoute takes every answer on one route, since each session has its own
// belief, and gives each kind of finding once.
func checkRoute(answers []*answer) ipc.Check {
	window := answers[0].status.Window
	check := newCheck("route", render.Route(window.Route)+" in "+window.Route.Home+": "+render.Window(window.Limit))
	for _, a := range answers {
		for _, finding := range routeFindings(a) {
			if !hasNote(check.Findings, finding.Code) {
				check.Findings = append(check.Findings, finding)
			}
		}
	}
	return check
}

func hasNote(notes []ipc.Note, code string) bool {
	return slices.ContainsFunc(notes, func(n ipc.Note) bool { return n.Code == code })
}

// demanding is the rules of an agent that will not start on too small a window.
type demanding interface{ Minimum(resolver.Route) int }

func routeFindings(a *answer) (findings []ipc.Note) {
	window, route := a.status.Window, a.resolution.Route
	add := func(code, message, verb string) {
		fix := resolver.Command(append([]string{"ctxd", verb}, route.Flags()...)...)
		findings = append(findings, wireNotes([]resolver.Note{a.home.aim(resolver.Note{Code: code, Message: message, Fix: fix}, route)})...)
	}
	aboutFiles := wireNotes(append(a.home.notes(), a.own.notes()...)) // they have their own checks
	guessed := window.Source == string(resolver.Fallback) || window.Source == string(resolver.Family)
	for _, note := range window.Notes {
		switch {
		case slices.Contains(aboutFiles, note) || !render.Alert(note) && !guessed:
		case note.Fix == "":
			add(note.Code, note.Message, "explain")
		default:
			findings = append(findings, note)
		}
	}
	known, threshold := a.resolution.Known, a.status.CompressNow.Threshold
	if window.Source == string(resolver.Pinned) && known.Source != resolver.Fallback && threshold*earlyFactor < known.Tokens && window.Tokens < known.Tokens {
		add("compress_early", fmt.Sprintf("the pin makes compression come at %s tokens, though the model serves %s", render.Count(threshold), render.Count(known.Tokens)), "pin")
	}
	if agent, ok := a.home.profile.Rules.(demanding); ok && window.Source != string(resolver.Pinned) && !hasNote(findings, resolver.NoteAgentWindowHigh) {
		if least := agent.Minimum(route); window.Tokens < least {
			add("window_too_small", fmt.Sprintf("%s needs a window of %s or more; raise the server's context length or choose another model, then probe again", a.home.agent, render.Count(least)), "probe")
		}
	}
	if overflows := a.knowledge.Window.Overflows; overflows > 1 && !hasNote(findings, resolver.NoteWindowTooLarge) {
		add("length_rejections", fmt.Sprintf("the provider rejected %d prompts as too long without naming its limit, so the window may be smaller than %s", overflows, render.Count(window.Tokens)), "probe")
	}
	return findings
}
