package hermes_test

import (
	"testing"

	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/hermes/statedb"
)

func TestTrigger(t *testing.T) {
	for _, c := range []struct {
		window, reserved int
		config, route    string
		want             int
	}{
		{128_000, 0, "", "", 96_000},
		{256_000, 0, "", "", 192_000},
		{511_999, 0, "", "", 383_999},
		{512_000, 0, "", "", 256_000},
		{1_050_000, 0, "", "", 525_000},
		{80_000, 0, "", "", 64_000},
		{64_000, 0, "", "", 54_400},
		{65_536, 0, "", "", 55_705},
		{70_000, 0, "compression: {threshold: 0.9}", "", 63_000},
		{200_000, 0, "compression: {threshold: 0.4}", "", 150_000},
		{200_000, 0, "compression: {threshold: '0.9'}", "", 180_000},
		{200_000, 0, "compression: {threshold: 1.0}", "", 170_000},
		{200_000, 0, "compression: {threshold: 50}", "", 170_000},
		{1_000_000, 0, "compression: {threshold: 0.05}", "", 64_000},
		{1_000_000, 0, "compression: {threshold_tokens: 256000}", "", 256_000},
		{1_048_576, 65_535, "", "", 491_520},
		{1_048_576, 0, "", "gemini m", 491_520},
		{1_048_576, 0, "model: {max_tokens: 9000}", "gemini m https://generativelanguage.googleapis.com/v1beta/openai", 524_288},
		{131_072, 65_536, "", "", 55_705},
		{128_000, 128_000, "", "", 96_000},
		{272_000, 0, "", "openai-codex gpt-5.5", 231_200},
		{272_000, 0, "", "openai-codex gpt-6-astra", 231_200},
		{272_000, 0, "", "openai-api gpt-5.5", 204_000},
		{900_000, 0, "", "openai-codex gpt-5.4-900k", 450_000},
		{272_000, 0, "compression: {codex_gpt55_autoraise: off}", "openai-codex gpt-5.5", 204_000},
		{1_000_000, 0, "compression: {threshold: 0.9}", "xai a/trinity-large-thinking", 750_000},
		{1_000_000, 0, "compression: {model_thresholds: {gpt: 0.2, gpt-5: 0.3, GPT-5.5: 0.4}}", "openai-codex gpt-5.5", 300_000},
		{1_000_000, 0, "compression: {model_thresholds: {m: 0.2, 'xai:m': 0.3, 'zai:m': 0.4}}", "xai m", 300_000},
		{1_000_000, 0, "auxiliary: {compression: {provider: anthropic, model: claude-haiku-4-5}}", "", 200_000},
		{1_000_000, 0, "auxiliary: {compression: {provider: anthropic, model: unheard-of}}", "", 500_000},
		{128_000, 0, "compression: {enabled: on}", "", 96_000},
		{128_000, 0, "compression: {enabled: 'on'}", "", 0},
		{128_000, 0, "compression: {enabled: no}", "", 0},
		{128_000, 0, "context: {engine: lcm}", "", 0},
	} {
		p, session := read(t, c.config), &profiles.Session{Facts: statedb.Facts{MaxTokens: c.reserved}}
		got := p.Rules.Trigger(p.Rules.Complete(route(c.route), session), c.window, session)
		if got.Tokens != c.want || got.Automatic != (c.want > 0) || got.Rule == "" {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
