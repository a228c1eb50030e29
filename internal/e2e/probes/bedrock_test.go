package probes

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

const (
	applicationProfile = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/a1b2c3d4e5f6"
	profileReply       = `{"models":[{"modelArn":"arn:aws:bedrock:eu-west-1::foundation-model/anthropic.claude-sonnet-4-6"}]}`
	madeUpKeys         = "AWS_ACCESS_KEY_ID=MADEUP\nAWS_SECRET_ACCESS_KEY=hush\n"
)

// onBedrock sets up a Hermes home whose own .env, and not the daemon's
// environment, points at the mock.
func onBedrock(t *testing.T, aws *mock, model, dotenv string) *rig.Rig {
	r := rig.New(t)
	r.Write(".hermes/.env", "AWS_ENDPOINT_URL="+aws.URL+"\n"+dotenv)
	r.Write(hermesConfig, "model:\n  provider: bedrock\n  default: "+model+"\nbedrock:\n  region: us-west-2\n")
	return r
}

func TestApplicationProfileIsMappedAndRemembered(t *testing.T) {
	t.Parallel()
	if !rig.Isolate(t) {
		return
	}
	aws := serve(t, answering(profileReply))
	r := onBedrock(t, aws, applicationProfile, madeUpKeys)
	daemon := r.Start()
	awaitWindow(r, ipc.Selector{}, 1_000_000, "table")
	rig.Contains(t, aws.seen()[0].Header.Get("Authorization"), "Credential=MADEUP/", "/eu-west-1/bedrock/")

	daemon.Stop()
	aws.become(http.NotFound)
	r.Start()
	rig.Contains(t, r.OK("window"), "1,000,000", "claude-sonnet-4-6")
}

func TestCredentialHelperRunsOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	if !rig.Isolate(t) {
		return
	}
	aws := serve(t, answering(profileReply))
	r := onBedrock(t, aws, applicationProfile, "")
	r.Start()
	awaitExplanation(r, "aws.instance_metadata")

	helper := r.Write("helper", `echo '{"Version":1,"AccessKeyId":"HELPER","SecretAccessKey":"hush"}'`)
	r.Write(".aws/config", "[default]\ncredential_process = sh "+helper+"\n")
	rig.Contains(t, awaitExplanation(r, "credential helper"), "ctxd probe")
	if len(aws.seen()) > 0 {
		t.Fatal("AWS was asked with the helper's credentials, unasked")
	}
	rig.Contains(t, r.OK("probe"), "1,000,000")
}

func TestOversizeAsksFirst(t *testing.T) {
	t.Parallel()
	if !rig.Isolate(t) {
		return
	}
	aws := serve(t, answering(`{"usage":{"inputTokens":150007}}`))
	r := onBedrock(t, aws, "acme.unheard-of-v1:0", madeUpKeys)
	r.Start()
	rig.Contains(t, r.Ctxd("probe").Stderr, "ctxd probe --oversize")
	for _, reply := range []string{"", "\n", "n\n", "yesterday\n"} {
		declined := r.Pipe(reply, "probe", "--oversize")
		rig.Contains(t, declined.Stderr, "1,300,000 tokens (5.2 MB)", "billed", "Nothing was sent")
		if declined.Code != 1 || len(aws.seen()) > 0 {
			t.Fatalf("after %q: exit %d, %d requests", reply, declined.Code, len(aws.seen()))
		}
	}

	rig.Contains(t, r.OK("probe", "--oversize", "--yes", "--tokens", "150K"), "accepted 150,007 tokens", "at least")
	if w := r.Status(ipc.Selector{}).Window; w.Source != "fallback" {
		t.Fatalf("an accepted prompt was taken for a window: %+v", w)
	}

	aws.become(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		w.Header().Set("X-Amzn-Errortype", "ValidationException")
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"message":"prompt is too long: %d tokens > 750000 maximum"}`, strings.Count(string(body), " "))
	})
	rig.Contains(t, r.Pipe("Y\n", "probe", "--oversize").Stdout, "750,000", "detected")
	if seen := aws.seen(); len(seen) != 2 || seen[1].ContentLength < 5_200_000 {
		t.Errorf("want one request for each consent, got %v", seen)
	}
	rig.Contains(t, r.Ctxd("probe", "--oversize", "--provider", "anthropic", "claude-opus-5").Stderr, "for a Bedrock model")
}
