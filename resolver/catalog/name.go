package catalog

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// A name is a model ID reduced to what it means, so that Qwen/Qwen3-Coder-30B-Instruct and qwen3-coder:30b agree.
type name struct {
	words   []string // the brand, then the line: [claude opus], [gpt codex max]
	version version
	size    string // the parameter count: "30b"
}

// A version is major × 1000 + minor.
type version int32

const (
	unversioned version = -1
	newest      version = math.MaxInt32
)

// maxNameLength bounds the work spent on an ID. Real ones stay under 100 bytes.
const maxNameLength = 256

func parseName(id string) name {
	id = id[strings.LastIndexByte(id, '/')+1:]
	id, _, _ = strings.Cut(id[:min(len(id), maxNameLength)], "@") // Vertex's snapshot date
	id = strings.TrimPrefix(strings.TrimSuffix(strings.ToLower(id), "[1m]"), "meta-")
	parts := strings.FieldsFunc(id, func(r rune) bool { return strings.ContainsRune("-._: ", r) })

	n := name{version: unversioned}
	wantMinor := false
	for _, part := range parts {
		word, number, isNumbered := cutNumber(part)
		if wantMinor && isNumbered && word == "" {
			n.version += minor(number)
			wantMinor = false
			continue
		}
		wantMinor = false
		switch {
		case part == "4o":
			n.words, n.version = append(n.words, "omni"), 4000
		case isSize(part):
			if n.size == "" { // a second one counts the active experts
				n.size = part
			}
		case isNumbered && n.version == unversioned:
			n.version, wantMinor = version(number*1000), true
			if len(word) > 1 || len(n.words) == 0 { // "qwen3" and "o3", but not the mere prefix of "v4", "k2" or "m2"
				n.words = append(n.words, word)
			} else if word == "r" {
				n.words = append(n.words, "reasoner")
			}
		case !isDigits(part) && !isPackaging(part):
			n.words = append(n.words, part)
		}
	}
	if n.version == unversioned && slices.Contains(parts, "latest") {
		n.version = newest
	}
	return n
}

// cutNumber splits "qwen3" or "4" into letters and a number. Three digits or more are a date, not a version.
func cutNumber(part string) (word string, number int, ok bool) {
	word = strings.TrimRight(part, "0123456789")
	digits := part[len(word):]
	if digits == "" || len(digits) > 2 || len(digits) == 2 && digits[0] == '0' || strings.ContainsAny(word, "0123456789") {
		return "", 0, false
	}
	number, err := strconv.Atoi(digits)
	return word, number, err == nil
}

// minor reads 4.20 as 4.2, since that is where xAI's Grok 4.20 falls, while 4.10 still follows 4.9.
func minor(number int) version {
	if number == 20 {
		return 2
	}
	return version(number)
}

// isSize matches "70b", "8x7b", and the "a3b" or "e2b" of sparse models.
func isSize(part string) bool {
	count, ok := strings.CutSuffix(strings.TrimLeft(part, "ae"), "b")
	return ok && isDigits(strings.Replace(count, "x", "", 1))
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// isPackaging matches words that say how a model was released, and nothing of its window.
func isPackaging(word string) bool {
	return slices.Contains([]string{"instruct", "it", "preview", "latest", "exp", "beta", "v1", "v2", "fp8", "bf16", "gguf"}, word)
}

// isOtherTrade matches words that make a model something other than its chat namesake, with a window of its own.
func isOtherTrade(word string) bool {
	return slices.Contains([]string{
		"audio", "asr", "distill", "embed", "embedding", "guard", "image", "imagine", "live", "ocr",
		"realtime", "reranker", "transcribe", "tts", "video", "vision", "voice",
	}, word)
}
