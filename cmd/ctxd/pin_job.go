package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/packaging/safefile"
	"github.com/ctxd-project/ctxd/profiles/hermes"
	"github.com/ctxd-project/ctxd/profiles/lastgood"
	"github.com/ctxd-project/ctxd/profiles/pinning"
	"github.com/ctxd-project/ctxd/profiles/settings"
	"github.com/ctxd-project/ctxd/resolver"
)

// pinPatience is how long the daemon gets to read a config. It outlasts the
// grace that the daemon gives a file that has vanished.
const pinPatience = 5 * lastgood.Grace

// A pinJob is what pin and unpin share: the selected route, the file that holds
// its pins, and the report of the edit.
type pinJob struct {
	app     *app
	query   ipc.Query
	before  ipc.Explanation
	dialect settings.Dialect
	config  *settings.Reader
	editor  pinning.Editor
	diff    string
	notes   []ipc.Note // about the edit
}

// pinResult is what --json prints.
type pinResult struct {
	ipc.Window
	File string `json:"file"`
	Diff string `json:"diff"` // empty if the file did not change
}

func newPinJob(ctx context.Context, app *app) (*pinJob, error) {
	j := &pinJob{app: app, query: app.query(), dialect: settings.Own}
	j.query.FreshMS = int(pinPatience.Milliseconds())
	if err := app.call(ctx, "explain", j.query, &j.before); err != nil {
		return nil, err
	}
	for _, note := range j.before.Notes {
		if note.Code == "loading" || note.Code == "no_home" && app.flags.Home != "" {
			return nil, errors.New(note.Message)
		}
	}
	// Another session may become the latest here before the edit is done.
	if j.query.Session = j.before.Session; j.query.Session == "" {
		j.query.Cwd = ""
	}
	if j.before.Agent == (hermes.Agent{}).Name() && filepath.Dir(j.before.PinFile) == j.before.Route.Home {
		j.dialect = settings.Hermes
	}
	j.config = settings.NewReader(j.dialect, j.before.PinFile, app.env)
	j.config.Refresh(&lastgood.Pass{Watch: lastgood.Unwatched{}, Now: time.Now()})
	j.editor = pinning.Editor{Route: resolver.Route(j.before.Route), Interpret: j.config.Preview}
	return j, nil
}

// edit changes the config file. Its journal is read and written only inside
// safefile's lock, and always before the file.
func (j *pinJob) edit(change func(pinning.File) (pinning.File, error)) error {
	path, err := safefile.Target(j.before.PinFile)
	if err != nil {
		return err
	}
	journal := journalOf(path, j.app.env)
	err = safefile.Edit(path, 0o600, func(old []byte) ([]byte, error) {
		changed, err := change(pinning.File{Data: old, Journal: journal.load()})
		if err != nil {
			return nil, err
		}
		j.diff = pinning.Diff(j.before.PinFile, old, changed.Data)
		return changed.Data, journal.save(changed.Journal)
	})
	if err != nil {
		j.diff = ""
		return err
	}
	// Forget what is now undone. The next edit would too, so a failure does no harm.
	_ = safefile.Edit(path, 0o600, func(data []byte) ([]byte, error) { return data, journal.save(journal.load().Current(data)) })
	return nil
}

// finish shows the edit, waits until the daemon serves it, and shows the result.
func (j *pinJob) finish(ctx context.Context, tokens int, served func(ipc.Explanation) bool) error {
	if !j.app.json {
		j.printDiff(tokens)
	}
	var now ipc.Explanation
	for deadline := time.Now().Add(pinPatience); ; time.Sleep(20 * time.Millisecond) {
		now = ipc.Explanation{}
		if err := j.app.call(ctx, "explain", j.query, &now); err != nil {
			return fmt.Errorf("the file is saved, but the daemon did not confirm it: %w", err)
		}
		if served(now) && !slices.ContainsFunc(now.Notes, j.lagsBehind) {
			break
		}
		if time.Now().After(deadline) {
			return errors.New("the file is saved, but the daemon does not serve the change; `ctxd explain` shows why")
		}
	}
	if j.diff != "" || tokens > 0 {
		now.Notes = slices.Concat(now.Notes, j.notes, j.advise(tokens))
	}
	if j.app.json {
		return j.app.printJSON(pinResult{now.Window, now.PinFile, j.diff})
	}
	j.app.printWindow(now.Window)
	j.app.printNotes(now.Notes)
	return nil
}

// lagsBehind reports whether a note says that an older reading of the file is in use.
func (j *pinJob) lagsBehind(n ipc.Note) bool {
	return n.Code == "stale" || n.Code == "config_error" && strings.HasPrefix(n.Message, j.before.PinFile+":")
}

func (j *pinJob) printDiff(tokens int) {
	a := j.app
	switch {
	case j.diff == "" && tokens > 0:
		a.printf("%s has that pin already.\n", a.tilde(j.before.PinFile))
	case j.diff == "":
		a.printf("%s has no pin for this route in particular.\n", a.tilde(j.before.PinFile))
	}
	for line := range strings.Lines(j.diff) {
		s := dim
		switch line[0] {
		case '+':
			s = green
		case '-':
			s = red
		}
		a.printf("%s\n", a.paint(s, strings.TrimSuffix(line, "\n")))
	}
	a.printf("\n")
}
