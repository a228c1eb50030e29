// Package settings interprets the config keys that Hermes defines and ctxd's
// own file borrows: the route, the pins, the endpoints and their keys. A
// [Reader] follows the files; the [Config] that it returns is pure.
package settings

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ctxd-project/ctxd/profiles/yamldoc"
	"github.com/ctxd-project/ctxd/resolver"
)

// Dialect says whose file is being read.
type Dialect int

const (
	// Hermes reads a file exactly as Hermes would, so that no pin is shown
	// that Hermes ignores.
	Hermes Dialect = iota
	// Own takes any spelling whose meaning is clear.
	Own
)

// The codes of the notes that a config raises.
const (
	NotePinIgnored    = "pin_ignored"
	NotePinTooSmall   = "pin_below_minimum"
	NoteBadValue      = "config_value"
	NoteVariableUnset = "variable_unset"
)

// maxNotes keeps a generated file full of mistakes from swamping every answer.
const maxNotes = 10

// A Config is one reading of a config. Once its reader has shared it, it is
// immutable.
type Config struct {
	Root        yamldoc.Value
	Route       resolver.Route // the configured one, completed
	RouteOrigin resolver.Origin
	Notes       []resolver.Note

	dialect Dialect
	file    string
	getenv  func(string) string
	dotenv  map[string]string // the part of getenv that the home itself sets
	region  string

	written   resolver.Route // with its gaps, and its URL's credentials
	key       string         // for the written route
	endpoints []endpoint
	global    *slot
	limit     *slot // ollama_num_ctx
	sections  []section
	anyModel  *slot // the top-level _default
}

// read fills in all that follows from the Root.
func (c *Config) read() {
	c.region = cmp.Or(c.Text(c.Root.Get("bedrock", "region")), c.region)
	c.readEndpoints()
	c.readRoute()
	c.readPins()
}

var variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{(?:env:)?([^}]+)\}`) })

// expand replaces ${NAME} and ${env:NAME}. One that is unset stays as written.
func (c *Config) expand(v yamldoc.Value) (text, unset string) {
	if text = v.Text(); strings.Contains(text, "${") {
		text = variable().ReplaceAllStringFunc(text, func(reference string) string {
			if value := c.getenv(strings.TrimSpace(variable().FindStringSubmatch(reference)[1])); value != "" {
				return value
			}
			unset = reference
			return reference
		})
	}
	return strings.TrimSpace(text), unset
}

// Text returns a scalar, trimmed and with its variables expanded, and notes a
// variable that is not set. A variable may hold anything, so the result must
// never be quoted in a note. Like [Config.Notef], it is for readers only.
func (c *Config) Text(v yamldoc.Value) string {
	text, unset := c.expand(v)
	if unset != "" {
		where := "the daemon's environment"
		if c.dialect == Hermes {
			where = "the home's .env or " + where
		}
		c.Notef(NoteVariableUnset, v, "uses %.60s, which is not set in %s", unset, where)
	}
	return text
}

// Notef adds a note about v, which starts with its file, line and key.
func (c *Config) Notef(code string, v yamldoc.Value, format string, args ...any) {
	note := resolver.Note{Code: code, Message: fmt.Sprintf("%s: %.200s ", v.Origin(), v.Key()) + fmt.Sprintf(format, args...)}
	if len(c.Notes) < maxNotes && !slices.Contains(c.Notes, note) {
		c.Notes = append(c.Notes, note)
	}
}

// Section returns the mapping under a top-level key, and notes anything else
// that stands there.
func (c *Config) Section(key string) yamldoc.Value {
	v := c.Root.Get(key)
	if v.IsSet() && v.Kind() != yamldoc.Map {
		c.Notef(NoteBadValue, v, "is ignored: it takes indented `key: value` lines")
		return yamldoc.Value{}
	}
	return v
}
