package statedb_test

import (
	"testing"
)

// BenchmarkAttach times a new reader's first answer.
func BenchmarkAttach(b *testing.B) {
	const live = "\ns = Session(); s.fill(100); s.turn(9000)"
	for _, size := range []struct{ name, script string }{
		{"small", live},
		{"1GB", `for i in range(10_000): d = Session(f"dead{i}", age=HOUR); d.fill(10, 10_000)` + live},
		{"100k-rows", "s = Session(); s.fill(100_000, 1000); s.turn(9000)"},
	} {
		b.Run(size.name, func(b *testing.B) {
			home, _ := setUp(b, "connect()\n"+size.script)
			for b.Loop() {
				o := observe(b, home)
				if o.look(true); o.sessions["s"].Tally.Prompt != 9000 {
					b.Fatalf("the first answer is %+v", o.sessions)
				}
			}
		})
	}
}

// BenchmarkFollow times looks at a session of 100,000 rows that has been read.
func BenchmarkFollow(b *testing.B) {
	home, hermes := setUp(b, "connect(); s = Session(); s.fill(100_000, 1000); s.turn(9000)")
	b.Run("verify", func(b *testing.B) {
		for b.Loop() {
			observe(b, home).settle()
		}
	})
	o := observe(b, home)
	o.settle()
	b.Run("unchanged", func(b *testing.B) {
		for b.Loop() {
			o.look(true)
		}
	})
	b.Run("new-row", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			hermes.Do(toolRow)
			b.StartTimer()
			if len(o.look(false).Sessions) != 1 {
				b.Fatal("the row was missed")
			}
		}
	})
}
