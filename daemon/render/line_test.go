package render

import (
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/ipc"
)

func TestShortRoundsDown(t *testing.T) {
	for n, want := range map[int]string{
		0: "0", 999: "999", 1999: "1K", 131_072: "131K", 999_999: "999K",
		1_000_000: "1M", 1_048_576: "1.04M", 1_050_000: "1.05M", 3_500_000: "3.5M", 10_000_000: "10M",
	} {
		if got := Short(n); got != want {
			t.Errorf("Short(%d) = %q, want %q", n, got, want)
		}
	}
}

func status(window int, source, state string, used int, edit func(*ipc.Status)) *ipc.Status {
	s := &ipc.Status{Window: ipc.Window{Limit: ipc.Limit{Tokens: window, Source: source}}, Anchor: ipc.Anchor{State: state, Used: used}}
	if edit != nil {
		edit(s)
	}
	return s
}

func TestDefaultLine(t *testing.T) {
	for want, s := range map[string]*ipc.Status{
		"ctx 128K fallback":       status(128_000, "fallback", "empty", 0, func(s *ipc.Status) { s.Notes = []ipc.Note{{Code: "fallback"}} }),
		"ctx 1.05M":               status(1_050_000, "table", "empty", 0, nil),
		"ctx 42K/200K 21% pinned": status(200_000, "pinned", "anchored", 42_000, nil),
		"ctx ~23K/200K 11%":       status(200_000, "detected", "estimated", 23_999, nil),
		"ctx 340K/1M 34% 27K left": status(1_000_000, "agent", "unverified", 340_000, func(s *ipc.Status) {
			s.Level, s.CompressNow.Remaining = "warn", 27_000
		}),
		"ctx 97K/128K 75% family compress +2 !": status(128_000, "family", "anchored", 97_000, func(s *ipc.Status) {
			s.CompressNow.Compress, s.Others, s.Notes = true, 2, []ipc.Note{{Code: "config_error"}}
		}),
	} {
		if got := Line(s, ""); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFormat(t *testing.T) {
	s := status(200_000, "table", "empty", 0, func(s *ipc.Status) { s.Window.Route.Model = "a\n{window}" })
	for format, want := range map[string]string{
		"{model}: {line}":              "a {window}: ctx 200K",
		"{percent} {window} {suffix}":  "200K",
		"%F{red}{window}%f ${pwd} {1}": "%F{red}200K%f ${pwd} {1}",
		`{"w":"{window}"}`:             `{"w":"200K"}`,
	} {
		if got := Line(s, format); got != want || CheckFormat(format) != nil {
			t.Errorf("%q gave %q and %v, want %q", format, got, CheckFormat(format), want)
		}
	}
	for _, name := range strings.Fields(Fields) {
		if err := CheckFormat("{" + name + "}"); err != nil {
			t.Error(err)
		}
	}
	if CheckFormat("{windw}") == nil || CheckFormat(strings.Repeat(" ", MaxFormat+1)) == nil {
		t.Error("a bad format was accepted")
	}
}
