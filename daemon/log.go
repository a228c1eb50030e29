package daemon

import (
	"bytes"
	"log/slog"
	"os"

	"github.com/coreos/go-systemd/v22/journal"
)

// NewLogger logs to the journal, with priorities, if that is where standard
// error goes, and otherwise to standard error.
func NewLogger() *slog.Logger {
	if connected, _ := journal.StderrIsJournalStream(); !connected || !journal.Enabled() {
		return slog.New(slog.NewTextHandler(os.Stderr, nil))
	}
	return slog.New(slog.NewTextHandler(journalWriter{}, &slog.HandlerOptions{
		ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
			if attr.Key == slog.TimeKey {
				return slog.Attr{} // the journal keeps its own
			}
			return attr
		},
	}))
}

// journalWriter takes one text record a write, beginning with its level.
type journalWriter struct{}

func (journalWriter) Write(record []byte) (int, error) {
	level, message, _ := bytes.Cut(bytes.TrimSpace(record), []byte(" "))
	priority := journal.PriInfo
	switch string(level) {
	case "level=WARN":
		priority = journal.PriWarning
	case "level=ERROR":
		priority = journal.PriErr
	}
	return len(record), journal.Send(string(message), priority, map[string]string{"SYSLOG_IDENTIFIER": "ctxd"})
}
