package yamldoc

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// Kind is the type that YAML 1.1 gives a value.
type Kind int

// The kinds. Missing is that of a key which is not there.
const (
	Missing Kind = iota
	Null
	Bool
	Int
	Float
	String
	List
	Map
)

var (
	intPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[-+]?(0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*)$`)
	})
	floatPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[-+]?((\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]?\d+)?|\d[\d_]*[eE][-+]?\d+)$`)
	})
)

// IsNull reports whether n is written as no value.
func IsNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && kindOf(n) == Null }

// kindOf types a scalar. The library follows YAML 1.2, where `no` is a string.
func kindOf(n *yaml.Node) Kind {
	tagged := n.Style&yaml.TaggedStyle != 0
	if tagged && n.Tag == "!!str" || !tagged && n.Style != 0 {
		return String
	}
	switch n.Value {
	case "", "~", "null", "Null", "NULL":
		return Null
	}
	if _, ok := parseBool(n.Value); ok {
		return Bool
	}
	switch {
	case !strings.ContainsAny(n.Value[:1], "0123456789+-."):
		return String
	case intPattern().MatchString(n.Value):
		return Int
	case floatPattern().MatchString(n.Value):
		return Float
	}
	return String
}

func parseBool(text string) (value, ok bool) {
	switch text {
	case "y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true, true
	case "n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false, true
	}
	return false, false
}

// parseNumber reads a scalar of kind Int or Float. What is out of range comes
// back as the largest number of its sign.
func parseNumber(kind Kind, text string) float64 {
	text = strings.ReplaceAll(text, "_", "")
	if kind == Float {
		number, _ := strconv.ParseFloat(text, 64)
		return number
	}
	// Go's prefixes are YAML 1.1's, a leading zero for octal included. Colons
	// separate digits of base 60.
	head, rest, _ := strings.Cut(text, ":")
	whole, _ := strconv.ParseInt(head, 0, 64)
	number := float64(whole)
	for part := range strings.FieldsFuncSeq(rest, func(r rune) bool { return r == ':' }) {
		digit, _ := strconv.Atoi(part)
		number = number*60 + math.Copysign(float64(digit), number)
	}
	return number
}
