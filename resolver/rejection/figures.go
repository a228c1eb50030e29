package rejection

import (
	"slices"
	"strconv"
	"strings"
)

// maxFigures bounds the numbers that are weighed. The wordiest real error has about twenty.
const maxFigures = 100

// A figure is a number in an error, with the words of its sentence on either side.
type figure struct {
	value         int
	role          role
	before, after string
	lead          string // the end of before, since the previous figure
}

type figures []figure

func findFigures(text string) figures {
	var found figures
	for sentence := range strings.SplitAfterSeq(text, ";") {
		leadStart := 0
		for start := 0; start < len(sentence) && len(found) < maxFigures; {
			word, _, _ := strings.Cut(sentence[start:], " ")
			end := start + len(word)
			if value, err := strconv.Atoi(word); err == nil && value > 1 {
				f := figure{value: value, before: sentence[:start], after: sentence[end:] + " ", lead: sentence[leadStart:start]}
				f.role = roleOf(f)
				found, leadStart = append(found, f), end
			}
			start = end + 1
		}
	}
	return found
}

func roleOf(f figure) role {
	const reach = 160 // bytes: more than any rule spans
	lead := f.lead[max(0, len(f.lead)-reach):]
	for _, rule := range roleRules() {
		if rule.before.MatchString(lead) || rule.after.MatchString(f.after) {
			return rule.role
		}
	}
	return unrelated
}

// first returns the first value in a role, or 0.
func (fs figures) first(r role) int {
	if i := slices.IndexFunc(fs, func(f figure) bool { return f.role == r }); i >= 0 {
		return fs[i].value
	}
	return 0
}

// input returns the exact size of the prompt, or 0 when the text does not give it.
func (fs figures) input() int {
	var parts []int
	sum := 0
	for _, f := range fs {
		if f.role == sentPart && !slices.Contains(parts, f.value) { // gateways repeat the whole message
			parts, sum = append(parts, f.value), sum+f.value
		}
	}
	if sum > 0 {
		return sum
	}
	return fs.first(sentInput)
}

// limit returns the one limit that is cited, among those that qualify. Limits that disagree cite nothing:
// a missed limit costs one more rejection, and a false one shrinks every session on the route.
func (fs figures) limit(qualifies func(figure) bool) (figure, bool) {
	var cited figure
	for _, f := range fs {
		switch {
		case f.role != limit || !qualifies(f):
		case cited.value == 0:
			cited = f
		case cited.value != f.value:
			return figure{}, false
		}
	}
	return cited, cited.value > 0
}
