package hermes_test

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/resolver"
)

func TestBelief(t *testing.T) {
	p := read(t, "model_overrides: {bedrock: {pinned: {context_window: 128000}}}")
	for _, c := range []struct {
		route          string
		reported, want int
		basis          resolver.Basis
	}{
		{"bedrock us.openai.gpt-6.1-terra", 0, 1_050_000, resolver.Deliberate},
		{"bedrock openai.gpt-6.1-sol", 0, 1_000_000, resolver.Deliberate},
		{"bedrock arn:aws:bedrock:us-east-1::foundation-model/anthropic.claude-opus-4-6-v1", 0, 1_000_000, resolver.Deliberate},
		{"bedrock us.anthropic.claude-opus-4-5-20251101-v1:0", 0, 200_000, resolver.Deliberate},
		{"bedrock amazon.nova-micro-v1:0", 0, 128_000, resolver.Deliberate},
		{"bedrock global.anthropic.claude-haiku-5-5", 0, 1_000_000, resolver.Deliberate},
		{"bedrock us.xai.grok-4.7", 0, 500_000, resolver.Deliberate},
		{"bedrock openai.gpt-oss-120b-1:0", 0, 128_000, resolver.Guessed},
		{"bedrock qwen.qwen3-32b-v1:0", 0, 128_000, resolver.Guessed},
		{"bedrock pinned", 0, 128_000, resolver.UserSet},
		{"bedrock arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc123", 0, 0, resolver.Deliberate},
		{"xai grok-4", 0, 0, resolver.Deliberate},
		{"bedrock us.openai.gpt-6.1-terra", 128_000, 128_000, resolver.Guessed},
		{"bedrock pinned", 128_000, 128_000, resolver.UserSet},
		{"xai grok-4", 256_000, 256_000, resolver.Deliberate},
		{"xai grok-4.7", 256_000, 256_000, resolver.Guessed},
		{"openai-codex gpt-5.5", 272_000, 272_000, resolver.Deliberate},
	} {
		got := p.Rules.Belief(resolve(p, route(c.route)), nil, c.reported)
		if got.Tokens != c.want || got.Basis != c.basis || got.Predicted != (c.reported == 0 && c.want > 0) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

// TestPredictionAgainstHermesTables compares our compact tables with a plain
// search of Hermes's full ones, for every card and every key.
func TestPredictionAgainstHermesTables(t *testing.T) {
	rows := func(name string) (rows [][]string) {
		data, err := os.ReadFile(rig.Shared(t, name))
		rig.Must(t, err)
		for line := range strings.Lines(string(data)) {
			rows = append(rows, strings.Split(strings.TrimSpace(line), "\t"))
		}
		return rows[1:]
	}
	longest := func(table [][]string, id string, fold *strings.Replacer) (tokens int) {
		best := ""
		for _, row := range table {
			if len(row[0]) > len(best) && strings.Contains(fold.Replace(id), fold.Replace(row[0])) {
				best = row[0]
				tokens, _ = strconv.Atoi(row[1])
			}
		}
		return tokens
	}
	table, families := rows("hermes/bedrock-table.tsv"), rows("hermes/family-catalogue.tsv")
	ids := slices.Concat(table, rows("bedrock-cards.tsv"))
	for _, row := range families {
		for name, vendor := range map[string]string{"claude": "anthropic.", "gpt": "openai.", "grok": "xai."} {
			if strings.HasPrefix(row[0], name) {
				ids = append(ids, []string{vendor + row[0]})
			}
		}
	}
	p := read(t, "")
	for _, row := range ids {
		want := longest(table, row[0], strings.NewReplacer())
		if vendor, tail, _ := strings.Cut(row[0], "."); want == 0 && slices.Contains([]string{"anthropic", "openai", "xai"}, vendor) {
			want = longest(families, tail, strings.NewReplacer(".", "-"))
		}
		got := p.Rules.Belief(resolve(p, route("bedrock us."+row[0])), nil, 0)
		if want == 0 && got.Basis != resolver.Guessed || want > 0 && (got.Tokens != want || got.Basis != resolver.Deliberate) {
			t.Errorf("%s: got %+v, want %d", row[0], got, want)
		}
	}
	t.Logf("%d IDs compared", len(ids))
}
