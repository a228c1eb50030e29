package render

import (
	"errors"
	"strconv"
	"strings"

	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/resolver"
)

// Fields names what a format may hold between braces.
const Fields = "line usage used window percent source suffix advice left threshold level model provider agent session others alert"

const (
	defaultFormat = "ctx {usage} {percent} {suffix} {advice} {others} {alert}"
	// MaxFormat bounds a format in bytes.
	MaxFormat = 1024
)

// Line renders a status by format, or by default if that is empty. An empty
// field takes one neighbouring space with it, so optional fields leave no gaps.
func Line(s *ipc.Status, format string) string {
	if format == "" {
		format = defaultFormat
	}
	var line []byte
	for format != "" {
		before, name, after, found := nextField(format)
		line, format = append(line, before...), after
		if !found {
			break
		}
		value, known := field(s, name)
		switch {
		case !known:
			line = append(line, "{"+name+"}"...)
		case value != "":
			line = append(line, value...)
		case len(line) == 0:
			format = strings.TrimPrefix(format, " ")
		case line[len(line)-1] == ' ' && (format == "" || format[0] == ' '):
			line = line[:len(line)-1]
		}
	}
	return ipc.Printable(string(line))
}

// CheckFormat refuses a format that is too long or has a misspelt field.
func CheckFormat(format string) error {
	if len(format) > MaxFormat {
		return errors.New("the format is longer than " + strconv.Itoa(MaxFormat) + " bytes")
	}
	for {
		_, name, after, found := nextField(format)
		if !found {
			return nil
		}
		if _, known := field(&ipc.Status{}, name); !known {
			return errors.New("the format has no field {" + name + "}; the fields are: " + Fields)
		}
		format = after
	}
}

// nextField finds the first {name}. Braces around anything but a lower-case
// word, and a shell's own %F{red}, %K{red} and ${name}, stay as they are.
func nextField(format string) (before, name, after string, found bool) {
	for open := range len(format) {
		if format[open] != '{' {
			continue
		}
		rest := format[open+1:]
		length := len(rest) - len(strings.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyz_"))
		before = format[:open]
		foreign := strings.HasSuffix(before, "$") || strings.HasSuffix(before, "%F") || strings.HasSuffix(before, "%K")
		if length > 0 && !foreign && strings.HasPrefix(rest[length:], "}") {
			return before, rest[:length], rest[length+1:], true
		}
	}
	return format, "", "", false
}

func field(s *ipc.Status, name string) (value string, known bool) {
	counted := s.Anchor.State != "empty"
	when := func(condition bool, value string) (string, bool) {
		if !condition {
			value = ""
		}
		return value, true
	}
	switch name {
	case "line":
		return Line(s, ""), true
	case "usage":
		if counted {
			return used(s.Anchor) + "/" + Short(s.Window.Tokens), true
		}
		fallthrough
	case "window":
		return Short(s.Window.Tokens), true
	case "used":
		return when(counted, used(s.Anchor))
	case "percent":
		return when(counted, Percent(s.Anchor.Used, s.Window.Tokens))
	case "source":
		return s.Window.Source, true
	case "suffix":
		source := s.Window.Source
		return when(source == "pinned" || source == "family" || source == "fallback", source)
	case "advice":
		if s.CompressNow.Compress {
			return "compress", true
		}
		return when(s.Level == "warn", Short(s.CompressNow.Remaining)+" left")
	case "left":
		return Short(s.CompressNow.Remaining), true
	case "threshold":
		return Short(s.CompressNow.Threshold), true
	case "level":
		return s.Level, true
	case "model":
		return s.Window.Route.Model, true
	case "provider":
		return s.Window.Route.Provider, true
	case "agent":
		return s.Agent, true
	case "session":
		return s.Session, true
	case "others":
		return when(s.Others > 0, "+"+strconv.Itoa(s.Others))
	case "alert":
		return when(anyAlert(s.Notes), "!")
	}
	return "", false
}

// used marks a figure that no provider's count stands behind.
func used(a ipc.Anchor) string {
	if a.State == "estimated" {
		return "~" + Short(a.Used)
	}
	return Short(a.Used)
}

// Alert reports whether a note needs attention. The rest explain something
// that the line already shows or that will pass by itself.
func Alert(n ipc.Note) bool {
	switch n.Code {
	case resolver.NoteFallback, resolver.NoteProbeFailed, "no_model":
		return false
	}
	return true
}

func anyAlert(notes []ipc.Note) bool {
	for _, note := range notes {
		if Alert(note) {
			return true
		}
	}
	return false
}
