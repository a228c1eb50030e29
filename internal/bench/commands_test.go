package bench

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

// BenchmarkCommand times the programs as `go install` builds them.
func BenchmarkCommand(b *testing.B) {
	r, _, _ := withSession(b)
	r.Report("session.open", ipc.OpenParams{Selector: ipc.Selector{Session: "s", Cwd: r.Home}})
	for i := range 100 {
		r.Report("session.usage", rig.Usage(fmt.Sprint("other-", i), 1000, 10))
	}
	empty := program(r, "", "", install(b, "./internal/bench/empty"))
	ctxline, ctxd := install(b, "./cmd/ctxline"), install(b, "./cmd/ctxd")
	const response = `{"choices":[{"message":{"role":"assistant","content":"Done."}}],"usage":{"prompt_tokens":42000,"completion_tokens":500}}`
	image := `{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,` + strings.Repeat("AAAA", 250_000) + `"}}]}`
	for _, c := range []struct {
		name string
		job  job
	}{
		{"ctxline", program(r, "", "ctx 42K/200K", ctxline)},
		{"status", program(r, "", "ctx 42K/200K", ctxd, "status")},
		{"explain", program(r, "", "pinned", ctxd, "explain")},
		{"sessions_of_100", program(r, "", "other-99", ctxd, "sessions")},
		{"doctor", program(r, "", "socket", ctxd, "doctor")},
		{"report", program(r, response, "", ctxd, "report", "--session", "s")},
		{"diagnose", program(r, "prompt is too long: 233153 tokens > 200000 maximum", "200,000", ctxd, "diagnose")},
		{"shrink_10MB", program(r, `{"messages":[`+strings.Repeat(image+",", 9)+image+`]}`, "messages", ctxd, "shrink", "--max-bytes", "2000000")},
	} {
		b.Run(c.name, func(b *testing.B) {
			times := race(200, 1, c.job, empty)
			reportTime(b, "median", times[0].median())
			reportRatio(b, "median/empty", times[0].median(), times[1].median())
		})
	}
}

// BenchmarkIdle watches a daemon with nothing to do for a minute.
func BenchmarkIdle(b *testing.B) {
	_, d, _ := withSession(b)
	cpu := func() (total time.Duration) {
		threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", d.PID))
		rig.Must(b, err)
		for _, thread := range threads {
			stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/schedstat", d.PID, thread.Name()))
			rig.Must(b, err)
			ns, err := strconv.Atoi(strings.Fields(string(stat))[0])
			rig.Must(b, err)
			total += time.Duration(ns)
		}
		return total
	}
	<-time.After(time.Second) // start-up is not idleness
	before := cpu()
	<-time.After(time.Minute)
	reportTime(b, "cpu-a-minute", cpu()-before)
	b.ReportMetric(megabytes(d.Stat("VmRSS")), "resident-MB")
	b.ReportMetric(megabytes(d.Stat("RssAnon")), "private-MB")
}
