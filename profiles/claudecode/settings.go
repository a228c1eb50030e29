package claudecode

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ctxd-project/ctxd/profiles/lastgood"
	"github.com/ctxd-project/ctxd/profiles/transcript"
	"github.com/ctxd-project/ctxd/resolver"
)

const (
	settingsName      = "settings.json"
	localSettingsName = "settings.local.json"
	maxSettings       = 4 << 20
)

// The keys and variables that decide the route, the window and the trigger.
const (
	keyModel         = "model"
	keyCompactWindow = "autoCompactWindow"
	keyAutoCompact   = "autoCompactEnabled"

	varModel         = "ANTHROPIC_MODEL"
	varCompactWindow = "CLAUDE_CODE_AUTO_COMPACT_WINDOW"
	varPercent       = "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"
	varMaxOutput     = "CLAUDE_CODE_MAX_OUTPUT_TOKENS"
	varNoAutoCompact = "DISABLE_AUTO_COMPACT"
	varNoCompact     = "DISABLE_COMPACT"
	varNoMillion     = "CLAUDE_CODE_DISABLE_1M_CONTEXT"
	varMaxContext    = "CLAUDE_CODE_MAX_CONTEXT_TOKENS"
	varBedrock       = "CLAUDE_CODE_USE_BEDROCK"
	varVertex        = "CLAUDE_CODE_USE_VERTEX"
	varAWSRegion     = "AWS_REGION"
	varVertexRegion  = "CLOUD_ML_REGION"
	varBaseURL       = "ANTHROPIC_BASE_URL"
	varBedrockURL    = "ANTHROPIC_BEDROCK_BASE_URL"
	varVertexURL     = "ANTHROPIC_VERTEX_BASE_URL"

	varAPIKey    = "ANTHROPIC_API_KEY"
	varAuthToken = "ANTHROPIC_AUTH_TOKEN"
)

func isRuleVariable(name string) bool {
	switch name {
	case varModel, varCompactWindow, varPercent, varMaxOutput, varNoAutoCompact, varNoCompact, varNoMillion, varMaxContext,
		varBedrock, varVertex, varAWSRegion, varVertexRegion, varBaseURL, varBedrockURL, varVertexURL:
		return true
	}
	return false
}

func isAWSVariable(name string) bool { return strings.HasPrefix(name, "AWS_") }

// settings holds the keys and the env block of one file, or the variables of
// one status line. It is immutable.
type settings map[string]string

// settingsFile returns a reader of settings. A project's file may come from
// anyone, so it is not trusted with credentials as the machine's own are.
func settingsFile(path string, own bool) *lastgood.File[settings] {
	return &lastgood.File[settings]{Path: path, Limit: maxSettings, Switch: !own, Parse: func(text []byte) (settings, error) {
		return parseSettings(text, own)
	}}
}

func parseSettings(text []byte, credentials bool) (settings, error) {
	root, err := transcript.ParseJSON(text)
	if err != nil {
		return nil, err
	}
	s := settings{}
	keep := func(name string, value gjson.Result) {
		if value.Type != gjson.Null && value.Type != gjson.JSON {
			s[strings.Clone(name)] = strings.Clone(strings.TrimSpace(value.String()))
		}
	}
	for key, value := range root.ForEach {
		if key.Str == keyModel || key.Str == keyCompactWindow || key.Str == keyAutoCompact {
			keep(key.Str, value)
		}
	}
	for key, value := range root.Get("env").ForEach {
		name := key.Str
		if isRuleVariable(name) || credentials && (name == varAPIKey || name == varAuthToken || isAWSVariable(name)) {
			keep(name, value)
		}
	}
	return s, nil
}

// layers are settings from the strongest to the weakest.
type layers [5]settings

func (l layers) get(name string) string {
	for _, s := range l {
		if value, ok := s[name]; ok {
			return value
		}
	}
	return ""
}

func (l layers) on(name string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(l.get(name)))
}

// tokens returns 0 for a value that is not a count, which Claude Code ignores.
func (l layers) tokens(name string) int {
	text := l.get(name)
	if text == "" {
		return 0
	}
	n, _ := resolver.ParseTokens(text)
	return n
}
