// Package vision prices an image in tokens from its dimensions, by the formula
// that the model's vendor publishes.
package vision

import (
	"encoding/base64"
	"image"
	_ "image/gif" // three of the four formats that providers accept
	_ "image/jpeg"
	_ "image/png"
	"io"
	"math"
	"sort"
	"strings"

	_ "golang.org/x/image/webp" // the fourth

	"github.com/ctxd-project/ctxd/anchor/internal/model"
)

// Size is an image's width and height in pixels.
type Size struct{ W, H int }

const (
	// assumedSide is the side of an image whose header is out of reach.
	assumedSide = 1024
	// maxSide is more than any provider accepts; it keeps areas from overflowing.
	maxSide = 1 << 16
	// maxHeaderBytes leaves room for the metadata before a JPEG's dimensions.
	maxHeaderBytes = 1 << 20
)

// SizeOf reads the header of a base64 image. One that cannot be read is taken
// to be 1024 pixels square.
func SizeOf(encoded string) Size {
	assumed := Size{assumedSide, assumedSide}
	if encoded == "" {
		return assumed
	}
	decoder := base64.NewDecoder(base64.StdEncoding, standardAlphabet{strings.NewReader(encoded)})
	config, _, err := image.DecodeConfig(io.LimitReader(decoder, maxHeaderBytes))
	if err != nil || config.Width <= 0 || config.Height <= 0 {
		return assumed
	}
	return Size{config.Width, config.Height}.within(maxSide)
}

// standardAlphabet turns URL-safe base64, which Google's SDKs send, into the
// standard kind.
type standardAlphabet struct{ io.Reader }

func (r standardAlphabet) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for i, c := range p[:n] {
		switch c {
		case '-':
			p[i] = '+'
		case '_':
			p[i] = '/'
		}
	}
	return n, err
}

// Tokens prices an image for a model. Detail is the request's own setting for
// it ("low", "high", "MEDIA_RESOLUTION_LOW"), or empty.
func Tokens(m model.Name, s Size, detail string) int {
	detail = strings.TrimPrefix(strings.ToLower(detail), "media_resolution_")
	switch {
	case m.Vendor == model.OpenAI:
		return openAI(m, s, detail)
	case m.Vendor == model.Gemini:
		return gemini(m, s, detail)
	case m.Vendor == model.Claude && m.AtLeast(4, 7):
		return claude(s, 2576, 4784)
	default:
		// Open-weight encoders, Qwen's among them, use patches of about this size too.
		return claude(s, 1568, 1568)
	}
}

// claude counts 28-pixel patches at the largest size within both limits.
func claude(s Size, maxEdge, maxTokens int) int {
	patches := func(less int) int { return s.within(maxEdge - less).cells(28) }
	return patches(sort.Search(maxEdge, func(less int) bool { return patches(less) <= maxTokens }))
}

func gemini(m model.Name, s Size, detail string) int {
	if m.AtLeast(3, 0) {
		switch detail {
		case "low":
			return 280
		case "medium":
			return 560
		case "ultra_high":
			return 2240
		default:
			return 1120
		}
	}
	const tile = 258
	if max(s.W, s.H) <= 384 {
		return tile
	}
	side := min(max(min(s.W, s.H)*2/3, 128), 768)
	return tile * (s.within(3072).cells(side) + 1)
}

// within shrinks s, keeping its shape, until neither side exceeds edge.
func (s Size) within(edge int) Size {
	return s.shrunk(edge, max(s.W, s.H))
}

// shrunk scales s by to/from, unless that would enlarge it.
func (s Size) shrunk(to, from int) Size {
	if to >= from {
		return s
	}
	scale := func(side int) int {
		return max(1, int(math.RoundToEven(float64(side)*float64(to)/float64(from))))
	}
	return Size{scale(s.W), scale(s.H)}
}

// cells counts the squares of the given side that it takes to cover s.
func (s Size) cells(side int) int {
	return ((s.W + side - 1) / side) * ((s.H + side - 1) / side)
}
