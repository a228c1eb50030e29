package main

import "testing"

// The first turns of the mixed conversation are the hardest, and are quick.
func TestEstimateBeatsTheShortcuts(t *testing.T) {
	corpora, err := loadCorpora(1)
	if err != nil {
		t.Fatal(err)
	}
	mixed := corpora[len(corpora)-1]
	if m := replay(judges()[0], converse(mixed, 1)[:25]); !m.meetsTargets() {
		t.Errorf("errors: %+v", m)
	}
}
