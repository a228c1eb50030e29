// Package config_test drives the real binaries through edits to config files.
package config_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

const (
	hermesConfig = ".hermes/config.yaml"
	ownConfig    = ".config/ctxd/config.yaml"
	unknownModel = "model:\n  provider: bedrock\n  default: acme.unheard-of-v1:0\n"
	fallback     = "ctx 128K fallback"
)

func pinnedAt(thousands int) string {
	return fmt.Sprintf("%s  context_length: %d000\n", unknownModel, thousands)
}

// A subscriber hears of changes without ever prompting the daemon to look.
type subscriber struct {
	r      *rig.Rig
	client *ipc.Client
	status ipc.Status
	seen   []string
}

func subscribe(r *rig.Rig) *subscriber {
	s := &subscriber{r: r, client: r.Dial()}
	rig.Must(r.T, s.client.Call(r.Context(), "subscribe", ipc.Query{FreshMS: 10_000}, &s.status))
	return s
}

func (s *subscriber) await(line string) {
	s.r.T.Helper()
	for ctx := s.r.Context(); s.status.Line != line; s.seen = append(s.seen, s.status.Line) {
		s.status = ipc.Status{}
		if err := s.client.Next(ctx, &s.status); err != nil {
			s.r.T.Fatalf("awaiting %q after %q: %v", line, s.seen, err)
		}
	}
}

func TestAPinBelongsToOneProfileAndOneModel(t *testing.T) {
	r := rig.New(t)
	r.Write(hermesConfig, unknownModel)
	r.Write(".hermes/profiles/second/config.yaml", unknownModel)
	r.Start()
	r.AwaitLine(fallback)
	r.Write(hermesConfig, pinnedAt(300))
	r.AwaitLine("ctx 300K pinned")
	if got := r.Status(ipc.Selector{Profile: "second"}).Line; got != fallback {
		t.Errorf("the second profile says %q", got)
	}
	for _, step := range [][2]string{{"", "pinned"}, {"acme.other-v1:0", "fallback"}, {"acme.unheard-of-v1:0", "pinned"}} {
		open := ipc.OpenParams{Selector: ipc.Selector{Session: "s", Model: step[0]}}
		if got := r.Report("session.open", open).Window; got.Source != step[1] {
			t.Errorf("on %q: %+v", step[0], got)
		}
	}
}

func TestEveryKindOfSaveIsSeen(t *testing.T) {
	byRename := func(r *rig.Rig, name, content string) {
		rig.Must(r.T, os.Rename(r.Write(name+".new", content), r.Path(name)))
	}
	byVim := func(backupCopy string) func(*rig.Rig, string, string) {
		return func(r *rig.Rig, name, content string) {
			vim := r.Command(rig.Tool(r.T, "vim"), "-Nu", "NONE", "-i", "NONE", "-es", r.Path(name),
				"-c", "set backupskip= backupcopy="+backupCopy, "-c", "call setline(1, readfile('"+r.Write("buffer", content)+"')) | wq")
			if result := r.Run(vim); result.Code != 0 {
				r.T.Fatalf("vim: %+v", result)
			}
		}
	}
	for name, save := range map[string]func(r *rig.Rig, name, content string){
		"in place":          func(r *rig.Rig, name, content string) { r.Write(name, content) },
		"by rename":         byRename,
		"by Vim, renaming":  byVim("no"),
		"by Vim, rewriting": byVim("yes"),
	} {
		for _, file := range []string{hermesConfig, "dotfiles/hermes.yaml"} {
			t.Run(name+" of "+file, func(t *testing.T) {
				r := rig.New(t)
				if r.Write(file, pinnedAt(200)); file != hermesConfig {
					rig.Must(t, os.Symlink("../"+file, r.Mkdir(".hermes")+"/config.yaml"))
				}
				r.Start()
				s := subscribe(r)
				for thousands := 301; thousands <= 303; thousands++ {
					save(r, file, pinnedAt(thousands))
					s.await(fmt.Sprintf("ctx %dK pinned", thousands))
				}
				if slices.ContainsFunc(s.seen, func(line string) bool { return !strings.Contains(line, "pinned") }) {
					t.Errorf("the pin flickered: %q", s.seen)
				}
			})
		}
	}
}

func TestFilesThatAppearLater(t *testing.T) {
	r := rig.New(t)
	r.Start()
	s := subscribe(r)
	r.Write(ownConfig, "model: {default: m, context_length: 100K}\n")
	s.await("ctx 100K pinned")
	r.Write(hermesConfig, unknownModel)
	s.await(fallback)
	r.Write(".hermes/profiles/work/config.yaml", unknownModel+"  context_length: ${WINDOW}\n")
	r.Write(".hermes/active_profile", "work\n")
	s.await(fallback + " !")
	r.Write(".hermes/profiles/work/.env", "WINDOW=300000\n")
	s.await("ctx 300K pinned")
	r.Write(r.Getenv("HERMES_MANAGED_DIR")+"/config.yaml", "model: {context_length: 400000}\n")
	s.await("ctx 400K pinned")
	rig.Must(t, os.RemoveAll(r.Getenv("HERMES_MANAGED_DIR")))
	s.await("ctx 300K pinned")
	rig.Must(t, os.Remove(r.Path(".hermes/active_profile")))
	s.await(fallback)
	r.Write(hermesConfig, "model: {provider: acme, default: one}\n")
	r.Write(".hermes/models_dev_cache.json", `{"acme":{"models":{"one":{"limit":{"context":500000}}}}}`)
	s.await("ctx 500K")
}

func TestABrokenFileKeepsItsValuesAndAnEmptiedOneLosesThem(t *testing.T) {
	r := rig.New(t)
	r.Write(hermesConfig, pinnedAt(300))
	r.Start()
	s := subscribe(r)
	r.Write(hermesConfig, unknownModel+"\tcontext_length: 400000\n")
	s.await("ctx 300K pinned !")
	rig.Contains(t, r.OK("status"), ".hermes/config.yaml:4: a tab", "last good values")
	r.Write(hermesConfig, pinnedAt(400))
	s.await("ctx 400K pinned")
	r.Write(hermesConfig, "")
	s.await("ctx 400K pinned !")
	r.AwaitStatus(ipc.Selector{}, func(s ipc.Status) bool { return s.Window.Route.Model == "" && s.Window.Source == "fallback" })
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	r := rig.New(t)
	r.Start()
	utf16 := func(text string) string {
		encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		rig.Must(t, err)
		return encoded
	}
	for i, spell := range []func(string) string{
		func(text string) string { return "\uFEFF" + text },
		strings.NewReplacer("\n", "  \r\n").Replace,
		utf16,
		strings.TrimSpace,
		strings.NewReplacer("bedrock", "' Bedrock '", "model:", `"model":`, ": ", ":\t").Replace,
		strings.NewReplacer("model:\n", "base: &base\n", "000\n", "000\nmodel: {<<: *base}\n").Replace,
	} {
		content := spell(pinnedAt(301 + i))
		r.Write(hermesConfig, content)
		if got := r.Status(ipc.Selector{}); got.Line != fmt.Sprintf("ctx %dK pinned", 301+i) || got.Window.Route.Provider != "bedrock" {
			t.Errorf("%q: %+v", content, got)
		}
	}
}

func TestHermesIsPredictedToRunABedrockModelTooSmall(t *testing.T) {
	r := rig.New(t)
	r.Write(hermesConfig, "model: {provider: bedrock, default: us.meta.llama4-maverick-17b-instruct-v1:0}\n")
	r.Start()
	note := rig.FindNote(r.Status(ipc.Selector{}).Notes, "agent_window_low")
	if note == nil {
		t.Fatal("no warning")
	}
	rig.Contains(t, note.Message, "predicted", "128,000")
	if result := r.Run(r.Command("sh", "-c", note.Fix)); result.Code != 0 {
		t.Fatalf("%s: %+v", note.Fix, result)
	}
	if got := r.Status(ipc.Selector{}); got.Window.Source != "pinned" || len(got.Notes) > 0 {
		t.Errorf("after %s: %+v", note.Fix, got)
	}
}

// BenchmarkReload times a save until a subscriber hears of it.
func BenchmarkReload(b *testing.B) {
	r := rig.New(b)
	r.Write(hermesConfig, unknownModel)
	r.Start()
	s, worst := subscribe(r), time.Duration(0)
	for i := 0; b.Loop(); i++ {
		start := time.Now()
		r.Write(hermesConfig, pinnedAt(300+i%2))
		s.await(fmt.Sprintf("ctx %dK pinned", 300+i%2))
		worst = max(worst, time.Since(start))
	}
	b.ReportMetric(float64(worst.Microseconds())/1000, "worst-ms")
}
