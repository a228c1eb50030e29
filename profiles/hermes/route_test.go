package hermes_test

import (
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
)

const (
	virginia = "https://bedrock-runtime.us-east-1.amazonaws.com"
	lab      = "providers: {lab: {api: 'http://lab:1/v1', default_model: d}}\n"
)

func TestRoutes(t *testing.T) {
	for _, c := range []struct{ config, asked, want string }{
		{"", "", ""},
		{"model: m", "", "- m"},
		{"model: {default: '', model: m, name: n, provider: AWS}", "", "bedrock m " + virginia},
		{"model: {name: {default: m, provider: claude}, provider: auto}", "", "anthropic m https://api.anthropic.com"},
		{"model: {default: {model: m, provider: claude}, provider: xai}", "", "xai m https://api.x.ai/v1"},
		{"model: m\nprovider: vllm\napi_base: HTTP://u:p@Box:80/v1/", "", "custom m http://box/v1"},
		{"model: {default: m, provider: openai}", "", "openrouter m https://openrouter.ai/api/v1"},
		{"model: {default: m, provider: openai}", "openai n", "openai n https://api.openai.com/v1"},
		{"model: {default: m, provider: openai, base_url: 'https://api.openai.com/v1'}", "", "openai m https://api.openai.com/v1"},
		{"model: {default: m, provider: bedrock}\nbedrock: {region: eu-west-1}", "- n", "bedrock n https://bedrock-runtime.eu-west-1.amazonaws.com"},
		{"model: {default: m, provider: bedrock}", "aws", "bedrock m " + virginia},
		{"model: {default: m, provider: bedrock}", "xai", "xai - https://api.x.ai/v1"},
		{"model: {default: m, provider: bedrock}", "- claude-opus-5", "anthropic claude-opus-5 https://api.anthropic.com"},
		{"model: {default: m, provider: anthropic}", "- gpt-5.5", "openai gpt-5.5 https://api.openai.com/v1"},
		{"model: {default: m, provider: chatgpt}", "- gpt-5.5", "openai-codex gpt-5.5 https://chatgpt.com/backend-api/codex"},
		{"model: {default: m, provider: copilot}", "- gpt-5.5", "copilot gpt-5.5 https://api.githubcopilot.com"},
		{"model: {default: m, provider: openrouter}", "- us.xai.grok-4.7", "bedrock us.xai.grok-4.7 " + virginia},
		{lab + "model: {default: m, provider: lab}", "- us.xai.grok-4.7", "custom us.xai.grok-4.7 http://lab:1/v1"},
		{lab + "model: {default: m, provider: 'custom:Lab'}", "custom", "custom m http://lab:1/v1"},
		{lab + "model: {default: m, provider: lab}", "ollama n", "custom n http://127.0.0.1:11434/v1"},
		{lab + "model: {provider: lab}", "", "custom d http://lab:1/v1"},
		{lab + "model: {default: m, provider: xai}", "lab", "custom d http://lab:1/v1"},
		{"custom_providers: [{name: My Box, baseUrl: 'http://box/v1'}]", "custom:my-box m", "custom m http://box/v1"},
		{"providers: {lab: {url: 'http://lab/v1', enabled: no}}", "lab m", "lab m"},
	} {
		p := read(t, c.config)
		got := p.Rules.Complete(route(c.asked), nil)
		if got != route(c.want) || p.Rules.Complete(got, nil) != got || c.asked == "" && p.Route != got {
			t.Errorf("%q asked %q: got %+v, then %+v; want %s", c.config, c.asked, got, p.Rules.Complete(got, nil), c.want)
		}
	}
}

func TestRegionComesFromAWSSettings(t *testing.T) {
	m := newMachine(t, "config.yaml", "model: {default: m, provider: bedrock}",
		"../.aws/config", "[default]\nregion=eu-west-1\n[profile dev]\ns3 =\n  x = 1\nregion = ap-south-1\n")
	rig.Contains(t, m.profile().Route.BaseURL, "eu-west-1")
	m.write(".env", "AWS_PROFILE=dev")
	rig.Contains(t, m.profile().Route.BaseURL, "ap-south-1")
	m.vars["AWS_REGION"] = "us-west-2"
	rig.Contains(t, m.profile().Route.BaseURL, "us-west-2")
}

func TestVariablesAndDotenv(t *testing.T) {
	m := newMachine(t,
		"config.yaml", "model:\n  default: ${A}-${env:B}-$A\n  context_length: ${KEY}\n  base_url: ${NOWHERE}\n",
		".env", "# c\r\nexport A = file # why\r\nSECRET pasted\r\nOPEN=\"SECRET\r\nKEY='SECRET'\r\nP=pa$SWORD\r\nE= # c\r\nR=${A}/${X:-d}\r\n")
	m.vars["A"], m.vars["B"], m.vars["E"] = "process", "b", "e"
	p := m.profile()
	if p.Route.Model != "file-b-$A" || strings.Contains(notes(p), "SECRET") {
		t.Errorf("got %+v", p)
	}
	rig.Contains(t, notes(p), ".env:3: the line is skipped", "and 1 more", "config.yaml:3: model.context_length", "config.yaml:4: model.base_url uses ${NOWHERE}")
	for name, want := range map[string]string{"KEY": "SECRET", "P": "pa$SWORD", "E": "", "R": "file/d", "B": "b"} {
		if got := p.Rules.Access(p.Route).Getenv(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestAKeyGoesOnlyToItsOwnURL(t *testing.T) {
	const entries = "providers:\n  a: {url: 'http://u:p@a/v1', key_env: A}\n  b: {url: 'http://a/v1', api_key: kb}\n  c: {url: 'http://c/v1', api_key: '${UNSET}'}\n"
	for _, c := range []struct{ model, asked, url, key string }{
		{"{base_url: 'http://m/v1', api_key: km}", "", "http://m/v1", "km"},
		{"{base_url: 'http://m/v1', api_key: km}", "- m http://m:81/v1", "", ""},
		{"{base_url: 'http://m/v1', api_key: km}", "anthropic m", "", ""},
		{"{base_url: 'http://m/v1', api_key: km}", "c m", "http://c/v1", ""},
		{"{provider: xai, api_key: km}", "", "", "km"},
		{"{provider: xai, api_key: km}", "xai m http://elsewhere/v1", "", ""},
		{"{provider: openai, api_key: km}", "", "", ""},
		{"{default: claude-opus-5, api_key: km}", "", "", ""},
		{"{provider: a}", "", "http://u:p@a/v1", "ka"},
		{"{provider: b}", "", "http://a/v1", "kb"},
		{"{provider: b, base_url: 'http://m/v1'}", "", "http://m/v1", ""},
		{"{provider: xai, base_url: 'http://m/v1'}", "", "http://m/v1", "kx"},
		{"{provider: xai, base_url: 'http://m/v1'}", "xai m http://c/v1", "http://c/v1", ""},
		{"{provider: xai, base_url: 'https://openrouter.ai/api/v1'}", "", "https://openrouter.ai/api/v1", ""},
		{"{provider: custom, base_url: 'http://m/v1'}", "xai m http://m/v1", "http://m/v1", ""},
		{"{provider: groq, base_url: 'http://m/v1'}", "", "http://m/v1", ""},
		{"{provider: mistral, base_url: 'http://m/v1'}", "", "http://m/v1", ""},
		{"{provider: anthropic, base_url: 'http://m/v1'}", "", "http://m/v1", ""},
		{"{provider: anthropic, base_url: 'http://m/anthropic'}", "", "http://m/anthropic", "kc"},
	} {
		m := newMachine(t, "config.yaml", entries+"model: "+c.model,
			".env", "A=ka\nXAI_API_KEY=kx\nANTHROPIC_API_KEY=kc\nGROQ_API_KEY=kg\nGROQ_BASE_URL=http://g")
		m.vars["MISTRAL_API_KEY"] = "the daemon's"
		p := m.profile()
		if got := p.Rules.Access(p.Rules.Complete(route(c.asked), nil)); got.URL != c.url || got.Key != c.key || got.Configured != (c.url != "") {
			t.Errorf("%s asked %q: got %+v", c.model, c.asked, got)
		}
	}
}
