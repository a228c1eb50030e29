package pinning

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/aymanbagabas/go-udiff"

	"github.com/ctxd-project/ctxd/profiles/yamledit"
)

const (
	contextLines = 3
	hidden       = "…"
)

// Diff shows an edit as a unified diff. A config holds keys under any name, and
// in comments, so the only values shown are those that say what is pinned.
func Diff(path string, before, after []byte) string {
	old, edited := plainLines(before), plainLines(after)
	diff, _ := udiff.ToUnifiedDiff(path, path, old, udiff.Lines(old, edited), contextLines) // fails only for edits that overlap
	for _, hunk := range diff.Hunks {
		for i := range hunk.Lines {
			hunk.Lines[i].Content = redact(hunk.Lines[i].Content)
		}
	}
	return diff.String()
}

// plainLines ends every line with a bare newline, so that only content differs.
func plainLines(data []byte) string {
	text, _, _ := yamledit.Decode(data) // an edited file has been decoded before
	var plain strings.Builder
	for line := range strings.Lines(text) {
		plain.WriteString(strings.TrimRight(line, "\r\n") + "\n")
	}
	return plain.String()
}

// word matches a comment, a quoted scalar with any colon after it, or a bare word.
var word = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`#.*|(?:"(?:\\.|[^"\\\n])*"|'[^'\n]*'):?|[^\s,{}\[\]]+`)
})

var hiddenRun = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(hidden + `(?:[ ,]+` + hidden + `)+`) })

// redact keeps a line's keys and punctuation, and the values of public keys.
func redact(line string) string {
	public := false
	line = word().ReplaceAllStringFunc(line, func(w string) string {
		switch {
		case w[0] == '#':
			return "# " + hidden
		case strings.HasSuffix(w, ":"):
			public = isPublic(strings.Trim(w, `"':`))
		case w != "-" && !public:
			return hidden
		}
		return w
	})
	return hiddenRun().ReplaceAllString(line, hidden)
}

func isPublic(key string) bool {
	return slices.Contains([]string{
		"context_length", "contextLength", "context_window", "contextWindow", "ollama_num_ctx",
		"default", "model", "provider", "name", "id",
	}, key)
}
