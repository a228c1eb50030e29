package claudecode

import "strings"

const (
	standardWindow = 200_000
	millionWindow  = 1_000_000
	// millionSuffix asks for the larger window of a model that has two.
	millionSuffix = "[1m]"
)

// A model is what Claude Code 2.1.358 makes of a model's name.
type model struct {
	known  bool
	window int
	// compactWindow is the part of the window that it compacts within, or 0 if
	// it compacts only after the provider has refused a request.
	compactWindow int
}

func lookUpModel(id string) model {
	m := model{known: true, window: standardWindow}
	switch release(id) {
	case "opus-4-7", "opus-4-8", "opus-5", "opus-5-5", "opus-5-6", "sonnet-5", "sonnet-5-5", "sonnet-5-6",
		"haiku-5-5", "fable-5", "fable-5-2", "mythos-5":
		return model{known: true, window: millionWindow, compactWindow: 400_000}
	case "sonnet-4-6", "opus-4-6":
		m.compactWindow = standardWindow
	case "haiku-4-5", "sonnet-4-5", "opus-4-5", "opus-4-1", "opus-4", "opus-4-0", "sonnet-4", "sonnet-4-0", "3":
	default:
		m = model{window: millionWindow, compactWindow: millionWindow}
	}
	if strings.HasSuffix(strings.ToLower(id), millionSuffix) {
		m.window, m.compactWindow = millionWindow, 0
	}
	return m
}

// release finds "sonnet-4-5" in any provider's spelling of that model, such as
// "us.anthropic.claude-sonnet-4-5-20250929-v1:0". Every Claude 3 model is "3".
func release(id string) string {
	_, name, _ := strings.Cut(strings.ToLower(id), "claude-")
	parts := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("-.@:[", r) })
	if len(parts) == 0 || parts[0] == "3" {
		return strings.Join(parts[:min(1, len(parts))], "")
	}
	end := 1
	for end < len(parts) && len(parts[end]) <= 2 && strings.Trim(parts[end], "0123456789") == "" {
		end++
	}
	return strings.Join(parts[:end], "-")
}

// isAlias reports whether a name stands for a model that changes from one
// version of Claude Code to the next.
func isAlias(name string) bool {
	switch strings.TrimSuffix(strings.ToLower(name), millionSuffix) {
	case "default", "best", "opus", "opusplan", "sonnet", "haiku", "fable":
		return true
	}
	return false
}

// resolveAlias names the model that answered for an alias, with the alias's suffix.
func resolveAlias(alias, served string) string {
	if served != "" && strings.HasSuffix(strings.ToLower(alias), millionSuffix) {
		return served + millionSuffix
	}
	return served
}
