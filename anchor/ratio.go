package anchor

import (
	"cmp"
	"math"
	"slices"

	"github.com/ctxd-project/ctxd/anchor/internal/model"
)

const (
	// keptSamples is how many recent turns a ratio is fitted to.
	keptSamples = 24
	// A sample of fullVoteTokens has a whole vote and a larger one no more, so
	// that one turn never outweighs the prior.
	fullVoteTokens = 400
	priorVote      = 1.01
	// Outside these bounds a difference is not the tokenizer's doing. The upper
	// one is a vocabulary of single bytes.
	minScale, maxScale = 0.5, 8
	// A sample that misses a fit by more than oddMiss is simply odd: how far it
	// misses has no further say.
	oddMiss = 0.25
	// Framing is fitted once there are more samples than it could explain away.
	framingSamples = 4
)

// Sample sets the messages appended between two anchors beside what they cost.
type Sample struct {
	Counts
	// Grew is the second prompt less the first prompt and its completion.
	Grew int `json:"grew"`
	// Grew is too small by LastReasoning if the route drops reasoning at once,
	// and by LoopReasoning if it does so when the user next speaks.
	LastReasoning int `json:"last_reasoning,omitempty"`
	LoopReasoning int `json:"loop_reasoning,omitempty"`
}

// fair reports whether the sample can say anything about a tokenizer.
func (s Sample) fair() bool {
	return s.Text > 0 && s.Rough == 0 && s.Fixed <= s.Text/10 &&
		s.Grew+max(s.LastReasoning, s.LoopReasoning) > 0
}

// Ratio converts o200k counts into one route's tokens. It is an immutable
// value, to be stored as JSON. The zero value leaves counts as they are.
type Ratio struct {
	Prior   float64  `json:"prior,omitempty"`   // the scale expected of the model
	Scale   float64  `json:"scale,omitempty"`   // for ASCII text
	Wide    float64  `json:"wide,omitempty"`    // for other text, where tokenizers differ most
	Framing int      `json:"framing,omitempty"` // further tokens around each message
	Samples []Sample `json:"samples,omitempty"`
}

// PriorRatio returns the ratio to use until a route has taught its own.
func PriorRatio(id string) Ratio {
	switch name := model.Parse(id); {
	case name.Vendor == model.Claude && name.AtLeast(4, 7):
		return Ratio{Prior: 1.45}
	case name.Vendor == model.Claude:
		return Ratio{Prior: 1.15}
	case name.Vendor == model.Gemini:
		return Ratio{Prior: 1.05}
	default:
		return Ratio{Prior: 1}
	}
}

// Value returns the route's tokens for one o200k token of ASCII text.
func (r Ratio) Value() float64 { return cmp.Or(r.Scale, r.Prior, 1) }

func (r Ratio) estimate(c Counts) int {
	text := r.Value()*float64(c.Text-c.Wide) + cmp.Or(r.Wide, r.Value())*float64(c.Wide)
	return max(0, int(math.Round(text))+r.Framing*c.Messages) + c.Fixed
}

// Learn returns the ratio that best explains the recent samples and these.
//
// No provider says how it frames a message or when it drops reasoning, so Learn
// tries each possibility and keeps the one that fits best.
func (r Ratio) Learn(samples ...Sample) Ratio {
	if len(samples) == 0 {
		return r
	}
	all := slices.DeleteFunc(slices.Concat(r.Samples, samples), func(s Sample) bool { return !s.fair() })
	all = all[max(0, len(all)-keptSamples):]
	framings := []int{0, -2, 2, 4, 6, 9, 12, 16, 22, 30, 40}
	if len(all) < framingSamples {
		framings = framings[:1]
	}
	best, least := r, math.Inf(1)
	for _, cost := range [...]func(Sample) int{
		func(s Sample) int { return s.Grew },
		func(s Sample) int { return s.Grew + s.LoopReasoning },
		func(s Sample) int { return s.Grew + s.LastReasoning },
	} {
		for _, framing := range framings {
			fit := Ratio{Prior: cmp.Or(r.Prior, 1), Framing: framing, Samples: all}.fitted(cost)
			if miss := fit.miss(cost); miss < least {
				best, least = fit, miss
			}
		}
	}
	return best
}

// fitted sets the scales to the medians of what the samples suggest: first for
// those that are mostly ASCII, and then, knowing that, for the others.
func (r Ratio) fitted(cost func(Sample) int) Ratio {
	spent := func(s Sample) float64 { return float64(cost(s) - s.Fixed - r.Framing*s.Messages) }
	isWide := func(s Sample) bool { return s.Wide > s.Text/4 }

	votes := append(make([]vote, 0, keptSamples+1), vote{r.Prior, priorVote})
	for _, s := range r.Samples {
		if !isWide(s) {
			votes = append(votes, vote{spent(s) / float64(s.Text), weight(s.Text)})
		}
	}
	r.Scale = median(votes)

	votes = append(votes[:0], vote{r.Scale, priorVote})
	for _, s := range r.Samples {
		if isWide(s) {
			votes = append(votes, vote{(spent(s) - r.Scale*float64(s.Text-s.Wide)) / float64(s.Wide), weight(s.Wide)})
		}
	}
	r.Wide = median(votes)
	return r
}

// miss scores how badly r explains its samples. The worst is left out, so that
// no fit wins by bending to one turn. Small charges for framing and for straying
// from the prior settle ties in favour of the plainest account.
func (r Ratio) miss(cost func(Sample) int) float64 {
	total := 0.004*math.Abs(float64(r.Framing)) + 0.01*math.Abs(math.Log(r.Scale/r.Prior))
	worst := 0.0
	for _, s := range r.Samples {
		estimate := float64(max(1, r.estimate(s.Counts)))
		miss := weight(s.Text) * min(oddMiss, math.Abs(float64(cost(s))/estimate-1))
		total, worst = total+miss, max(worst, miss)
	}
	return total - worst
}

type vote struct{ scale, weight float64 }

func weight(tokens int) float64 { return min(1, math.Sqrt(float64(tokens)/fullVoteTokens)) }

// median returns the scale with half of the weight on either side.
func median(votes []vote) float64 {
	slices.SortFunc(votes, func(a, b vote) int { return cmp.Compare(a.scale, b.scale) })
	half := 0.0
	for _, v := range votes {
		half += v.weight / 2
	}
	i := 0
	for ; i < len(votes)-1 && half > votes[i].weight; i++ {
		half -= votes[i].weight
	}
	return min(max(votes[i].scale, minScale), maxScale)
}
