// Package pinning works out the edits of `ctxd pin` and `ctxd unpin`. It is
// pure: a file's bytes and its journal go in, and new ones come out.
package pinning

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ctxd-project/ctxd/profiles/settings"
	"github.com/ctxd-project/ctxd/profiles/yamledit"
	"github.com/ctxd-project/ctxd/resolver"
)

// A File is a config file, and what earlier pins did to it.
type File struct {
	Data    []byte // nil when there is no file
	Journal Journal
}

// An Editor pins and unpins one route.
type Editor struct {
	Route resolver.Route
	// Interpret reads a text as the config would be read if the file held it.
	Interpret func(text string) (*settings.Config, error)
}

// Pin returns f changed so that the route's window is tokens.
func (e Editor) Pin(f File, tokens int) (File, error) {
	text, encode, config, err := e.open(&f)
	if err != nil {
		return f, err
	}
	targets, err := config.Targets(e.Route, tokens)
	if err != nil {
		return f, err
	}
	for _, target := range targets {
		if text, err = f.Journal.set(text, target, tokens); err != nil {
			return f, err
		}
	}
	if config, err = e.Interpret(text); err != nil {
		return f, err
	}
	if w := resolver.Resolve(resolver.Facts{Route: e.Route, Pins: config.Pins(e.Route)}).Window; w.Source != resolver.Pinned || w.Tokens != tokens {
		return f, fmt.Errorf("the pin would have no effect, because of %s", w.Detail)
	}
	f.Journal.Created = f.Journal.Created || f.Data == nil
	f.Data = encode(text)
	return f, nil
}

// ErrNoPin means that the file pins nothing for this route in particular.
var ErrNoPin = errors.New("no pin for this route")

// Unpin returns f's data with the route's pins undone. If none of them is
// ctxd's, it removes the strongest that the user wrote.
func (e Editor) Unpin(f File) ([]byte, error) {
	text, encode, config, err := e.open(&f)
	if err != nil {
		return nil, err
	}
	ours := slices.DeleteFunc(config.Pins(e.Route), func(p resolver.Pin) bool {
		return p.Skipped != "" || f.Journal.find(p.Path) < 0
	})
	for _, pin := range ours {
		if text, err = yamledit.Unset(text, pin.Path, 0, f.Journal.Replaced); err != nil {
			return nil, fmt.Errorf("%s at line %d: %w", pin.Key, pin.Origin.Line, err)
		}
	}
	if len(ours) == 0 {
		pin, keep := config.Removable(e.Route)
		if pin.Path == nil {
			return nil, ErrNoPin
		}
		if text, err = yamledit.Unset(text, pin.Path, keep, nil); err != nil {
			return nil, fmt.Errorf("%s at line %d: %w", pin.Key, pin.Origin.Line, err)
		}
	}
	if text == "" && f.Journal.Created {
		return nil, nil
	}
	return encode(text), nil
}

// open decodes and interprets f, and brings its journal up to date.
func (e Editor) open(f *File) (text string, encode func(string) []byte, config *settings.Config, err error) {
	if text, encode, err = yamledit.Decode(f.Data); err == nil {
		f.Journal = f.Journal.Current(f.Data)
		config, err = e.Interpret(text)
	}
	return text, encode, config, err
}
