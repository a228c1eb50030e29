package rejection

import (
	"slices"
	"strconv"
	"strings"
)

// reach is how many bytes on either side of a number can bear on its meaning.
const reach = 200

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
		for start := 0; start < len(sentence); {
			word, _, _ := strings.Cut(sentence[start:], " ")
			end := start + len(word)
			if value, err := strconv.Atoi(word); err == nil && value > 1 {
				from, to := max(start-reach, 0), min(end+reach, len(sentence))
				f := figure{value: value, before: sentence[from:start], after: sentence[end:to] + " ", lead: sentence[max(leadStart, from):start]}
				f.role = roleOf(f)
				found, leadStart = append(found, f), end
			}
			start = end + 1
		}
	}
	return found
}

func roleOf(f figure) role {
	for _, rule := range roleRules {
		if rule.before(f.lead) || rule.after(f.after) {
			if rule.role == sentTotal && (isSubject(f.lead) || isInput(f.after)) { // "the prompt (9000 tokens) exceeds"
				return sentInput
			}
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
