package vision

import (
	"math"

	"github.com/ctxd-project/ctxd/anchor/internal/model"
)

// openAI picks the formula: the older full-size models count tiles, and the
// rest count patches.
func openAI(m model.Name, s Size, detail string) int {
	small := m.Has("mini") || m.Has("nano")
	switch {
	case m.AtLeast(5, 2):
		return patches(s, detailLimits(m, detail), 120)
	case m.Has("o4"):
		return patches(s, limits{maxSide, 1536}, 172)
	case m.Has("o1"), m.Has("o3"):
		return tiles(s, detail, 75, 150)
	case m.AtLeast(5, 0) && m.Has("nano"):
		return patches(s, limits{maxSide, 1536}, 150)
	case m.AtLeast(5, 0) && small:
		return patches(s, limits{maxSide, 1536}, 120)
	case m.AtLeast(5, 0):
		return tiles(s, detail, 70, 140)
	case m.AtLeast(4, 1) && m.Has("nano"):
		return patches(s, limits{maxSide, 1536}, 246)
	case m.AtLeast(4, 1) && small:
		return patches(s, limits{2048, 6144}, 162)
	default:
		return tiles(s, detail, 85, 170)
	}
}

// limits bound an image before its patches are counted.
type limits struct{ edge, patches int }

// detailLimits gives the bounds of a detail setting for GPT-5.2 and later.
func detailLimits(m model.Name, detail string) limits {
	if detail != "low" && detail != "high" && detail != "original" {
		detail = "high"
		if m.AtLeast(5, 5) {
			detail = "original"
		}
	}
	switch {
	case !m.AtLeast(5, 4), detail == "low" && !m.AtLeast(5, 5):
		return limits{2048, 6144}
	case detail == "low":
		return limits{512, 256}
	case detail == "high" && m.AtLeast(6, 0):
		return limits{maxSide, 2500}
	case detail == "high":
		return limits{2048, 2500}
	case m.AtLeast(5, 6):
		return limits{maxSide, 30000} // a larger image is refused
	default:
		return limits{6000, 10000}
	}
}

// patches counts 32-pixel patches and charges percent of a token for each.
func patches(s Size, lim limits, percent int) int {
	s = s.within(lim.edge)
	n := s.cells(32)
	if n > lim.patches {
		// Shrink to the budget, then further until one side is whole patches.
		const slack = 1e-9 // keeps a whole number whole through rounding
		scale := math.Sqrt(float64(lim.patches) / (float64(s.W) * float64(s.H)))
		w, h := float64(s.W)*scale, float64(s.H)*scale
		scale = min(max(1, math.Floor(w+slack))/w, max(1, math.Floor(h+slack))/h)
		n = min(lim.patches, int(math.Ceil(w*scale-slack)*math.Ceil(h*scale-slack)))
	}
	return (n*percent + 99) / 100
}

func tiles(s Size, detail string, base, perTile int) int {
	if detail == "low" {
		return base
	}
	s = s.within(2048)
	return base + perTile*s.shrunk(768, min(s.W, s.H)).cells(512)
}
