package packaging

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

const statusLineKey = "statusLine"

// claudePaths returns Claude Code's settings, and the file beside them that
// keeps a replaced status line.
func (in *Installer) claudePaths() (settings, saved string) {
	home := cmp.Or(in.AgentHome, in.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(in.UserHome, ".claude"))
	return filepath.Join(home, "settings.json"), filepath.Join(home, "statusline-before-ctxd.json")
}

func installClaude(_ context.Context, in *Installer) error {
	if in.Ctxline == "" {
		return errNoCtxline
	}
	path, savedPath := in.claudePaths()
	text, err := readFile(path)
	if err != nil {
		return err
	}
	settings, err := parseSettings(text)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	current, command := settings.get(statusLineKey), ShellQuote(in.Ctxline, "--claude")
	wanted := statusLine(command)
	switch flags, ours := ctxlineFlags(current); {
	case ours:
		line, _ := parseJSONObject(current) // it is an object, as it has a command
		wanted = line.with("command", jsonString(command+flags))
	case current == "":
		err = in.RemoveFile(savedPath) // or uninstall would bring back what the user has removed since
	case current == "null" || in.Replace:
		// It is saved first, so that a failure in between loses nothing.
		err = in.edit(savedPath, privateMode, func([]byte) ([]byte, error) { return []byte(current + "\n"), nil })
	default:
		in.record(Unchanged, path)
		in.Advise("Claude Code already has a status line, which stays. To use ctxd's, run `ctxd install claude --replace`; `ctxd uninstall claude` then puts yours back.")
		return nil
	}
	if err != nil {
		return err
	}
	return in.edit(path, privateMode, func(old []byte) ([]byte, error) {
		settings, err := parseSettings(old)
		switch {
		case err != nil:
			return nil, err
		case settings.get(statusLineKey) != current:
			return nil, errors.New("its status line changed meanwhile; try again")
		case settings.text == "":
			return []byte(newSettings(command)), nil
		}
		return []byte(settings.with(statusLineKey, wanted)), nil
	})
}

// parseSettings takes a missing or blank file as having no members and no text.
func parseSettings(text []byte) (jsonObject, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return jsonObject{}, nil
	}
	return parseJSONObject(string(text))
}

func uninstallClaude(_ context.Context, in *Installer) error {
	path, savedPath := in.claudePaths()
	saved, err := readFile(savedPath)
	if err != nil {
		return err
	}
	restored := false
	err = in.Edit(path, func(old []byte) ([]byte, error) {
		settings, err := parseSettings(old)
		if err != nil {
			return nil, err
		}
		current := settings.get(statusLineKey)
		switch _, ours := ctxlineFlags(current); {
		case !ours:
			return old, nil
		case saved != nil && !gjson.ValidBytes(saved):
			return nil, fmt.Errorf("the status line saved in %s is not valid JSON; repair or remove that file", savedPath)
		case saved != nil:
			restored = true
			return []byte(settings.with(statusLineKey, string(bytes.TrimSpace(saved)))), nil
		case settings.text == newSettings(gjson.Get(current, "command").Str):
			return nil, nil
		}
		return []byte(settings.without(statusLineKey)), nil
	})
	if err != nil || saved == nil {
		return err
	}
	if !restored {
		in.Advise("The status line is no longer ctxd's, so it stays. The one that ctxd replaced is in %s.", savedPath)
		return nil
	}
	return in.RemoveFile(savedPath)
}

func statusLine(command string) string {
	return `{"type": "command", "command": ` + jsonString(command) + "}"
}

func newSettings(command string) string {
	return "{\n  " + jsonString(statusLineKey) + ": " + statusLine(command) + "\n}\n"
}

// ctxlineFlags reports whether a status line runs ctxline and nothing else,
// and returns any flags that the user added. A script that calls ctxline among
// other things is the user's own.
func ctxlineFlags(statusLine string) (flags string, ours bool) {
	const word = `(?:[^\s'"\\;&|<>()` + "`" + `]|'[^']*'|"[^"]*"|\\.)+`
	match := regexp.MustCompile(`^(` + word + `) --claude((?: +` + word + `)*)$`).
		FindStringSubmatch(strings.TrimSpace(gjson.Get(statusLine, "command").Str))
	if match == nil || filepath.Base(strings.Trim(match[1], `'"`)) != "ctxline" {
		return "", false
	}
	return match[2], true
}
