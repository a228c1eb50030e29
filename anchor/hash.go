package anchor

import (
	"math"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"
)

// Hashes are stored, so a change here ends the anchors of resent histories once.

// signed ties the hash of some content to its role.
func signed(role Role, hash uint64) uint64 { return chain(xxhash.Sum64String(string(role)), hash) }

// hashData hashes a JSON value regardless of spacing, escapes and key order.
func hashData(v gjson.Result, depth int) uint64 {
	switch {
	case v.Type == gjson.String:
		return xxhash.Sum64String(v.Str)
	case v.Type == gjson.Number:
		return math.Float64bits(v.Num)
	case v.Type != gjson.JSON, depth > maxDepth:
		return xxhash.Sum64String(v.Raw)
	}
	hash := uint64(v.Raw[0])
	v.ForEach(func(key, item gjson.Result) bool {
		name := xxhash.Sum64String(key.Str) + uint64(key.Num) // an array's keys are its indices
		hash += chain(name, scramble(hashData(item, depth+1)+name))
		return true
	})
	return hash
}

// chain hashes next after hash, so that order matters. chain(0, h) is h.
func chain(hash, next uint64) uint64 { return scramble(hash) + next }

// scramble is a one-to-one mix of the bits of h that maps 0 to 0.
func scramble(h uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	h = (h ^ h>>32) * odd
	return (h ^ h>>29) * odd
}
