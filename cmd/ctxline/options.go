package main

import (
	"syscall"

	"github.com/ctxd-project/ctxd/ipc/sock"
)

const usage = `Print ctxd's line for this directory, or nothing if the daemon cannot answer in time.

Usage: ctxline [flags]

  --claude         run as Claude Code's status-line command, with its JSON on stdin
  --format FORMAT  replace the default line, as in '{model} {percent}' (default: $CTXD_FORMAT)
  --level          print the level (ok, warn or compress) and a tab before the line
  --escape HOST    escape the line for tmux or starship, and colour it by level
  --cwd DIR        answer for this directory
  --session, --home, --profile, --provider, --model, --base-url
                   select as ctxd does
`

type options struct {
	claude, level, help bool
	namesHome           bool // whoever names a home or profile means its route, not the session here
	escape              func(level, line string) string
	fields              []byte // of the plain request
}

// parseArgs does without package flag, which would bring in fmt and reflect.
func parseArgs(args []string) (opts options, problem string) {
	for i := 0; i < len(args); i++ {
		name, value, hasValue := cut(args[i], '=')
		switch name {
		case "--claude":
			opts.claude = true
		case "--level":
			opts.level = true
		case "--help", "-h":
			opts.help = true
		case "--escape", "--cwd", "--format", "--session", "--home", "--profile", "--provider", "--model", "--base-url":
			if !hasValue {
				if i++; i == len(args) {
					return opts, name + " needs a value"
				}
				value = args[i]
			}
			if problem = opts.set(name[len("--"):], value); problem != "" {
				return opts, problem
			}
		default:
			return opts, "unknown argument " + name
		}
	}
	return opts, ""
}

func (o *options) set(name, value string) (problem string) {
	switch name {
	case "escape":
		switch value {
		case "tmux":
			o.escape = forTmux
		case "starship":
			o.escape = forStarship
		default:
			return "--escape takes tmux or starship"
		}
		return ""
	case "base-url":
		name = "base_url"
	case "cwd", "home":
		value = physical(value)
	}
	o.namesHome = o.namesHome || value != "" && (name == "home" || name == "profile")
	o.fields = sock.AppendField(o.fields, name, value)
	return ""
}

// physical returns the absolute path of a directory, with symlinks resolved.
func physical(dir string) string {
	if dir == "" {
		return ""
	}
	start, err := syscall.Getwd()
	if err != nil || syscall.Chdir(dir) != nil {
		return dir
	}
	defer syscall.Chdir(start) //nolint:errcheck // we were just there
	if resolved, err := syscall.Getwd(); err == nil {
		return resolved
	}
	return dir
}

// cut is strings.Cut, whose package would bring in the Unicode tables.
func cut(s string, separator byte) (before, after string, found bool) {
	for i := range len(s) {
		if s[i] == separator {
			return s[:i], s[i+1:], true
		}
	}
	return s, "", false
}
