package pinning

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ctxd-project/ctxd/profiles/settings"
	"github.com/ctxd-project/ctxd/profiles/yamldoc"
	"github.com/ctxd-project/ctxd/profiles/yamledit"
)

// A Journal is what it takes to undo the pins in one file exactly. It goes by
// key path and not by position, so it outlasts other edits, and pins can be
// undone in any order. It holds nothing of the file but what pins overwrote.
//
// Save it before the file: an entry for an edit that never happened is dropped
// by [Journal.Current], so a crash between the two writes does no harm.
type Journal struct {
	Created  bool                `json:"created,omitempty"` // there was no file before
	Written  []Written           `json:"written,omitempty"`
	Replaced []yamledit.Replaced `json:"replaced,omitempty"`
}

// Written is a pin that ctxd wrote.
type Written struct {
	Path []string `json:"path"`
	// Values has the latest value and, until that is known to be saved, the one before.
	Values []string `json:"values"`
}

// Current returns a copy without the pins that data no longer holds. A value
// that the user has changed since is the user's.
func (j Journal) Current(data []byte) Journal {
	text, _, err := yamledit.Decode(data)
	if err != nil {
		return j
	}
	doc, err := yamldoc.Parse("", []byte(text))
	if err != nil {
		return j // it may yet be mended
	}
	var current Journal
	root := doc.Value()
	for _, w := range j.Written {
		if value := root.Get(w.Path...).Text(); slices.Contains(w.Values, value) {
			current.Created, current.Written = j.Created, append(current.Written, Written{w.Path, []string{value}})
		}
	}
	for _, r := range j.Replaced {
		if slices.ContainsFunc(current.Written, func(w Written) bool { return hasPrefix(w.Path, r.Path) }) {
			current.Replaced = append(current.Replaced, r)
		}
	}
	return current
}

func hasPrefix(path, prefix []string) bool {
	return len(prefix) <= len(path) && slices.Equal(path[:len(prefix)], prefix)
}

func (j Journal) find(path []string) int {
	return slices.IndexFunc(j.Written, func(w Written) bool { return slices.Equal(w.Path, path) })
}

// set writes tokens at the first of target's paths that can take it.
func (j *Journal) set(text string, target settings.Target, tokens int) (string, error) {
	for _, path := range target {
		edited, replaced, err := yamledit.Set(text, path, tokens)
		if err != nil {
			continue
		}
		switch i := j.find(path); {
		case edited == text:
		case i >= 0: // what it replaced is our own, and the user's is recorded already
			j.Written[i].Values = append(j.Written[i].Values, strconv.Itoa(tokens))
		default:
			j.Written = append(j.Written, Written{path, []string{strconv.Itoa(tokens)}})
			if replaced != nil {
				j.Replaced = append(j.Replaced, *replaced)
			}
		}
		return edited, nil
	}
	return "", fmt.Errorf("%s: %w", strings.Join(target[0], "."), yamledit.ErrUnsafe)
}
