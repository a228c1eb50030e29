package settings

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ctxd-project/ctxd/profiles/yamldoc"
	"github.com/ctxd-project/ctxd/resolver"
)

// mostTokens is far above any window, and keeps arithmetic on one in range.
const mostTokens = 1e9

// Switch reads an on-or-off value, quoted or not. set is false for anything else.
func (c *Config) Switch(v yamldoc.Value) (on, set bool) {
	switch text, _ := c.expand(v); strings.ToLower(text) {
	case "true", "yes", "y", "on", "1":
		return true, true
	case "false", "no", "n", "off", "0":
		return false, true
	}
	return false, false
}

// Fraction reads a positive number, quoted or not; in ctxd's own file, also a
// percentage. It notes anything else that is set, and returns 0 for it.
func (c *Config) Fraction(v yamldoc.Value) float64 {
	number, ok := v.Number()
	if !ok {
		text, percent := strings.CutSuffix(c.Text(v), "%")
		if number, _ = strconv.ParseFloat(strings.TrimSpace(text), 64); percent && c.dialect == Own {
			number /= 100
		} else if percent {
			number = 0
		}
	}
	// Hermes makes a fraction above 1 mean "as late as is safe".
	if number > 0 && (number <= 1 || c.dialect == Hermes && number <= mostTokens) {
		return number
	}
	if v.IsSet() {
		c.Notef(NoteBadValue, v, "is ignored: write a fraction such as 0.8")
	}
	return 0
}

// Tokens reads a count that is no pin. It notes a bad one, and returns 0 for it.
func (c *Config) Tokens(v yamldoc.Value) int {
	tokens, problem := c.readTokens(v, false)
	if problem != "" {
		c.Notef(NoteBadValue, v, "%s", problem)
	}
	return tokens
}

// readTokens returns a count, or what is wrong with it, or neither for the
// values that mean "not set": null, false, zero and below. Hermes takes only a
// bare integer where strict is set.
func (c *Config) readTokens(v yamldoc.Value, strict bool) (tokens int, problem string) {
	text, unset := c.expand(v)
	spelled, misspelled := resolver.ParseTokens(text)
	number, isNumber := v.Number()
	if v.Kind() == yamldoc.String {
		number, isNumber = pythonInt(text)
	}
	on, isBool := v.Bool()
	ignored := "is ignored"
	if c.dialect == Hermes {
		ignored += " by Hermes"
	}
	switch {
	case unset != "":
		return 0, fmt.Sprintf("%s: %.60s is not set", ignored, unset)
	case text == "" && v.Kind() < yamldoc.List, isNumber && number < 1, isBool && !on:
		return 0, ""
	case c.dialect == Own && misspelled == nil:
		return spelled, ""
	case number > mostTokens:
		return 0, "is ignored: no window is that large"
	case c.dialect == Own && strings.Contains(text, "."): // 200.000 may mean either
	case isNumber && (c.dialect == Own || !strict || v.Kind() == yamldoc.Int):
		return int(number), ""
	case isBool && c.dialect == Hermes:
		return 0, "is read by Hermes as 1 token, with which it will not start: write a number"
	case strict && text != strings.TrimSpace(v.Text()):
		return 0, ignored + ", which takes no variable here: write the number itself"
	case text != strings.TrimSpace(v.Text()):
		return 0, ignored + ": its variable must hold only digits"
	case isNumber:
		return 0, fmt.Sprintf("%s: write %d, with no quotes", ignored, int(number))
	}
	if meant := meantTokens(v); meant > 0 {
		return 0, fmt.Sprintf("%s, which cannot read %.40q: write %d", ignored, text, meant)
	}
	return 0, ignored + ": write a whole number of tokens, such as 200000"
}

// meantTokens returns what a misspelled count surely stands for, or 0.
func meantTokens(v yamldoc.Value) int {
	tokens, _ := resolver.ParseTokens(strings.TrimSuffix(strings.TrimSpace(v.Text()), ".0"))
	return tokens
}

// pythonInt reads a string as Python's int does: decimal digits, with single
// underscores between them.
func pythonInt(text string) (float64, bool) {
	digits := strings.TrimPrefix(strings.TrimPrefix(text, "+"), "-")
	for group := range strings.SplitSeq(digits, "_") {
		if group == "" || strings.Trim(group, "0123456789") != "" {
			return 0, false
		}
	}
	number, _ := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	return number, true
}
