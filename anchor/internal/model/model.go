// Package model reads the vendor and version out of a model ID, which is all
// that the pricing of text and images depends on.
package model

import (
	"slices"
	"strconv"
	"strings"
)

// Vendor is a line of models that share their pricing rules.
type Vendor int

// The vendors with rules of their own.
const (
	Unknown Vendor = iota
	Claude
	OpenAI
	Gemini
)

// Name is a parsed model ID.
type Name struct {
	Vendor  Vendor
	words   []string // from the one that names the vendor onwards
	version []int    // major and minor, as far as the ID gives them
}

// Parse reads an ID in any provider's spelling, such as
// "us.anthropic.claude-opus-4-7-v1:0" or "openai/gpt-5.4-mini".
func Parse(id string) Name {
	words := strings.FieldsFunc(strings.ToLower(id), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	for i, word := range words {
		if vendor := vendorOf(word); vendor != Unknown {
			return Name{vendor, words[i:], versionIn(words[i+1:])}
		}
	}
	return Name{}
}

func vendorOf(word string) Vendor {
	switch word {
	case "claude", "opus", "sonnet", "haiku", "fable", "mythos":
		return Claude
	case "gpt", "chatgpt", "o1", "o3", "o4":
		return OpenAI
	case "gemini":
		return Gemini
	default:
		return Unknown
	}
}

// versionIn returns the first run of small numbers. Dates are too long to be
// mistaken for one.
func versionIn(words []string) []int {
	var version []int
	for _, word := range words {
		digits := strings.TrimSuffix(word, "o") // gpt-4o
		n, err := strconv.Atoi(digits)
		if err == nil && len(digits) <= 2 {
			version = append(version, n)
		} else if version != nil {
			break
		}
	}
	return version
}

// AtLeast reports whether the model is this version or later. An alias with no
// version, such as "opus" or "gemini-flash-latest", means the newest.
func (n Name) AtLeast(major, minor int) bool {
	if n.version == nil {
		return n.Vendor != OpenAI
	}
	return slices.Compare(append(slices.Clip(n.version), 0), []int{major, minor}) >= 0
}

// Has reports whether word is one of the ID's parts.
func (n Name) Has(word string) bool { return slices.Contains(n.words, word) }
