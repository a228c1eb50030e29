package probe

import (
	"strings"

	"github.com/tidwall/gjson"
)

// The servers here choose a window when they load a model, and also report the
// trained maximum, which is not it.

const ollamaShow = "POST {root}/api/show"

// readOllamaLoaded reads /api/ps, which lists only the models in memory.
func readOllamaLoaded(doc gjson.Result, model string) answer {
	loaded := doc.Get("models")
	if !loaded.Exists() {
		return answer{}
	}
	for _, row := range find(loaded, model, model+":latest") {
		if n := tokens(row.Get("context_length")); n > 0 {
			return answer{tokens: n, detail: "Ollama's context_length for the loaded model"}
		}
	}
	return answer{then: &query{ollamaShow, readOllamaModelfile}, absent: "Ollama would not describe this model: check its name with `ollama list`"}
}

// readOllamaModelfile reads /api/show for a model that is not in memory.
func readOllamaModelfile(doc gjson.Result, model string) answer {
	if doc.Get("remote_host").Str != "" || strings.HasSuffix(model, ":cloud") || strings.HasSuffix(model, "-cloud") {
		if a := readOllamaCloud(doc, model); a.tokens > 0 {
			return a
		}
	}
	for line := range strings.Lines(doc.Get("parameters").Str) {
		value, ok := strings.CutPrefix(strings.TrimSpace(line), "num_ctx ")
		if n := tokens(gjson.Parse(value)); ok && n > 0 {
			if trained := ollamaTrained(doc); trained > 0 {
				n = min(n, trained)
			}
			return answer{tokens: n, detail: "num_ctx in Ollama's Modelfile"}
		}
	}
	return notLoaded("Ollama")
}

// readOllamaCloud takes the trained maximum, at which hosted models run.
func readOllamaCloud(doc gjson.Result, _ string) answer {
	if n := ollamaTrained(doc); n > 0 {
		return answer{tokens: n, detail: "Ollama's context_length for a cloud model"}
	}
	return answer{}
}

func ollamaTrained(doc gjson.Result) int {
	info := doc.Get("model_info")
	architecture := info.Get(gjson.Escape("general.architecture")).Str
	return tokens(info.Get(gjson.Escape(architecture + ".context_length")))
}

// readLlamaProps reads llama.cpp's /props. A model is named only to a router,
// and with autoload off: naming one would otherwise load it.
func readLlamaProps(doc gjson.Result, _ string) answer {
	if n := tokens(doc.Get("default_generation_settings.n_ctx")); n > 0 {
		return answer{tokens: n, detail: "llama.cpp's n_ctx, per slot"}
	}
	if doc.Get("role").Str != "router" {
		return answer{}
	}
	a := notLoaded("llama.cpp")
	a.then = &query{"{root}/props?model={model}&autoload=false", readLlamaProps}
	return a
}

func isLMStudioRow(row gjson.Result) bool {
	return row.Get("loaded_instances").Exists() || row.Get("state").Exists() && row.Get("max_context_length").Exists()
}

// readLMStudio reads the rows of both versions of LM Studio's own API. A request
// names a model, or one of its loaded instances.
func readLMStudio(rows gjson.Result, model string) answer {
	const detail = "LM Studio's context_length for the loaded model"
	for _, instance := range find(rows.Get("#.loaded_instances|@flatten"), model) {
		if n := tokens(instance.Get("config.context_length")); n > 0 {
			return answer{tokens: n, detail: detail}
		}
	}
	found := find(rows, model)
	if len(found) == 0 {
		return answer{}
	}
	row := found[0]
	if n := tokens(row.Get("loaded_instances.0.config.context_length")); n > 0 {
		return answer{tokens: n, detail: detail}
	}
	if n := tokens(row.Get("loaded_context_length")); n > 0 && row.Get("state").Str == "loaded" {
		return answer{tokens: n, detail: detail}
	}
	return notLoaded("LM Studio")
}

func notLoaded(server string) answer {
	return answer{absent: server + " chooses the window when it loads the model, and has not loaded it: use the model once"}
}
