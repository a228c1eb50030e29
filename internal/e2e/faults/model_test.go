package faults

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"testing"
	"time"

	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
)

var (
	modelSessions = []string{"a", "b", "c"}
	modelModels   = []string{"acme.unknown-v1:0", "us.anthropic.claude-opus-5", "amazon.nova-pro-v1:0"}
	modelProfiles = []string{"default", "work"}
)

func oneOf[T any](random *rand.Rand, options ...T) T { return options[random.IntN(len(options))] }

// randomEdit returns a file and its new content.
func randomEdit(random *rand.Rand) (name, content string) {
	if random.IntN(5) == 0 {
		return ".hermes/active_profile", oneOf(random, modelProfiles...)
	}
	return oneOf(random, configFile, ".hermes/profiles/work/config.yaml"), fmt.Sprintf("model:\n  provider: bedrock\n  default: %s\n%s%s",
		oneOf(random, modelModels...),
		oneOf(random, "", "  context_length: 150000\n", "  context_length: 256K\n"),
		oneOf(random, "", "compression: {threshold: 0.9}\n", "model_overrides: {bedrock: {\"acme.unknown-v1:0\": {context_window: 90000}}}\n"))
}

// randomReport returns a request line. Some are refused, which is part of the test.
func randomReport(random *rand.Rand) string {
	id := oneOf(random, modelSessions...)
	messages := rig.Appending(id, rig.Message(oneOf(random, "user", "assistant", "tool"), rig.Words(300*random.IntN(4))))
	switch random.IntN(10) {
	case 0, 1:
		return rig.Request("session.open", ipc.OpenParams{
			Selector:    ipc.Selector{Session: id, Cwd: oneOf(random, "/src", "/src/app"), Profile: oneOf(random, modelProfiles...), Model: oneOf(random, modelModels...)},
			AgentWindow: oneOf(random, 0, 128_000, 2_000_000),
		})
	case 2, 3, 4:
		usage := rig.Usage(id, 10_000*random.IntN(15), random.IntN(500))
		usage.RequestBytes = int64(random.IntN(3) * 400_000)
		return rig.Request("session.usage", usage)
	case 5:
		return rig.Request("session.error", oneOf(random,
			ipc.ErrorParams{Session: id, Status: 400, Body: "prompt is too long: 120000 tokens > 100000 maximum"},
			ipc.ErrorParams{Session: id, Status: 400, Body: "Input is too long for requested model."},
			ipc.ErrorParams{Session: id, Status: 413, RequestBytes: 600_000}))
	case 6:
		return rig.Request(oneOf(random, "session.close", "forget"), ipc.Selector{Session: id})
	case 7:
		messages.At = new(random.IntN(4))
	}
	return rig.Request("session.messages", messages)
}

// incidental is what differs between two rigs: their homes and their times.
var incidental = regexp.MustCompile(`/[\w/.-]*/ctxd\d+/home|\d{4}-\d\d-\d\d[T ][\d:.]+Z?`)

// everyAnswer asks all there is to ask.
func everyAnswer(r *rig.Rig) (answers []string) {
	selectors := []ipc.Selector{{}, {Profile: "work"}, {Cwd: "/src/app"}}
	for i := range modelSessions {
		selectors = append(selectors, ipc.Selector{Session: modelSessions[i]}, ipc.Selector{Model: modelModels[i]})
	}
	wire := rig.Connect(r.T, r.Socket)
	defer wire.Close()
	for _, sel := range selectors {
		for _, method := range []string{"status", "explain"} {
			answers = append(answers, incidental.ReplaceAllString(wire.Ask(rig.Request(method, ipc.Query{Selector: sel, FreshMS: 10_000})), "_"))
		}
	}
	return answers
}

// TestHistoryLeavesNoTrace gives two daemons the same edits and reports. One is
// restarted at random and queried all along, so that every cache is in play. It
// must end up like the other, and like a fresh daemon on its own files.
func TestHistoryLeavesNoTrace(t *testing.T) {
	t.Parallel()
	for seed := range uint64(length(3, 100)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := seeded(seed)
			busy, calm := newRig(t), newRig(t)
			both := func(step func(*rig.Rig)) { step(busy); step(calm) }
			both(func(r *rig.Rig) { r.Write(".hermes/profiles/work/config.yaml", config) })
			d := busy.Start()
			calm.Start()
			for range 50 {
				switch random.IntN(10) {
				case 0:
					oneOf(random, d.Kill, func() { d.Stop() })()
					d = busy.Start()
				case 1, 2:
					name, content := randomEdit(random)
					both(func(r *rig.Rig) { r.Write(name, content); r.Status(ipc.Selector{Cwd: "/"}) })
				case 3:
					everyAnswer(busy)
				default:
					request := randomReport(random)
					both(func(r *rig.Rig) { rig.Connect(t, r.Socket).Ask(request) })
				}
			}
			want := everyAnswer(calm)
			for _, who := range []string{"the busy daemon", "a fresh daemon"} {
				for i, got := range everyAnswer(busy) {
					if got != want[i] {
						t.Fatalf("%s says\n%s\nwant\n%s", who, got, want[i])
					}
				}
				d.Kill()
				d = busy.Start()
			}
		})
	}
}

// TestSoak holds a steady mixed load, and compares the daemon at rest after a
// fifth of it with the daemon at rest at the end.
func TestSoak(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Write(".hermes/profiles/work/config.yaml", config)
	d, random := r.Start(), seeded(1)
	work := func(span time.Duration) {
		for end := time.Now().Add(span); time.Now().Before(end); {
			subscriber := rig.Connect(t, r.Socket)
			subscriber.Ask(rig.Request("subscribe", ipc.Query{All: true}))
			for range 20 {
				wire := rig.Connect(t, r.Socket)
				wire.Ask(randomReport(random))
				wire.Ask(fmt.Sprint("line\tmodel=m", random.Int()))
				wire.Close()
			}
			r.Write(randomEdit(random))
			subscriber.Close()
		}
	}
	type gauges struct{ residentKiB, goroutines, descriptors int }
	read := func() gauges {
		var hello ipc.Hello
		r.Call("hello", nil, &hello)
		return gauges{d.Stat("VmRSS"), hello.Goroutines, descriptors(t, d.PID)}
	}
	span := length(4*time.Second, 10*time.Minute)
	work(span / 5)
	early := read()
	work(span * 4 / 5)
	rig.Eventually(t, func() error {
		late := read()
		if late.residentKiB > early.residentKiB+15<<10 || late.goroutines > early.goroutines+2 || late.descriptors > early.descriptors+2 {
			return fmt.Errorf("%+v grew to %+v", early, late)
		}
		t.Logf("%+v, then %+v", early, late)
		return nil
	})
}
