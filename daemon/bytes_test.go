package daemon

import (
	"testing"

	"github.com/ctxd-project/ctxd/resolver"
)

func TestByteEvidence(t *testing.T) {
	route := resolver.Route{Provider: "custom", Model: "m"}
	check := func(e byteEvidence, wantLimit, wantTarget int64) {
		t.Helper()
		if limit, _ := e.limit(route); limit != wantLimit || e.target(route, 2000) != wantTarget {
			t.Fatalf("%+v: limit %d, target %d; want %d, %d", e, limit, e.target(route, 2000), wantLimit, wantTarget)
		}
	}
	e := byteEvidence{}.accepted(100).rejected(2000, 0)
	check(e, 2000, 1000) // only a bound, so halve
	e = e.accepted(1200).rejected(1600, 0)
	check(e, 1600, 1200) // a size that has passed is nearer
	e = e.rejected(2000, 1500)
	check(e, 1500, 1500)
	check(e.accepted(1501), 0, 1501) // the limit has risen
	check(e.rejected(800, 0), 800, 400)
}
