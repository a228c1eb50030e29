package transcript

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/ctxd-project/ctxd/internal/rig"
)

// numbers is a log of {"n":N} rows that counts the lines it parses.
type numbers struct {
	Log[int]
	parsed int
}

func newNumbers(t *testing.T) *numbers {
	n := &numbers{}
	n.Log = Log[int]{Path: filepath.Join(t.TempDir(), "log"), Parse: func(line gjson.Result) (int, bool) {
		n.parsed++
		return Count(line.Get("n")), line.Get("n").Exists()
	}}
	return n
}

// newest writes the file in place, and returns at most limit of its rows.
func (n *numbers) newest(t *testing.T, text string, limit int) (rows []int) {
	rig.Must(t, os.WriteFile(n.Path, []byte(text), 0o600))
	rig.Must(t, n.Begin())
	for row := range n.Backward() {
		if rows = append(rows, row.Data); len(rows) == limit {
			break
		}
	}
	rig.Must(t, n.End())
	return rows
}

func numbered(n, padding int) string {
	text, _ := json.Marshal(map[string]any{"a": strings.Repeat("x", padding), "n": n})
	return string(text) + "\n"
}

func TestBackwardSeesEveryCompleteLine(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		var whole string
		var ends []int
		for i, padding := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 9, 300, chunkBytes - 15, chunkBytes + 1}), 0, 6).Draw(rt, "rows") {
			whole += rapid.SampledFrom([]string{"", "", "\n", "junk\n"}).Draw(rt, "before") + numbered(i, padding)
			ends = append(ends, len(whole))
		}
		log := newNumbers(t)
		for _, size := range rapid.SliceOfN(rapid.IntRange(0, len(whole)), 1, 5).Draw(rt, "sizes") {
			limit := rapid.IntRange(1, 7).Draw(rt, "limit")
			var want []int
			for i, end := range slices.Backward(ends) {
				if end <= size && len(want) < limit {
					want = append(want, i)
				}
			}
			if got := log.newest(t, whole[:size], limit); !slices.Equal(got, want) {
				rt.Fatalf("at %d bytes: %v, want %v", size, got, want)
			}
		}
	})
}

func TestOnlyNewLinesAreParsed(t *testing.T) {
	log, text := newNumbers(t), strings.Repeat(numbered(1, 100), 1000)
	log.newest(t, text, 3)
	got := log.newest(t, text+numbered(2, 0)+"{}\n", 4)
	if !slices.Equal(got, []int{2, 1, 1, 1}) || log.parsed != 5 || len(log.known) != 4 {
		t.Errorf("rows %v from %d lines parsed, with %d kept", got, log.parsed, len(log.known))
	}
}

func TestARewriteIsNotTakenForAnAppend(t *testing.T) {
	log := newNumbers(t)
	log.newest(t, numbered(1, 9), 9)
	if got := log.newest(t, numbered(2, 9)+numbered(3, 9), 9); !slices.Equal(got, []int{3, 2}) {
		t.Error(got)
	}
}

func TestAbridge(t *testing.T) {
	const size = maxLine + maxLine/4
	for name, bulk := range map[string]string{
		"a string":      `"` + strings.Repeat("a", size) + `"`,
		"escapes":       `"a` + strings.Repeat(`\\\"\u00e9`, size/10) + `\\"`,
		"backslashes":   `"a` + strings.Repeat(`\\`, size/2) + `"`,
		"a large array": `[` + strings.Repeat(`{"a":["`+strings.Repeat("],", 100)+`",1]},`, size/200) + `0]`,
	} {
		text, cuts := abridge(strings.NewReader(`{"bulk":` + bulk + `,"n":7}` + "\n"))
		if parseObject(text).Get("n").Int() != 7 || len(text) > maxLine+longString || len(cuts) != 1 {
			t.Errorf("%s: %d bytes with cuts %v", name, len(text), cuts)
		}
	}
}

func FuzzAbridge(f *testing.F) {
	f.Add(`{"a":["b\"`, `\\`, `",1],"data":"c"}`)
	f.Add(`{"data":"`, `\u00e9a`, `"}`)
	f.Fuzz(func(t *testing.T, before, repeated, after string) {
		text := before + strings.Repeat(repeated, 3*longString/(len(repeated)+1)) + after
		got, _ := abridge(strings.NewReader(text))
		if json.Valid([]byte(text)) && !json.Valid(got) || len(got) > len(text) {
			t.Errorf("%d bytes became %.200q", len(text), got)
		}
	})
}
