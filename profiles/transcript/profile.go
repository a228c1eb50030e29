package transcript

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/lastgood"
	"github.com/ctxd-project/ctxd/profiles/yamldoc"
	"github.com/ctxd-project/ctxd/resolver"
)

// Homes lists an agent's homes: the one that its variable names, if it does,
// and the default one in the user's home directory.
func Homes(env profiles.Env, variable, name string) []string {
	home := filepath.Join(env.UserHome, name)
	if dir := filepath.Clean(env.Getenv(variable)); filepath.IsAbs(dir) && dir != home {
		return []string{dir, home}
	}
	return []string{home}
}

// HoldsAny reports whether dir has an entry with one of the given names.
func HoldsAny(dir string, names ...string) bool {
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return true
		}
	}
	return false
}

// Profile sums up a pass over the config of the home that holds file. It
// returns last if nothing has changed since.
func Profile(last *profiles.Profile, pass *lastgood.Pass, file string, rules profiles.Rules) *profiles.Profile {
	dir := filepath.Dir(file)
	exists := HoldsAny(dir, ".")
	if last != nil && !pass.Changed && last.Exists == exists && last.Again == pass.Again {
		return last
	}
	p := &profiles.Profile{File: file, Exists: exists, Notes: pass.Notes, Rules: rules, Again: pass.Again}
	if route := rules.Complete(resolver.Route{Home: dir}, nil); route.Model != "" {
		p.Route, p.RouteOrigin = route, resolver.Origin{File: file}
	}
	return p
}

// ParseJSON reads a config file that holds one object. Its errors give a line,
// and quote nothing.
func ParseJSON(text []byte) (gjson.Result, error) {
	var members map[string]json.RawMessage
	err := json.Unmarshal(text, &members)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(text[:max(0, syntax.Offset-1)], []byte("\n"))
		return gjson.Result{}, &yamldoc.Error{Line: line, Cause: "not valid JSON, which allows no comments or trailing commas"}
	}
	if err != nil {
		return gjson.Result{}, errors.New("not a JSON object")
	}
	return gjson.ParseBytes(text), nil
}
