package catalog

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
)

const sample = "\ufeff" + `{"Acme": {"api": "https://api.acme.example/v1/", "models": {
  "big-1.5":  {"last_updated": "2026-03-04", "limit": {"context": 8000, "input": 6000}, "cost": {"input": 1}},
  "Big-1-5":  {"release_date": "2026-03", "limit": {"context": 9000, "input": 12000}},
  "painter":  {"limit": {"context": 0}},
  "absurd":   {"limit": {"context": 1e30}},
  "odd":      ["limit"]}},
 "empty": null}`

func TestParse(t *testing.T) {
	data := []byte(sample)
	c, err := Parse(data)
	rig.Must(t, err)
	clear(data)
	for id, want := range map[string]Row{
		"big-1.5": {"big-1.5", 8000, 6000, 2026_03_04},
		"Big-1-5": {"Big-1-5", 9000, 0, 2026_03_00},
		"BIG-1.5": {"big-1.5", 8000, 6000, 2026_03_04},
		"big":     {}, "painter": {}, "absurd": {}, "odd": {},
	} {
		if got, ok := c.Lookup("acme", id); got != want || ok != (want != Row{}) {
			t.Errorf("%s: got %+v, want %+v", id, got, want)
		}
	}
	if got := c.ProviderAt("https://api.acme.example"); got != "acme" || len(c.providers) != 1 || len(c.providers[got].rows) != 2 {
		t.Errorf("provider %q of %v", got, c.providers)
	}
}

func TestParseRefusesWhatIsNoCatalogue(t *testing.T) {
	for _, data := range []string{
		"", "{}", "[]", "<html>", `{"error":"rate limited"}`, sample[:len(sample)-1],
		strings.Repeat("[", 1<<20), strings.Repeat(`["]",`, 1<<18),
	} {
		if _, err := Parse([]byte(data)); err == nil {
			t.Errorf("%.40q was accepted", data)
		}
	}
}

func TestDates(t *testing.T) {
	for _, c := range []struct {
		a, b  string
		after bool
	}{
		{"2026-11-02", "2026-11-01", true}, {"2026-11-30", "2026-11", false}, {"2026-12", "2026-11", true},
		{"2026-12-31", "2026", false}, {"2027", "2026", true}, {"2020", "undated", true}, {"undated", "undated", false},
	} {
		a, b := ParseDate(c.a), ParseDate(c.b)
		if a.After(b) != c.after || a.String() != c.a || b.String() != c.b {
			t.Errorf("%+v: %s after %s is %v", c, a, b, a.After(b))
		}
	}
}

func TestNearest(t *testing.T) {
	for model, want := range map[string]string{
		"anthropic/claude-opus-4.5":            "=claude-opus-4-5",
		"claude-3-5-sonnet-v2@20241022":        "=claude-3-5-sonnet-20241022",
		"meta-llama/Meta-Llama-3.1-8B":         "=llama-3.1-8b-instruct",
		"gemma3:27b":                           "=gemma-3-27b-it",
		"gpt-4o-2024-11-20":                    "=gpt-4o",
		"claude-sonnet-4-9":                    "claude-sonnet-4-6",
		"claude-haiku-5":                       "claude-haiku-4-5",
		"claude-opus-4-10":                     "claude-opus-4-8",
		"gpt-6-mini":                           "gpt-5.4-mini",
		"gpt-5.5-nova":                         "gpt-5.5",
		"grok-4.9":                             "grok-4.7",
		"hf.co/unsloth/Qwen3-32B-GGUF:Q4_K_M":  "qwen3-32b",
		"claude-fable-4":                       "",
		"claude-saga-9":                        "",
		"gpt-5-image":                          "",
		"gemini-2.5-flash-preview-tts":         "",
		"deepseek-ai/DeepSeek-R1-Distill-Qwen": "",
		"llama-2-7b":                           "",
	} {
		kin, _ := Nearest([]*Catalog{Builtin()}, Vendor(model), model)
		got := kin.Model
		if kin.Same {
			got = "=" + got
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", model, got, want)
		}
	}
}

func TestBuiltinListsEachModelOnce(t *testing.T) {
	for provider, l := range Builtin().providers {
		for i := 1; i < len(l.rows); i++ {
			if compareIDs(l.rows[i-1].model, l.rows[i].model) == 0 {
				t.Errorf("%s lists %s twice", provider, l.rows[i].model)
			}
		}
	}
}

func TestAMistakeInTheTableNamesItsLine(t *testing.T) {
	for _, row := range []string{"8000 - 2026", "8K - 2026 a", "8000 9000 2026 a", "8000 - soon a"} {
		if _, err := parseTable("[acme]\n" + row); err == nil || !strings.HasPrefix(err.Error(), "models.txt:2:") {
			t.Errorf("%q: got %v", row, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample, "big-1.5")
	f.Add(`{"openai":{"models":{"gpt-9-mini":{"limit":{"context":5}}}}}`, "gpt-10-mini:8b")
	f.Fuzz(func(t *testing.T, data, model string) {
		c, err := Parse([]byte(data))
		if err != nil {
			return
		}
		for provider, l := range c.providers {
			for _, r := range l.rows {
				if got, _ := c.Lookup(provider, r.model); got.Model != r.model || got.InputTokens >= got.Tokens {
					t.Errorf("the row %+v is found as %+v", r, got)
				}
			}
		}
		if kin, ok := Nearest([]*Catalog{Builtin(), c}, Vendor(model), model); ok && kin.Tokens <= 0 {
			t.Errorf("%q borrows from %+v", model, kin)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	data, err := os.ReadFile(rig.Shared(b, "models-dev/api.json"))
	rig.Must(b, err)
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	var c *Catalog
	before := heap()
	for b.Loop() {
		c, err = Parse(data)
		rig.Must(b, err)
	}
	b.ReportMetric((heap()-before)/1024, "KiB-kept")
	runtime.KeepAlive(c)
	runtime.KeepAlive(data)
}
