package rejection

import (
	"html"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// MaxBodyBytes is how much of a body is read. It is generous because there may be an echoed prompt to get past.
const MaxBodyBytes = 1 << 20

// maxProseBytes bounds what is left for the rules, which cost far more for each byte.
const maxProseBytes = 8 << 10

// prose reduces a body to the form that the rules read: lower-case words and whole numbers between single spaces,
// with comparisons and brackets as words of their own and ";" for the end of a sentence or field.
// Every name for the output parameter becomes "maxout", and every word that mixes in digits (a model, a version,
// a request ID) becomes "name", so that its digits can never be taken for a limit.
func prose(body string) string {
	var unwrapped strings.Builder
	unwrap(&unwrapped, head(body, MaxBodyBytes), 0)
	text := html.UnescapeString(ends(unwrapped.String(), maxProseBytes))
	text = glossary().Replace(text)
	for _, r := range rewrites() {
		text = r.pattern.ReplaceAllString(text, r.with)
	}
	var words []string
	for _, word := range wordPattern().FindAllString(text, -1) {
		words = append(words, plainWords(word)...)
	}
	return sumPattern().ReplaceAllString(" "+strings.Join(words, " ")+" ; ", " total tokens with output ")
}

// head returns at most n bytes of s, and never part of a number.
func head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return strings.TrimRight(s[:n], "0123456789,")
}

// ends returns about n bytes from the two ends of s: a stack trace or a web page has its message at one of them.
func ends(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return head(s, n/2) + " ; " + strings.TrimLeft(s[len(s)-n/2:], "0123456789,")
}

type rewrite struct {
	pattern *regexp.Regexp
	with    string
}

var rewrites = sync.OnceValue(func() []rewrite {
	return []rewrite{
		{regexp.MustCompile(`(?is)<style.*?</style>|<script.*?</script>|https?://[^\s;"'<>]+`), " "},
		{regexp.MustCompile(`(?i)</?(html|head|title|body|center|h[1-6r]|p|div|br|pre|li)\b[^<>]*>`), " ; "},
		{regexp.MustCompile(`(?i)</?(a|b|i|em|strong|span|code|meta|link)\b[^<>]*>|['’]s\b`), " "},
		{regexp.MustCompile(`(?i)\b(\w+\.)*(max_?(completion|output|new|response)?_?tokens(_to_sample)?|maxTokenCount|max_gen_len|num_predict)\b`), " maxout "},
		{regexp.MustCompile(`(?i)\bmax(imum)? tokens ((must|should|cannot|parameter|value|is too)\b|[<>])`), " maxout $2"},
		{regexp.MustCompile(`(?i)\bcontext[ .](deadline|cancell?ed)`), " timeout "}, // Go's context, not the model's
		{regexp.MustCompile(`(?i)\b(\d+)-?(tokens?|bytes?|[kmg]i?b|hour|day)\b`), "$1 $2"},
		{regexp.MustCompile(`(?i)\bexceeded (\d)`), "exceeds $1"}, // with a colon, the number could be either
		{regexp.MustCompile(`\bvs\.`), "vs"},
		{regexp.MustCompile(`([a-z\d])\.([A-Z][a-z]+ )`), "$1. $2"},
	}
})

var wordPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\d{1,3}(,\d{3})+\b|-?\w+([-./]\w+)*|[<>]=?|[-+()\[\];.!?,/]`)
})

// sumPattern matches "input length and max_tokens" and its like, which are about neither alone.
var sumPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(` (inputs?|prompt)( tokens?| length| size)?( count)? (and|plus|\+) (the )?(requested )?(maxout|(max(imum)? )?(output|completion)( tokens)?) `)
})

// plainWords turns one match of wordPattern into words of prose.
func plainWords(word string) []string {
	number := strings.ReplaceAll(strings.ReplaceAll(word, ",", ""), "_", "")
	switch {
	case word == "." || word == "!" || word == "?":
		return []string{";"}
	case word == "[":
		return []string{"("}
	case word == "]":
		return []string{")"}
	case len(word) == 1:
		return []string{strings.ToLower(word)}
	case number != "" && strings.Trim(strings.TrimPrefix(number, "-"), "0123456789") == "":
		return []string{number}
	}
	words := splitIdentifier(word)
	if !strings.ContainsAny(word, "0123456789") {
		return words
	}
	// A path such as messages.0.content.2.image.source.base64 still says what was too large.
	if strings.Contains(word, ".image") || strings.Contains(word, ".pdf") || strings.Contains(word, ".document") {
		return []string{"image"}
	}
	return []string{"name"}
}

// splitIdentifier reads context_length_exceeded and ContextWindowExceededError as the words that they are.
func splitIdentifier(word string) []string {
	var spaced strings.Builder
	afterLower := false
	for _, r := range word {
		if afterLower && unicode.IsUpper(r) {
			spaced.WriteByte(' ')
		}
		afterLower = unicode.IsLower(r)
		spaced.WriteRune(unicode.ToLower(r))
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return strings.ContainsRune(" _-./", r) })
}
