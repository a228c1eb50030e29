package anchor

import (
	"errors"
	"sync"

	"github.com/tidwall/gjson"
)

// Usage is a provider's count for one response.
type Usage struct {
	Prompt     int `json:"prompt"`              // all that the model read, cached or not
	Completion int `json:"completion"`          // all that it generated
	Reasoning  int `json:"reasoning,omitempty"` // the share of Completion known to be thinking
	// MayCut marks a server that cuts a prompt to fit and does not say so: Ollama.
	MayCut bool `json:"may_cut,omitempty"`
}

// A response with one of these errors was answered, but makes no anchor.
var (
	ErrNoUsage = errors.New("the response reports no prompt tokens")
	ErrSummed  = errors.New("the usage adds up several passes or choices")
)

// ErrFailed means that a response holds an error in place of usage, as a stream
// or a gateway may under status 200. It was not answered.
var ErrFailed = errors.New("the response is an error, and must be reported as one")

const (
	// maxCount is beyond any window, and keeps sums of counts from overflowing.
	maxCount = 1_000_000_000
	// maxFields bounds the names remembered from a stream.
	maxFields = 1024
)

// ParseUsage reads any provider's usage from a usage object, a whole response
// or a captured stream (SSE, NDJSON or a JSON array), any of which may be
// wrapped in a JSON string. An error other than ErrNoUsage, ErrSummed and
// ErrFailed means that the input is malformed.
func ParseUsage(raw []byte) (Usage, error) {
	r := usageReader{fields: map[string]gjson.Result{}}
	if err := eachEvent(raw, r.read); err != nil {
		return Usage{}, err
	}
	u := r.usage()
	switch {
	case r.err != nil:
		return Usage{}, r.err
	case u.Prompt == 0 && r.failed:
		return Usage{}, ErrFailed
	case u.Prompt == 0:
		return Usage{}, ErrNoUsage
	case r.choices, r.summed():
		return Usage{}, ErrSummed
	}
	u.Reasoning = min(u.Reasoning, u.Completion)
	u.MayCut = r.fields["prompt_eval_count"].Exists() || r.fields["system_fingerprint"].Str == "fp_ollama"
	return u, nil
}

// usageReader folds the events of a response into one usage.
type usageReader struct {
	// fields holds the latest value of each counter. Streams send running
	// totals, and may leave out those that have not changed.
	fields      map[string]gjson.Result
	lastPass    bool // the counts describe the final pass alone
	serverTools bool // the output shows a tool that the server ran
	choices     bool // there is more than one reply
	failed      bool // an event is an error
	err         error
}

func (r *usageReader) read(event gjson.Result) {
	top := membersOf(event)
	if len(top.list) == 0 {
		return
	}
	// Streams and gateways wrap the body once.
	for _, o := range [...]members{top, membersOf(top.get("response", "message", "metadata", "interaction", "x_groq", "delta"))} {
		r.failed = r.failed || isError(o)
		r.inspectOutput(o)
		r.merge(membersOf(o.get("timings")))
		r.merge(membersOf(o.get("usage", "usageMetadata", "usage_metadata", "meta")))
	}
	r.merge(top)
}

// isError knows the usual field, Responses' event, AWS's body and MiniMax's code.
func isError(o members) bool {
	cause := o.get("error", "__type")
	return cause.IsObject() || cause.Str != "" || o.get("type").Str == "error" || o.get("base_resp").Get("status_code").Num != 0
}

// merge takes the counters of one usage object. Gateways end some streams with
// zeros, so a zero overwrites a count only beside a prompt count.
func (r *usageReader) merge(o members) {
	if len(o.list) == 0 {
		return
	}
	hasPrompt := sync.OnceValue(func() bool {
		alone := usageReader{fields: map[string]gjson.Result{}}
		for _, m := range o.list {
			alone.fields[m.key] = m.value
		}
		return alone.usage().Prompt > 0
	})
	for _, m := range o.list {
		old, known := r.fields[m.key]
		switch {
		case m.value.Type == gjson.Null, !known && len(r.fields) == maxFields:
		case old.Num > 0 && m.value.Raw == "0" && !hasPrompt():
		default:
			r.fields[m.key] = m.value
		}
	}
}

// inspectOutput looks for signs that the counts are sums.
func (r *usageReader) inspectOutput(o members) {
	note := func(_, item gjson.Result) bool {
		switch item.Get("type").Str {
		case "server_tool_use", "mcp_tool_use",
			"web_search_call", "x_search_call", "file_search_call", "code_interpreter_call", "mcp_call", "image_generation_call":
			r.serverTools = true
		}
		return true
	}
	note(gjson.Result{}, o.get("content_block", "item"))
	o.get("content", "output").ForEach(note)
	o.get("choices", "candidates").ForEach(func(i, choice gjson.Result) bool {
		r.choices = r.choices || i.Num > 0 || choice.Get("index").Num > 0
		if usage := choice.Get("usage"); usage.IsObject() { // Moonshot's streams
			r.merge(membersOf(usage))
		}
		return true
	})
}

func (r *usageReader) summed() bool {
	if r.lastPass {
		return false
	}
	ran := r.serverTools || r.fields["num_server_side_tools_used"].Num > 0 || r.fields["iterations"].Get("0").Exists()
	for _, name := range [...]string{"server_tool_use", "server_tool_use_details", "server_side_tool_usage_details", "serverToolUsage"} {
		r.fields[name].ForEach(func(_, calls gjson.Result) bool {
			ran = ran || calls.Num > 0
			return !ran
		})
	}
	return ran
}
