package daemon

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// memoryLimit makes the collector work harder still under a flood of large
	// lines. Ordinary use is a tenth of it.
	memoryLimit = 256 << 20
	// headroom is the garbage allowed between collections: enough that they stay
	// out of a query's 99th percentile, and far less than Go's default, which
	// would set aside as much again as the tokenizer's tables.
	headroom = 3 << 20
	// leastGrowth, in percent, keeps collections of a large heap affordable.
	leastGrowth = 20
	// trimDelay lets a burst of large inputs end before memory is handed back.
	trimDelay = 250 * time.Millisecond
)

// tuneCollector leaves alone whatever the user has set.
func tuneCollector(getenv func(string) string) {
	if getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryLimit)
	}
	if getenv("GOGC") == "" {
		paceCollector()
	}
}

// paceCollector sets the heap's growth by what is live, and has itself called
// again after the next collection.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(100*headroom/max(live[0].Value.Uint64(), headroom), leastGrowth)))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

// trimSoon returns free memory to the system, which an idle Go program would
// otherwise hold for minutes.
func (d *daemon) trimSoon() { d.trimming.Reset(trimDelay) }
