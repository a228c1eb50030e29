package main

import (
	"syscall"

	"github.com/ctxd-project/ctxd/ipc/sock"
)

const usage = `Print ctxd's line for this directory, or nothing if the daemon cannot answer in time.

Usage: ctxline [flags]

  --claude         run as Claude Code's status-line command, with its JSON on stdin
  --format FORMAT  replace the default line, as in '{model} {percent}'
  --level          print the level (ok, warn or compress) and a tab before the line
  --escape tmux    escape the line for tmux and colour it by level
  --cwd DIR        answer for this directory
  --session, --home, --profile, --provider, --model, --base-url
                   select as ctxd does
`

type options struct {
	claude, level, tmux, help bool
	fields                    []byte // of the plain request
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
		if o.tmux = value == "tmux"; !o.tmux {
			return "--escape takes tmux"
		}
		return ""
	case "base-url":
		name = "base_url"
	case "cwd", "home":
		value = physical(value)
	}
	o.fields = sock.AppendField(o.fields, name, value)
	return ""
}

// physical returns the absolute path of a directory, with symlinks resolved.
func physical(dir string) string {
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

// render turns the daemon's reply into output. An error shows as nothing.
func (o options) render(reply []byte) []byte {
	level, line, _ := cut(string(reply), '\t')
	if line == "" || level != "ok" && level != "warn" && level != "compress" {
		return nil
	}
	if o.tmux {
		line = forTmux(level, line)
	}
	if o.level {
		line = level + "\t" + line
	}
	return []byte(line + "\n")
}

func forTmux(level, line string) string {
	var escaped []byte
	for i := range len(line) {
		if escaped = append(escaped, line[i]); line[i] == '#' {
			escaped = append(escaped, '#')
		}
	}
	switch level {
	case "warn":
		return "#[fg=black,bg=yellow]" + string(escaped) + " #[default]"
	case "compress":
		return "#[fg=white,bg=red]" + string(escaped) + " #[default]"
	}
	return string(escaped)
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
