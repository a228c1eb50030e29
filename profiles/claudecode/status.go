package claudecode

import (
	"errors"
	"path/filepath"

	"github.com/tidwall/gjson"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/profiles/transcript"
)

// maxRewindSearch is how many rows are searched for the response that a status
// line's first input may have been rewound to.
const maxRewindSearch = 256

// mention says which session and transcript a status line's input is about.
func mention(h profiles.Hint) (transcript.Mention, error) {
	m := transcript.Mention{Hint: h, ID: transcript.Name(gjson.GetBytes(h.Input, "session_id"))}
	if !transcript.ValidID(m.ID) {
		return m, errors.New("the input is not Claude Code's: it has no valid session_id")
	}
	if path := transcript.Name(gjson.GetBytes(h.Input, "transcript_path")); filepath.IsAbs(path) {
		m.Path = filepath.Clean(path)
	}
	return m, nil
}

// A status is what Claude Code told its status line.
type status struct {
	dir, model string
	window     int
	position
}

// A position is where in the conversation Claude Code stands.
type position struct {
	usage anchor.Usage // of the last response that it holds; zero for none
	blank bool         // it holds no response, as opposed to one without usage
	// latest is the prompt of the last response that it has received, even one
	// since rewound; 0 if it does not say.
	latest int
}

func parseStatus(input []byte) (s status) {
	for key, value := range gjson.ParseBytes(input).ForEach {
		switch key.Str {
		case "cwd":
			if s.dir == "" {
				s.dir = transcript.Name(value)
			}
		case "workspace":
			if dir := transcript.Name(value.Get("project_dir")); dir != "" {
				s.dir = dir
			}
		case "model":
			s.model = transcript.Name(value.Get("id"))
		case "prompt_cache":
			s.latest = transcript.Count(value.Get("recache_tokens_if_cold"))
		case "context_window":
			s.window = transcript.Count(value.Get("context_window_size"))
			usage := value.Get("current_usage")
			if s.blank = usage.Raw == "null"; usage.IsObject() {
				s.usage, _ = anchor.ParseUsage([]byte(usage.Raw)) // zero after a compaction
			}
		}
	}
	return s
}

// overrules reports whether Claude Code, having moved to p from the position
// before, is somewhere that the transcript does not show: /rewind writes nothing
// until the next prompt. An input that merely lags behind the file does not.
func (p position) overrules(before *position, c *chain, log *transcript.Log[row]) bool {
	if c.anchor == nil {
		return p.usage.Prompt > 0 && c.boundary == nil && !c.answered && c.failure == nil
	}
	newest := c.anchor.Data.usage
	wasCurrent := before != nil && sameCounts(before.usage, newest)
	switch {
	case p.blank:
		return wasCurrent || p.latest == newest.Prompt
	case p.usage.Prompt == 0, sameCounts(p.usage, newest):
		return false
	case wasCurrent, p.latest == newest.Prompt:
		return true
	}
	return before == nil && p.latest != p.usage.Prompt && endsEarlierTurn(log, p.usage)
}

func sameCounts(a, b anchor.Usage) bool { return a.Prompt == b.Prompt && a.Completion == b.Completion }

// endsEarlierTurn reports whether usage is that of a response which a prompt
// and further responses follow. Only such a place can be rewound to.
func endsEarlierTurn(log *transcript.Log[row], usage anchor.Usage) bool {
	next, searched := inert, 0
	for l := range log.Backward() {
		r := &l.Data
		if searched++; searched > maxRewindSearch || r.kind == boundary {
			break
		}
		if r.usage.Prompt > 0 && r.usage.Prompt <= usage.Prompt && !r.sidechain {
			return next == prompt && sameCounts(r.usage, usage)
		}
		if r.kind == prompt || r.kind == reply {
			next = r.kind
		}
	}
	return false
}
