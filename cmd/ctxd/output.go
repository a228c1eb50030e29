package main

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/term"

	"github.com/ctxd-project/ctxd/daemon/render"
	"github.com/ctxd-project/ctxd/ipc"
)

// A style is the parameters of an SGR escape sequence.
type style string

const (
	bold   style = "1"
	dim    style = "2"
	red    style = "1;31"
	green  style = "32"
	yellow style = "33"
)

// painted is text that printf may write as it is.
type painted string

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" }

// paint styles text if the output is a terminal that wants colour.
func (a *app) paint(s style, text string) painted {
	if text = ipc.Printable(text); a.colour && text != "" {
		return painted("\x1b[" + string(s) + "m" + text + "\x1b[0m")
	}
	return painted(text)
}

func levelStyle(level string) style {
	switch level {
	case "compress":
		return red
	case "warn":
		return yellow
	}
	return green
}

// printf writes to standard output. String arguments may come from files or
// providers, so they lose their control characters.
func (a *app) printf(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = ipc.Printable(text)
		}
	}
	if _, err := fmt.Fprintf(a.out, format, args...); err != nil {
		a.outErr = err
	}
}

// printRows writes labelled values in two columns, leaving out empty ones.
func (a *app) printRows(rows ...ipc.Detail) {
	width := 0
	for _, row := range rows {
		width = max(width, len(row.Label))
	}
	for _, row := range rows {
		if row.Value != "" {
			a.printf("%s  %s\n", a.paint(dim, fmt.Sprintf("%-*s", width, row.Label)), a.tilde(row.Value))
		}
	}
}

// printTable writes aligned columns, the first row being their headings.
func (a *app) printTable(rows [][]string, styleOf func(row int) style) {
	var table strings.Builder
	columns := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = a.tilde(ipc.Printable(cell))
		}
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	columns.Flush()
	for i, line := range strings.Split(strings.TrimSuffix(table.String(), "\n"), "\n") {
		s := dim
		if i > 0 {
			s = styleOf(i - 1)
		}
		a.printf("%s\n", a.paint(s, strings.TrimRight(line, " ")))
	}
}

// printNotes writes each note and, under it, the command that deals with it.
func (a *app) printNotes(notes []ipc.Note) {
	if len(notes) > 0 {
		a.printf("\n")
	}
	for _, note := range notes {
		a.printNote("", note)
	}
}

func (a *app) printNote(indent string, note ipc.Note) {
	mark := a.paint(dim, "-")
	if render.Alert(note) {
		mark = a.paint(yellow, "!")
	}
	a.printf("%s%s %s\n", indent, mark, a.tilde(note.Message))
	if note.Fix != "" {
		a.printf("%s  next: %s\n", indent, a.paint(bold, note.Fix))
	}
}

// tilde shortens paths in the user's home directory that begin a word.
func (a *app) tilde(text string) string {
	if len(a.env.UserHome) <= len("/") {
		return text
	}
	return strings.ReplaceAll(" "+text, " "+a.env.UserHome+"/", " ~/")[1:]
}

// ago says when t was, and nothing for the zero time.
func ago(t time.Time) string {
	switch age := time.Since(t); {
	case t.IsZero():
		return ""
	case age < time.Minute:
		return "just now"
	case age < 2*time.Hour:
		return fmt.Sprintf("%d min ago", age/time.Minute)
	}
	return t.Local().Format("2006-01-02 15:04")
}
