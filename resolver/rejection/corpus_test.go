package rejection_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/resolver/rejection"
)

// A sample is a provider's error with its model-labelled meaning.
type sample struct {
	Status      int
	Body        string
	Kind        rejection.Kind
	LimitTokens int   `json:"limit_tokens"`
	LimitBytes  int64 `json:"limit_bytes"`
}

func readSamples(tb testing.TB, path string) []sample {
	tb.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	var samples []sample
	for line := range bytes.Lines(data) {
		var s sample
		if err := json.Unmarshal(line, &s); err != nil {
			tb.Fatalf("%s:%d: %v", path, len(samples)+1, err)
		}
		samples = append(samples, s)
	}
	return samples
}

func (s sample) check(t *testing.T, body string) {
	t.Helper()
	d := rejection.Read(s.Status, body)
	if d.Kind != s.Kind || d.LimitTokens != s.LimitTokens || d.LimitBytes != s.LimitBytes {
		t.Errorf("%d %.400s\n got %s, %d tokens, %d bytes\nwant %s, %d tokens, %d bytes",
			s.Status, body, d.Kind, d.LimitTokens, d.LimitBytes, s.Kind, s.LimitTokens, s.LimitBytes)
	}
}

func TestSharedErrors(t *testing.T) {
	for _, s := range readSamples(t, rig.Shared(t, "provider-errors.jsonl")) {
		s.check(t, s.Body)
	}
}

func TestErrorsFromTheField(t *testing.T) {
	for _, s := range readSamples(t, "testdata/field.jsonl") {
		s.check(t, s.Body)
	}
}
