package bedrock

import (
	"net/url"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/resolver/catalog"
)

func TestParse(t *testing.T) {
	const profile = "arn:aws-us-gov:bedrock:us-gov-west-1:1:inference-profile/us-gov.amazon.nova-pro-v1:0:24k"
	const custom = "arn:aws:bedrock:us-east-1:1:custom-model/amazon.nova-lite-v1:0:300k/a1b2"
	const opaque = "arn:aws:bedrock:eu-west-1:1:application-inference-profile/openai.gpt-5.5"
	for s, want := range map[string]ID{
		"deepseek.v3.2":                   {Vendor: "deepseek", Base: "deepseek.v3.2"},
		"acme.big-1.5":                    {Vendor: "acme", Base: "acme.big-1.5"},
		"us.acme.big-1.5":                 {Geo: "us", Vendor: "acme", Base: "acme.big-1.5"},
		"mx.OpenAI.gpt-6.1-terra":         {Geo: "mx", Vendor: "openai", Base: "openai.gpt-6.1-terra"},
		"amazon.nova-premier-v1:0:mm":     {Vendor: "amazon", Base: "amazon.nova-premier-v1:0"},
		"eu.anthropic.claude-opus-5[1m]":  {Geo: "eu", Vendor: "anthropic", Base: "anthropic.claude-opus-5"},
		"bedrock/invoke/zai.glm-5":        {Wrapper: "bedrock/invoke/", Vendor: "zai", Base: "zai.glm-5"},
		"bedrock/us-west-2/meta.llama3-8": {Wrapper: "bedrock/us-west-2/", Region: "us-west-2", Vendor: "meta", Base: "meta.llama3-8"},
		"claude-opus-5":                   {},
		"bedrock/converse/" + profile: {
			Wrapper: "bedrock/converse/", ARN: profile, Partition: "aws-us-gov", Region: "us-gov-west-1", ResourceType: "inference-profile",
			Geo: "us-gov", Vendor: "amazon", Base: "amazon.nova-pro-v1:0", Size: 24_000,
		},
		custom: {
			ARN: custom, Partition: "aws", Region: "us-east-1", ResourceType: "custom-model",
			Vendor: "amazon", Base: "amazon.nova-lite-v1:0", Size: 300_000,
		},
		opaque: {ARN: opaque, Partition: "aws", Region: "eu-west-1", ResourceType: "application-inference-profile"},
	} {
		if got := Parse(s); got != want || got.Opaque() != (s == opaque) {
			t.Errorf("Parse(%q)\n got %+v\nwant %+v", s, got, want)
		}
	}
}

func TestCardsMatchWholeIDs(t *testing.T) {
	for s, want := range map[string]int{
		"zai.glm-5": 200_000, "zai.glm-5.3": 1_000_000, "zai.glm-5.9": 0, "my-zai.glm-5": 0,
		"anthropic.claude-opus-4-6": 1_000_000, "anthropic.claude-opus-4-6-v1:0": 1_000_000, "amazon.nova-pro-v2:0": 0,
		"moonshotai.kimi-k2-thinking": 256_000, "openai.gpt-5.4-2026-03-05": 1_050_000, "openai.gpt-5.4-mini": 0,
		"meta.llama4-scout-17b-instruct-v1:0": 3_500_000, "xai.grok-4.6": 500_000,
	} {
		if card, ok := Parse(s).Card(); card.Tokens() != want || ok != (want > 0) {
			t.Errorf("%s: got %+v, want %d", s, card, want)
		}
	}
}

func TestEveryRowIsDatedAndReachable(t *testing.T) {
	for key, card := range table().cards {
		if found, _ := Parse(key).Card(); found != card || catalog.ParseDate(card.Date) == 0 || card.Tokens() < 1000 {
			t.Errorf("%s: the row is %+v, and its ID finds %+v", key, card, found)
		}
	}
}

func TestAMistakeInTheTableNamesItsLine(t *testing.T) {
	for _, row := range []string{"b 8000", "b 8K 2026", "b 8000 2026 enforced=x", "b 8000 2026 mantel", "a-v1:0 8000 2026"} {
		if _, err := parseCards("[acme]\na 8000 2026\n" + row); err == nil || !strings.HasPrefix(err.Error(), "cards.txt:3:") {
			t.Errorf("%q: got %v", row, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("bedrock/converse/arn:aws:bedrock:us-east-1:1:inference-profile/us.amazon.nova-pro-v1:0:24k")
	f.Add("bedrock_mantle/openai.gpt-5.5")
	f.Fuzz(func(t *testing.T, s string) {
		id := Parse(s)
		if id.Size < 0 || id.Base != "" && !strings.HasPrefix(id.Base, id.Vendor+".") {
			t.Errorf("malformed: %+v", id)
		}
		// Credentials go to this URL, so no ID may steer it off AWS.
		u, err := url.Parse(id.BaseURL(s))
		if err != nil || !strings.HasSuffix(u.Host, ".api.aws") && !strings.HasSuffix(strings.TrimSuffix(u.Host, ".cn"), ".amazonaws.com") {
			t.Errorf("%q goes to %s", s, id.BaseURL(s))
		}
	})
}
