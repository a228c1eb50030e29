package windows

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

const tooLong = `{"type":"error","error":{"message":"prompt is too long: 233153 tokens > 200000 maximum"}}`

func open(r *rig.Rig, sel ipc.Selector) { r.Report("session.open", ipc.OpenParams{Selector: sel}) }

// reject reports an error for the session "s".
func reject(r *rig.Rig, body string) ipc.Status {
	r.Call("session.error", ipc.ErrorParams{Session: "s", Status: 400, Body: ipc.Text(body)}, nil)
	return r.Status(ipc.Selector{Session: "s"})
}

func TestDiagnose(t *testing.T) {
	r := start(t)
	rig.Contains(t, r.Pipe(tooLong, "diagnose", "--status", "400").Stdout, "context_overflow", "200,000 tokens (window)", "compress")
	rig.Contains(t, r.Pipe("", "diagnose", "--status", "413").Stdout, "payload_too_large", "none cited", "ctxd shrink")

	// Control characters take six bytes each in JSON, which would make this more than a line may hold.
	result := r.Pipe("my-secret-prompt: body exceeds 1048576 bytes"+strings.Repeat("\x01", 12<<20), "diagnose", "--json")
	var d ipc.Diagnosis
	rig.Must(t, json.Unmarshal([]byte(result.Stdout), &d))
	if d.Kind != "payload_too_large" || d.LimitBytes != 1<<20 || d.Scope != "request" || strings.Contains(result.Stdout, "secret") {
		t.Errorf("got %s", result.Stdout)
	}

	for cause, result := range map[string]rig.Result{
		"is empty":           r.Pipe("\n", "diagnose"),
		"not an HTTP status": r.Pipe(tooLong, "diagnose", "--status", "4000"),
	} {
		if result.Code == 0 || !strings.Contains(result.Stderr, cause) {
			t.Errorf("want %q, got %+v", cause, result)
		}
	}
}

func TestACitedLimitHoldsForItsRouteUntilDisproved(t *testing.T) {
	r := start(t)
	open(r, ipc.Selector{Session: "s", Model: "claude-opus-5", BaseURL: "https://gateway.example.com/v1"})
	reject(r, tooLong)

	window(r, "200000 detected", "claude-opus-5", "--base-url", "HTTPS://Gateway.example.com:443/v1/")
	window(r, "1000000 family", "claude-opus-5", "--base-url", "https://other.example.com/v1")
	window(r, "1000000 family", "claude-sonnet-5", "--base-url", "https://gateway.example.com/v1")

	if after := r.Report("session.usage", rig.Usage("s", 250_000, 10)); brief(after.Window) != "1000000 family" {
		t.Errorf("after a larger prompt was accepted: %s", brief(after.Window))
	}
}

func TestACitedLimitLowersASessionUnderAPin(t *testing.T) {
	r := start(t)
	r.Write(".hermes/config.yaml", onBedrock("acme.big")+"  context_length: 500000\n")
	r.AwaitLine("ctx 500K pinned")
	open(r, ipc.Selector{Session: "s"})
	status := reject(r, tooLong)
	if brief(status.Window) != "200000 detected" {
		t.Errorf("the session shows %s", brief(status.Window))
	}
	window(r, "500000 pinned", "--profile", "default")

	runFix(r, note(t, status.Notes, "pin_above_limit"))
	window(r, "200000 pinned", "--profile", "default")
}

func TestRepeatedOverflowsWithNoNumberOfferAPin(t *testing.T) {
	r := start(t)
	const model, numberless = "acme.it's big[1m]", `{"message":"Input is too long for requested model."}`
	open(r, ipc.Selector{Session: "s", Provider: "bedrock", Model: model})
	r.Report("session.usage", rig.Usage("s", 70_000, 10))

	first := reject(r, numberless)
	if brief(first.Window) != "128000 fallback" || first.CompressNow.Reason != "overflow" || rig.FindNote(first.Notes, "window_too_large") != nil {
		t.Errorf("after one overflow: %+v", first)
	}
	runFix(r, note(t, reject(r, numberless).Notes, "window_too_large"))
	window(r, "70000 pinned", "--provider", "bedrock", model)
}
