package lastgood_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/profiles/lastgood"
)

func TestSavesInProgress(t *testing.T) {
	const (
		same    = "(no write)"
		deleted = "(deleted)"
	)
	path := filepath.Join(t.TempDir(), "config.yaml")
	file, now := lastgood.YAML(path), time.Now()
	for i, step := range []struct {
		write          string
		wait           time.Duration
		want, note     string
		changed, again bool
	}{
		{write: same, changed: true},
		{write: "a: [\n", note: "config.yaml:1: ", changed: true},
		{write: "b: 1\na: 1000\n", want: "1000", changed: true},
		{write: "b: 1\na: 1000\n", want: "1000"},
		{write: "b: 1\n\ta: 2\n", want: "1000", note: "config.yaml:2: a tab", changed: true},
		{write: same, wait: time.Hour, want: "1000", note: "a tab"},
		{write: "", want: "1000", note: "emptied", changed: true, again: true},
		{write: "b: 1\na: 10", want: "1000", note: "config.yaml:2: the file stops", changed: true, again: true},
		{write: "b: 1\na: 1000\n", want: "1000", changed: true},
		{write: deleted, wait: time.Hour, want: "1000", note: "vanished", changed: true, again: true},
		{write: same, wait: lastgood.Grace / 2, want: "1000", note: "vanished", again: true},
		{write: same, wait: lastgood.Grace / 2, changed: true},
		{write: "a: 2000\n", want: "2000", changed: true},
		{write: "a: 3", want: "3", changed: true},
		{write: "\n", want: "3", note: "emptied", changed: true, again: true},
		{write: same, wait: lastgood.Grace, changed: true},
		{write: same},
	} {
		if step.write == deleted {
			rig.Must(t, os.Remove(path))
		} else if step.write != same {
			rig.Must(t, os.WriteFile(path, []byte(step.write), 0o600))
		}
		now = now.Add(step.wait)
		pass := lastgood.Pass{Watch: lastgood.Unwatched{}, Now: now}
		got, note := file.Read(&pass).Value().Get("a").Text(), ""
		if len(pass.Notes) > 0 {
			note = pass.Notes[0].Message
		}
		if got != step.want || !strings.Contains(note, step.note) || (note == "") != (step.note == "") ||
			pass.Changed != step.changed || (pass.Again > 0) != step.again {
			t.Fatalf("step %d, %+v: got %q, %+v", i, step, got, pass)
		}
	}
}

func TestALargeFileIsParsedOnlyWhenItChanges(t *testing.T) {
	path, parses := filepath.Join(t.TempDir(), "large"), 0
	file := lastgood.File[string]{Path: path, Limit: 100, Large: true, Parse: func(text []byte) (string, error) {
		parses++
		return string(text), nil
	}}
	for i, content := range []string{"one", "two"} {
		rig.Must(t, os.WriteFile(path, []byte(content), 0o600))
		for _, age := range []time.Duration{0, 0, time.Hour, time.Hour} {
			if got := file.Read(&lastgood.Pass{Watch: lastgood.Unwatched{}, Now: time.Now().Add(age)}); got != content || parses != i+1 {
				t.Fatalf("got %q after %d parses, want %q after %d", got, parses, content, i+1)
			}
		}
	}
}
