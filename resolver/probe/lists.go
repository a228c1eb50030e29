package probe

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ctxd-project/ctxd/resolver"
)

// Servers use figures outside these to mean "unknown" or "no limit".
const (
	minWindow = 128
	maxWindow = 100_000_000
)

// A field is where a model's row states the window in force.
type field struct {
	path   string
	when   func(row gjson.Result) bool // nil: always
	input  string                      // the path of a limit on the prompt alone
	listed bool
	detail string
}

// fields is ordered: the first that a row has wins. Trained maxima
// (n_ctx_train) and output caps (max_tokens) are left out on purpose.
var fields = []field{
	{path: "meta.n_ctx", detail: "llama.cpp's n_ctx, per slot"},
	{path: "max_model_len", detail: "the server's max_model_len"},
	{path: "inputTokenLimit", input: "inputTokenLimit", detail: "the provider's inputTokenLimit"},
	{path: "max_input_tokens", when: isAnthropicRow, detail: "the provider's max_input_tokens"},
	{path: "max_input_tokens", input: "max_input_tokens", listed: true, detail: "the LiteLLM proxy's max_input_tokens"},
	{path: "model_info.max_input_tokens", input: "model_info.max_input_tokens", listed: true, detail: "the LiteLLM proxy's max_input_tokens"},
	{path: "capabilities.limits.max_context_window_tokens", input: "capabilities.limits.max_prompt_tokens", detail: "Copilot's limits"},
	// A free OpenRouter model shows the paid one's figure at the top level.
	{path: "top_provider.context_length", when: isFreeRow, detail: "the upstream's context_length"},
	{path: "context_window", when: servesWhole, detail: "the provider's context_window"},
	{path: "context_length", when: servesWhole, detail: "the provider's context_length"},
	{path: "max_context_length", when: servesWhole, detail: "the provider's max_context_length"},
}

// isAnthropicRow tells Anthropic's own shape from LiteLLM's, which uses the
// same field name for a catalogue figure.
func isAnthropicRow(row gjson.Result) bool {
	return row.Get("type").Str == "model" && !row.Get("owned_by").Exists()
}

// servesWhole leaves out the rows of Ollama, llama.cpp and LM Studio. They choose a
// window as they load a model, so a plain length there is the trained maximum.
func servesWhole(row gjson.Result) bool {
	return !slices.Contains([]string{"library", "llamacpp", "organization_owner"}, row.Get("owned_by").Str)
}

func isFreeRow(row gjson.Result) bool { return strings.HasSuffix(row.Get("id").Str, ":free") }

// tokens reads a window. Null, zero and nonsense all mean unknown.
func tokens(value gjson.Result) int {
	if n := value.Float(); (value.Type == gjson.Number || value.Type == gjson.String) && n >= minWindow && n <= maxWindow {
		return int(n)
	}
	return 0
}

// readRow reads one model's row.
func readRow(row gjson.Result, _ string) answer {
	for _, f := range fields {
		n := tokens(row.Get(f.path))
		if n == 0 || f.when != nil && !f.when(row) {
			continue
		}
		a := answer{tokens: n, listed: f.listed, detail: f.detail}
		if f.input != "" {
			a.input = min(n, tokens(row.Get(f.input)))
		}
		return a
	}
	return answer{}
}

// readList reads a model list in the style of OpenAI's.
func readList(doc gjson.Result, model string) answer {
	rows := rowsOf(doc)
	switch first := rows.Get("0"); {
	case isLMStudioRow(first): // Its max_context_length is the trained maximum.
		return readLMStudio(rows, model)
	case first.Get("owned_by").Str == "llamacpp" && !first.Get("status").Exists() && !rows.Get("1").Exists():
		return readRow(first, model) // It serves its one model under any name.
	}
	// A name with several deployments behind it is only as large as the smallest.
	var smallest answer
	for _, row := range find(rows, model, resolver.WithoutRouting(model)) {
		a := readRow(row, model)
		if parent := row.Get("parent").Str; a.tokens == 0 && parent != "" { // a LoRA adapter
			if parents := find(rows, parent); len(parents) > 0 {
				a = readRow(parents[0], parent)
			}
		}
		if a.tokens > 0 && (smallest.tokens == 0 || a.tokens < smallest.tokens) {
			smallest = a
		}
	}
	return smallest
}

func rowsOf(doc gjson.Result) gjson.Result {
	for _, rows := range []gjson.Result{doc, doc.Get("data"), doc.Get("models")} {
		if rows.IsArray() {
			return rows
		}
	}
	return gjson.Result{}
}

// maxMatches bounds the work for a list that repeats one name without end.
const maxMatches = 64

// find returns the rows that go by the first of names that any row does. A row's
// own name beats an alias, which beats a name in another case.
func find(rows gjson.Result, names ...string) []gjson.Result {
	for _, name := range slices.Compact(names) {
		var own, aliased, folded []gjson.Result
		rows.ForEach(func(_, row gjson.Result) bool {
			switch id := nameOf(row); {
			case id == name || id == "models/"+name:
				own = append(own, row)
			case hasAlias(row, name):
				aliased = append(aliased, row)
			case strings.EqualFold(id, name):
				folded = append(folded, row)
			}
			return len(own)+len(aliased)+len(folded) < maxMatches
		})
		for _, found := range [][]gjson.Result{own, aliased, folded} {
			if len(found) > 0 {
				return found
			}
		}
	}
	return nil
}

func nameOf(row gjson.Result) string {
	for _, key := range []string{"id", "key", "model_group", "model_name", "name", "model"} {
		if name := row.Get(key).Str; name != "" {
			return name
		}
	}
	return ""
}

func hasAlias(row gjson.Result, name string) (found bool) {
	row.Get("aliases").ForEach(func(_, alias gjson.Result) bool {
		found = alias.Str == name
		return !found
	})
	return found
}

// readEndpoints reads OpenRouter's upstreams for one model. It routes a prompt
// to one that can take it, so the one that takes the most counts.
func readEndpoints(doc gjson.Result, _ string) (best answer) {
	doc.Get("data.endpoints").ForEach(func(_, endpoint gjson.Result) bool {
		a := answer{tokens: tokens(endpoint.Get("context_length")), detail: "the context_length of OpenRouter's largest upstream"}
		if input := tokens(endpoint.Get("max_prompt_tokens")); input < a.tokens {
			a.input = input
		}
		if cmp.Or(a.input, a.tokens) > cmp.Or(best.input, best.tokens) {
			best = a
		}
		return true
	})
	return best
}
