package anchor

import (
	"encoding/json"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// naive is the ledger's specification: it keeps a copy of the history that the
// usage was for, and works everything out afresh.
type naive struct {
	history []Message
	usage   Usage
	covered []Message
	waiting bool // for the usage's reply
}

func (n *naive) set(history []Message) {
	n.history = history
	if len(history) < len(n.covered) || !slices.Equal(history[:len(n.covered)], n.covered) {
		n.usage, n.covered, n.waiting = Usage{}, nil, false
	}
	if next := len(n.covered); n.waiting && next < len(history) && history[next].Role == Assistant {
		n.covered, n.waiting = slices.Clone(history[:next+1]), false
	}
}

func (n *naive) check(t *rapid.T, l *Ledger) {
	want, bytes := n.usage.Prompt+n.usage.Completion, int64(0)
	if n.usage.Prompt == 0 {
		want = system.Text
	}
	var drops []Drop
	for i, m := range n.history {
		if bytes += m.Bytes + 1; i >= len(n.covered) {
			want += m.Text + m.Fixed
		}
		if m.Images > 0 {
			drops = append(drops, Drop{i, m.Images, m.ImageBytes})
		}
	}
	got := l.Tally()
	if got.Used(Ratio{}) != want || (got.State == Anchored) != (n.usage.Prompt > 0) || got.Bytes != bytes+system.Bytes ||
		got.Messages != len(n.history) || got.AppendedMessages != len(n.history)-len(n.covered) || !slices.Equal(l.Plan(0).Drop, drops) {
		t.Fatalf("got %+v, using %d; want %d from %+v", got, got.Used(Ratio{}), want, n)
	}
}

var system = sized(System, 700)

// anyMessage draws from few messages, so that rewrites often repeat themselves.
var anyMessage = rapid.Custom(func(t *rapid.T) Message {
	m := sized(rapid.SampledFrom([]Role{User, Assistant, Tool}).Draw(t, "role"), rapid.SampledFrom([]int{10, 200, 3000}).Draw(t, "tokens"))
	if m.Text == 200 {
		m.Fixed, m.Images, m.ImageBytes = 900, 1, 500
	}
	return m
})

// disk stores a ledger as the daemon does: through JSON, and by its changes.
type disk struct {
	head Head
	rows []Message
}

func (d *disk) save(t *rapid.T, l *Ledger) {
	head, from, tail := l.Changes()
	d.head, d.rows = throughJSON(t, head), append(d.rows[:from], throughJSON(t, tail)...)
}

func throughJSON[T any](t *rapid.T, value T) (read T) {
	raw, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(raw, &read)
	}
	if err != nil {
		t.Fatal(err)
	}
	return read
}

func TestLedgerAgreesWithANaiveModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, n, d := new(Ledger), new(naive), new(disk)
		l.SetPreamble(&system, nil)
		some := rapid.SliceOfN(anyMessage, 0, 3)
		rewrite := func(at int, msgs []Message) {
			if err := l.Replace(at, msgs...); err != nil {
				t.Fatal(err)
			}
			n.set(slices.Concat(n.history[:at], msgs))
		}
		prompt := 0
		t.Repeat(map[string]func(*rapid.T){
			"append": func(t *rapid.T) {
				msgs := some.Draw(t, "messages")
				l.Append(msgs...)
				n.set(slices.Concat(n.history, msgs))
			},
			"respond": func(t *rapid.T) {
				l.Append(sized(User, 10))
				n.history = append(n.history, sized(User, 10))
				prompt += rapid.IntRange(1, 5000).Draw(t, "growth")
				n.usage = Usage{Prompt: prompt, Completion: 40}
				reply := rapid.SliceOfN(rapid.Just(sized(Assistant, 10)), 0, 1).Draw(t, "reply")
				for range rapid.IntRange(1, 2).Draw(t, "times") {
					l.Observe(n.usage, reply...)
				}
				n.history = append(n.history, reply...)
				n.covered, n.waiting = slices.Clone(n.history), len(reply) == 0
			},
			"rewind":  func(t *rapid.T) { rewrite(rapid.IntRange(0, l.Len()).Draw(t, "at"), some.Draw(t, "messages")) },
			"compact": func(t *rapid.T) { rewrite(0, some.Draw(t, "summary")) },
			"resend":  func(t *rapid.T) { rewrite(0, slices.Concat(n.history, some.Draw(t, "more"))) },
			"save":    func(t *rapid.T) { d.save(t, l) },
			"restart": func(t *rapid.T) {
				d.save(t, l)
				l = Restore(d.head, d.rows)
			},
			"": func(t *rapid.T) { n.check(t, l) },
		})
	})
}

// Any calls in any order, sensible or not, leave a ledger that restarts unchanged.
func TestARestartIsNeverNoticed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		steady, restarted, d := new(Ledger), new(Ledger), new(disk)
		for range 40 {
			m, size := anyMessage.Draw(t, "message"), rapid.SampledFrom([]int{0, 900, 4096, 9000}).Draw(t, "size")
			exact := m
			m.Part, m.Rough = rapid.Bool().Draw(t, "part"), rapid.Bool().Draw(t, "rough")
			at := rapid.IntRange(0, steady.Len()).Draw(t, "at")
			step := rapid.SampledFrom([]func(*Ledger){
				func(l *Ledger) { l.Append(m) },
				func(l *Ledger) { l.Observe(Usage{Prompt: size, Completion: at}) },
				func(l *Ledger) { l.Observe(Usage{Prompt: size}, m) },
				func(l *Ledger) { _ = l.Replace(at, m) },
				func(l *Ledger) { l.Refine(at, []Message{exact}) },
				func(l *Ledger) { l.SetPreamble(&m, nil) },
				func(l *Ledger) { l.Answered(int64(size)) },
				func(l *Ledger) { l.TooLarge(int64(size)) },
				func(l *Ledger) { l.Overflowed(size) },
				(*Ledger).Unverify, (*Ledger).Rerouted,
			}).Draw(t, "step")
			step(steady)
			step(restarted)
			samples := restarted.TakeSamples()
			d.save(t, restarted)
			restarted = Restore(d.head, d.rows)
			if got, want := throughJSON(t, restarted.Tally()), steady.Tally(); got != want || !slices.Equal(samples, steady.TakeSamples()) {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
	})
}
