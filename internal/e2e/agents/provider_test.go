package agents

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/internal/scribe"
)

type object = scribe.Object

// A provider is a model API on loopback. It holds each request until the test
// answers it, so the test can look at a session while the agent waits.
type provider struct {
	t        *testing.T
	url      string
	requests chan chan<- answer
	answered int
}

// An answer is a stream of events, or an error's body.
type answer struct {
	events []object
	err    object
}

func newProvider(t *testing.T) *provider {
	p := &provider{t: t, requests: make(chan chan<- answer)}
	server := httptest.NewServer(p)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	p.url = server.URL
	return p
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	if !strings.HasSuffix(r.URL.Path, "/messages") && !strings.HasSuffix(r.URL.Path, "/responses") {
		http.NotFound(w, r)
		return
	}
	reply := make(chan answer, 1)
	for requests := p.requests; ; requests = nil {
		select {
		case requests <- reply:
		case a := <-reply:
			a.write(w)
			return
		case <-r.Context().Done():
			return
		}
	}
}

func (a answer) write(w http.ResponseWriter) {
	if a.err != nil {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(a.err)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range a.events {
		fmt.Fprintf(w, "event: %s\ndata: %s\n", event["type"], scribe.Line(event))
	}
}

// next waits for the agent's next request.
func (p *provider) next() chan<- answer {
	p.t.Helper()
	select {
	case request := <-p.requests:
		return request
	case <-time.After(rig.Patience):
		p.t.Fatal("the agent sent no request")
		return nil
	}
}

// refuse gives every request the same answer until the agent has exited.
func (p *provider) refuse(a answer, exited <-chan struct{}) {
	p.t.Helper()
	for timeUp := time.After(rig.Patience); ; {
		select {
		case request := <-p.requests:
			request <- a
		case <-exited:
			return
		case <-timeUp:
			p.t.Fatal("the agent did not give up")
		}
	}
}

func (p *provider) id(prefix string) string {
	p.answered++
	return fmt.Sprintf("%s_%d", prefix, p.answered)
}

// message is an Anthropic response: a call to read the file or, with none, text
// that will also do as the summary for a compaction.
func (p *provider) message(prompt, completion int, file string) answer {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "<summary>Done.</summary>"}, "end_turn"
	if file != "" {
		block, stop = object{"type": "tool_use", "id": p.id("toolu"), "name": "Read", "input": object{}}, "tool_use"
		delta = object{"type": "input_json_delta", "partial_json": scribe.Line(object{"file_path": file})}
	}
	return answer{events: []object{
		{"type": "message_start", "message": object{
			"id": p.id("msg"), "type": "message", "role": "assistant", "model": "claude-sonnet-4-6", "content": []object{},
			"usage": object{"input_tokens": 5, "cache_read_input_tokens": prompt - 5, "output_tokens": 1},
		}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": completion}},
		{"type": "message_stop"},
	}}
}

// response is the same from OpenAI's Responses API.
func (p *provider) response(prompt, completion int, file string) answer {
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": "Done."}}}
	if file != "" {
		item = object{"type": "function_call", "name": "exec_command", "call_id": p.id("call"), "arguments": scribe.Line(object{"cmd": "cat " + file})}
	}
	usage := object{"input_tokens": prompt, "output_tokens": completion, "total_tokens": prompt + completion}
	return answer{events: []object{
		{"type": "response.output_item.done", "item": item},
		{"type": "response.completed", "response": object{"id": p.id("resp"), "usage": usage}},
	}}
}
