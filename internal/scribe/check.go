package scribe

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/profiles"
)

// Counts are the exact parts of a reading. With no prompt it is an estimate.
type Counts struct {
	Prompt, Completion, Messages int
	Overflow, TooLarge           bool
	State                        anchor.State
}

// Expect fails the test unless a session has the given counts.
func Expect(t rapid.TB, s profiles.Session, want Counts) {
	t.Helper()
	if want.Prompt == 0 {
		want.State = cmp.Or(want.State, anchor.Estimated)
	}
	want.State = cmp.Or(want.State, anchor.Anchored)
	tally := s.Tally
	if got := (Counts{tally.Prompt, tally.Completion, tally.AppendedMessages, tally.Overflow, tally.TooLarge, tally.State}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// ExpectEstimate fails the test unless the estimated part is within bounds.
func ExpectEstimate(t testing.TB, s profiles.Session, least, most int) {
	t.Helper()
	if got := s.Tally.Appended(anchor.PriorRatio("gpt-5")); got < least || got > most {
		t.Errorf("the estimate is %d, want %d to %d", got, least, most)
	}
}

// Feed appends text to a transcript in pieces of the sizes that size gives,
// with a look after each. It fails the test unless that ends as a first reading
// of the whole does, and returns the session.
func (h *Home) Feed(id, path, text string, size func() int) profiles.Session {
	h.T.Helper()
	for text != "" {
		n := min(size(), len(text))
		h.Append(path, text[:n])
		h.Look(profiles.Look{})
		text = text[n:]
	}
	pieces, whole := h.Session(id), h.Reopen().Session(id)
	if pieces.Tally != whole.Tally || pieces.Route != whole.Route || pieces.Cwd != whole.Cwd {
		h.T.Fatalf("in pieces: %+v\nwhole:     %+v", pieces, whole)
	}
	return whole
}

// Pieces returns sizes for [Home.Feed], from a byte to several rows.
func Pieces(seed int) func() int {
	sizes := rapid.OneOf(rapid.IntRange(1, 200), rapid.IntRange(200, 4000))
	return func() int {
		seed += 1000
		return sizes.Example(seed)
	}
}

// A Case is a real transcript with its labelled reading.
type Case struct {
	Path, Text, Model string
	Counts
}

// Labelled runs a test for each of an agent's labelled transcripts, if any.
func Labelled(t *testing.T, agent string, test func(*testing.T, Case)) {
	table := rig.Shared(t, "transcripts/expected.tsv")
	for line := range strings.Lines(Read(t, table)) {
		f := strings.Split(line, "\t")
		if !strings.HasPrefix(f[0], agent+"/") {
			continue
		}
		number := func(i int) int {
			n, _ := strconv.Atoi(f[i]) // a dash is none
			return n
		}
		path := filepath.Join(filepath.Dir(table), f[0])
		counts := Counts{Prompt: number(2), Completion: number(3), Messages: number(4), Overflow: strings.Contains(strings.ToLower(line), "overflow")}
		t.Run(filepath.Base(path), func(t *testing.T) { test(t, Case{path, Read(t, path), f[1], counts}) })
	}
}

// Read returns a file's content.
func Read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	rig.Must(t, err)
	return string(text)
}

// BenchmarkAttach times the first look at transcripts of 100 KB and 100 MB,
// which are the head and then turn after turn.
func BenchmarkAttach(b *testing.B, agent profiles.Agent, path func(home string) string, head string, turn func() string) {
	for _, size := range []int{100e3, 100e6} {
		b.Run(strconv.Itoa(size/1000)+"KB", func(b *testing.B) {
			h := NewHome(b, agent)
			h.Append(path(h.Dir), head)
			for written := 0; written < size; {
				text := turn()
				h.Append(path(h.Dir), text)
				written += len(text)
			}
			for b.Loop() {
				if len(h.Reopen().Step(profiles.Look{}).Sessions) != 1 {
					b.Fatal("the first look found no session")
				}
			}
		})
	}
}
