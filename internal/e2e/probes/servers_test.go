package probes

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"image"
	"image/png"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/internal/rig/modelserver"
	"github.com/ctxd-project/ctxd/ipc"
)

var session = ipc.Selector{Session: "s"}

// turn sends a conversation, and reports the exchange as a script would.
func turn(r *rig.Rig, server *modelserver.Server, request []byte, wantStatus int) (response string) {
	r.T.Helper()
	status, response := server.Chat(request)
	if status != wantStatus {
		r.T.Fatalf("got HTTP %d, want %d: %s", status, wantStatus, response)
	}
	r.OK("report", "--session", session.Session, "--base-url", server.URL+"/v1", "--status", strconv.Itoa(status),
		"--request", r.Write("request.json", string(request)), r.Write("response", response))
	return response
}

func letters(n int) any { return rig.Message("user", strings.Repeat("a", n)) }

func TestLlamaIsDetectedAndFollowed(t *testing.T) {
	t.Parallel()
	if !rig.Isolate(t) {
		return
	}
	r, server := rig.New(t), modelserver.New(t).Llama("-c", "2048", "-np", "2")
	r.Write(hermesConfig, customRoute(modelserver.Model, server.URL))
	r.Start()
	awaitWindow(r, ipc.Selector{}, 1024, "detected")
	r.AwaitLine("ctx 1K")

	r.Report("session.open", session)
	server.Llama("-c", "4096", "-np", "1")
	awaitWindow(r, session, 4096, "detected")
}

func TestLlamaRouterLoadsNothingForAProbe(t *testing.T) {
	t.Parallel()
	if !rig.Isolate(t) {
		return
	}
	r, server := rig.New(t), modelserver.New(t).LlamaRouter("-c", "2048", "-np", "1")
	r.Write(hermesConfig, customRoute(modelserver.Model, server.URL))
	r.Start()
	awaitExplanation(r, "has not loaded")
	if state := gjson.Get(server.Get("/v1/models"), "data.0.status.value").Str; state != "unloaded" {
		t.Fatalf("after a probe the model is %q", state)
	}
	turn(r, server, modelserver.Request(letters(5)), http.StatusOK)
	awaitWindow(r, ipc.Selector{}, 2048, "detected")
}

func TestOllamaIsDetectedAndFollowed(t *testing.T) {
	t.Parallel()
	if !rig.Isolate(t) {
		return
	}
	r, server := rig.New(t), modelserver.New(t).Ollama(4096, "PARAMETER num_ctx 1024")
	r.Write(hermesConfig, customRoute(modelserver.Model, server.URL))
	r.Start()
	awaitWindow(r, ipc.Selector{}, 1024, "detected")
	if loaded := server.Get("/api/ps"); gjson.Get(loaded, "models.#").Int() > 0 {
		t.Fatalf("a probe loaded the model: %s", loaded)
	}

	// With no num_ctx, only the loaded model tells.
	server.Ollama(2048, "")
	turn(r, server, modelserver.Request(letters(5)), http.StatusOK)
	awaitWindow(r, session, 2048, "detected")
	if rig.FindNote(r.Status(session).Notes, "prompt_truncated") != nil {
		t.Error("a prompt that fitted was called truncated")
	}

	// Ollama answers a history that does not fit by dropping its oldest messages.
	// This text is one token a character, to this model and to a usual one.
	var history []any
	for range 8 {
		history = append(history, rig.Message("user", strings.Repeat("1 ", 300)), rig.Message("assistant", "ok"))
	}
	turn(r, server, modelserver.Request(append(history, letters(5))...), http.StatusOK)
	if status := r.Status(session); rig.FindNote(status.Notes, "prompt_truncated") == nil || status.Window.Tokens != 2048 {
		t.Errorf("the cut went unnoted, or changed the window: %+v", status)
	}
}

// The URL is in no config, so all that is known of it comes from the reports.
func TestAccountingBehindNginx(t *testing.T) {
	t.Parallel()
	if !rig.Isolate(t) {
		return
	}
	r := rig.New(t)
	proxy := modelserver.New(t).Nginx(modelserver.New(t).Llama("-c", "2048", "-np", "2"))
	r.Start()
	exact := func(request []byte) (reply any) {
		t.Helper()
		response := turn(r, proxy, request, http.StatusOK)
		status := r.Status(session)
		if want := int(gjson.Get(response, "usage.total_tokens").Int()); status.Anchor.Used != want || status.Anchor.State != "anchored" || status.CompressNow.Compress {
			t.Fatalf("the server counted %d tokens: %+v", want, status)
		}
		return json.RawMessage(gjson.Get(response, "choices.0.message").Raw)
	}

	var history []any
	for _, n := range []int{10, 200, 45} {
		history = append(history, letters(n))
		history = append(history, exact(modelserver.Request(history...)))
	}
	if source := r.Status(session).Window.Source; source != "fallback" {
		t.Fatalf("before any overflow the window is %s", source)
	}

	turn(r, proxy, modelserver.Request(append(history, letters(1000))...), http.StatusBadRequest)
	if s := r.Status(session); s.Window.Tokens != 1024 || s.Window.Source != "detected" || s.CompressNow.Reason != "overflow" {
		t.Fatalf("after an overflow: %+v", s)
	}
	exact(modelserver.Request(letters(20)))

	heavy := modelserver.Request(screenshot(t), rig.Message("assistant", "seen"), letters(20))
	turn(r, proxy, heavy, http.StatusRequestEntityTooLarge)
	if s := r.Status(session); s.Window.Tokens != 1024 || s.CompressNow.Reason != "bytes" || s.CompressNow.Plan == nil {
		t.Fatalf("after a 413: %+v", s)
	}
	exact([]byte(r.OK("shrink", "--max-bytes", "1MiB", r.Write("heavy.json", string(heavy)))))
}

// screenshot returns a message with an image that alone passes nginx's limit.
func screenshot(t *testing.T) any {
	noise := image.NewNRGBA(image.Rect(0, 0, 512, 512))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	var file bytes.Buffer
	rig.Must(t, png.Encode(&file, noise))
	url := "data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes())
	return json.RawMessage(`{"role":"user","content":[{"type":"image_url","image_url":{"url":"` + url + `"}}]}`)
}
