package claudecode

import (
	"cmp"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/profiles/transcript"
)

type kind uint8

const (
	inert      kind = iota // on the chain, but nothing that the model receives
	prompt                 // what the user typed
	result                 // of a tool call
	local                  // a compaction's summary, or the echo of a slash command
	reply                  // one content block of a response
	attachment             // context that Claude Code injects
	boundary               // of a compaction
	signOff                // the totals that are written on leaving a session; off the chain
)

// A row is what is kept of one line. Identifiers are hashed; 0 is none.
type row struct {
	kind       kind
	id, parent uint64
	root       bool // its parent is null, where other rows lack the field
	orphan     bool // its parent has been looked for in vain
	sidechain  bool
	at         time.Time
	cwd        string
	model      string // as Claude Code asked for it
	served     string // as the server named it, which is all that older versions record

	response uint64 // the message that a reply is a block of
	first    bool   // the reply is known to be that message's first block
	usage    anchor.Usage

	failure *transcript.Failure

	left      int      // the tokens that a compaction left
	preserved []uint64 // the earlier rows that it kept
}

type line = transcript.Row[row]

func parseRow(object gjson.Result) (row, bool) {
	var r row
	var kindName string
	var message, rendered, compaction gjson.Result
	failed := false
	for key, value := range object.ForEach {
		switch key.Str {
		case "type":
			kindName = value.Str
		case "uuid":
			r.id = hash(value.Str)
		case "parentUuid":
			r.parent, r.root = hash(value.Str), value.Type == gjson.Null
		case "isSidechain":
			r.sidechain = value.Bool()
		case "timestamp":
			r.at = value.Time()
		case "cwd":
			r.cwd = transcript.Name(value)
		case "requestedModel":
			r.model = transcript.Name(value)
		case "attachment":
			r.model = transcript.Name(value.Get("identity.modelId"))
		case "apiBlockIndex":
			r.first = value.Raw == "0"
		case "isApiErrorMessage":
			failed = value.Bool()
		case "message":
			message = value
		case "rendered":
			rendered = value
		case "compactMetadata":
			compaction = value
		}
	}
	switch {
	case kindName == "cost-state":
		return row{kind: signOff}, true
	case kindName == "user" && message.IsObject():
		r.kind = userKind(object, message.Get("content"))
	case kindName == "assistant" && message.IsObject():
		r.readResponse(object, message, failed)
	case kindName == "attachment" && rendered.IsArray():
		r.kind = attachment
	case kindName == "system" && object.Get("subtype").Str == "compact_boundary":
		r.kind, r.left = boundary, transcript.Count(compaction.Get("postTokens"))
		for _, id := range compaction.Get("preservedMessages.uuids").ForEach {
			r.preserved = append(r.preserved, hash(id.Str))
		}
	default:
		// An unknown row may still be a link of the chain.
		return r, r.id != 0 && r.parent != 0
	}
	return r, true
}

func userKind(object, content gjson.Result) kind {
	switch {
	case content.Get(`#(type=="tool_result")`).Exists():
		return result
	case strings.HasPrefix(content.Str, "<command-"), strings.HasPrefix(content.Str, "<local-command-"),
		object.Get("isCompactSummary").Bool():
		return local
	}
	return prompt
}

func (r *row) readResponse(object, message gjson.Result, failed bool) {
	server := message.Get("model")
	if !failed && server.Str != "<synthetic>" {
		r.kind, r.response = reply, cmp.Or(hash(message.Get("id").Str), r.id)
		if r.served = transcript.Name(server); isAlias(r.model) {
			r.model = resolveAlias(r.model, r.served)
		}
		// Usage that is missing, zero or a sum leaves the earlier anchor standing.
		r.usage, _ = anchor.ParseUsage([]byte(message.Get("usage").Raw))
		return
	}
	// Claude Code wrote this row itself, and does not send it.
	r.model = ""
	if !failed {
		return
	}
	status := cmp.Or(transcript.Count(object.Get("apiErrorStatus")), 400)
	r.failure = transcript.ReadFailure(r.at, status, cmp.Or(object.Get("errorDetails").Str, message.Get("content.0.text").Str))
	if r.failure == nil && object.Get("apiError").Str == "prompt_too_long" {
		r.failure = transcript.Overflow(r.at)
	}
}

func hash(id string) uint64 {
	if id == "" {
		return 0
	}
	return xxhash.Sum64String(id)
}
