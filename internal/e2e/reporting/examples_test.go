// Package reporting tests ctxd report, ctxd shrink and the examples in
// docs/reporting.md, through the real programs.
package reporting

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

// example returns the page's block of code in the given language.
func example(t *testing.T, language string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(rig.Root(), "docs", "reporting.md"))
	rig.Must(t, err)
	_, rest, _ := strings.Cut(string(page), "```"+language+"\n")
	code, _, found := strings.Cut(rest, "```")
	if !found {
		t.Fatalf("the page has no %s example", language)
	}
	return code
}

func TestTheGoExample(t *testing.T) {
	r := rig.New(t)
	r.Start()
	code := example(t, "go")
	build := exec.Command("go", "build", "-o", r.Path("example"), r.Write("example.go", code))
	build.Dir, build.Env = rig.Root(), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	got := r.Run(r.Command(r.Path("example")))
	if got.Code != 0 || got.Stdout == "" || !strings.Contains(code, "// "+got.Stdout) {
		t.Errorf("not the output that its comment promises: %+v", got)
	}
}

func TestTheShellExampleRecoversFromA413(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		rig.Unavailable(t, "needs curl")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if size, _ := io.Copy(io.Discard, req.Body); size > 1<<20 {
			http.Error(w, "<h1>413 Request Entity Too Large</h1>", http.StatusRequestEntityTooLarge)
			return
		}
		fmt.Fprint(w, response(200_000, 500))
	}))
	defer server.Close()

	r := rig.New(t)
	r.Start()
	r.Setenv("URL", server.URL+"/v1/chat/completions")
	r.Write("request.json", request(photo(600_000), say("assistant", "A cat."), photo(600_000)))
	got := r.Run(r.Command("sh", "-c", example(t, "sh")))
	for _, want := range []string{"payload_too_large", "drop ", "ctx 200K/", "time to summarise"} {
		if got.Code != 0 || !strings.Contains(got.Stdout, want) {
			t.Errorf("no %q in %+v", want, got)
		}
	}
	status := r.Status(ipc.Selector{Session: "job-7"})
	if size := int64(len(r.Read("request.json"))); status.Anchor.Used != 200_500 || status.Anchor.Bytes != size || status.CompressNow.Reason != "tokens" {
		t.Errorf("after a request of %d bytes: %+v, %+v", size, status.Anchor, status.CompressNow)
	}
}
