// Package bench times ctxd through each interface that users call, as ratios to
// a baseline or a peer that is timed in the same run. `make bench` runs it.
package bench
