// Accuracy replays conversations against tokenizers that ctxd does not embed,
// and prints how far three ways of counting are from each prompt's real size.
// It exits 1 if ctxd misses a target. docs/accounting.md describes the method.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
)

func main() {
	seed := flag.Uint64("seed", 1, "the seed that draws the conversations")
	flag.Parse()
	log.SetFlags(0)

	corpora, err := loadCorpora(*seed)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("Error in tokens before each request, as median / worst:")
	fmt.Println()
	fmt.Println("| Judge | Conversation | ctxd | anchor + bytes/4 | characters/4 | ctxd as a share of each, by median |")
	fmt.Println("|---|---|---|---|---|---|")
	met := true
	for _, judge := range judges() {
		var all misses
		for _, c := range corpora {
			m := replay(judge, converse(c, *seed))
			m.print(judge.name, c.name)
			all.add(m)
			met = met && m.meetsTargets()
		}
		all.print(judge.name, "**all**")
	}
	if !met {
		fmt.Println("\nMissed: in every conversation, at most half the median error of anchor + bytes/4, and a tenth of that of characters/4.")
		os.Exit(1)
	}
}

// misses holds each method's absolute error before every request.
type misses struct{ ctxd, anchorBytes, characters []int }

func (m *misses) add(more misses) {
	m.ctxd = append(m.ctxd, more.ctxd...)
	m.anchorBytes = append(m.anchorBytes, more.anchorBytes...)
	m.characters = append(m.characters, more.characters...)
}

// meetsTargets judges by the median. The worst turn is often the first in a new
// kind of text, which no method can know the price of.
func (m misses) meetsTargets() bool {
	ours := median(m.ctxd)
	return 2*ours <= median(m.anchorBytes) && 10*ours <= median(m.characters)
}

func (m misses) print(judge, conversation string) {
	cell := func(errs []int) string { return fmt.Sprintf("%d / %d", median(errs), slices.Max(errs)) }
	share := func(errs []int) float64 { return 100 * float64(median(m.ctxd)) / float64(median(errs)) }
	fmt.Printf("| %s | %s | %s | %s | %s | %.0f%%, %.2f%% |\n", judge, conversation,
		cell(m.ctxd), cell(m.anchorBytes), cell(m.characters), share(m.anchorBytes), share(m.characters))
}

func median(errs []int) int { return slices.Sorted(slices.Values(errs))[len(errs)/2] }
