package pinning

import (
	"regexp"
	"strings"
	"sync"

	"github.com/aymanbagabas/go-udiff"

	"github.com/ctxd-project/ctxd/profiles/yamledit"
)

// secret finds the value of a key that sounds like a credential, and any URL.
var secret = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)((?:key|token|secret|password|authorization)["']?\s*:\s*|\w://)(?:"[^"]*"|'[^']*'|[^,}\s"']+)`)
})

// Diff shows an edit as a unified diff. A config may hold keys, so it shows no
// lines of context, and hides any that share a changed line, as in {a: 1, b: 2}.
func Diff(path string, before, after []byte) string {
	old, edited := diffText(before), diffText(after)
	diff, _ := udiff.ToUnified(path, path, old, udiff.Lines(old, edited), 0) // fails only for edits that overlap
	return diff
}

func diffText(data []byte) string {
	text, _, _ := yamledit.Decode(data) // an edited file has been decoded before
	var shown strings.Builder
	for line := range strings.Lines(text) {
		shown.WriteString(secret().ReplaceAllString(strings.TrimRight(line, "\r\n"), "${1}…") + "\n")
	}
	return shown.String()
}
