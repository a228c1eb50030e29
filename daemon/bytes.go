package daemon

import "github.com/ctxd-project/ctxd/resolver"

// byteEvidence is what responses have shown of a route's limit on the size of
// a request. A zero field is unknown.
type byteEvidence struct {
	Cited    int64 `json:"cited,omitempty"`    // a limit that a rejection stated
	Rejected int64 `json:"rejected,omitempty"` // the smallest request refused with no limit stated
	Accepted int64 `json:"accepted,omitempty"` // the largest request that went through
}

// accepted retracts whatever a request of this size disproves.
func (e byteEvidence) accepted(size int64) byteEvidence {
	if size > e.Cited {
		e.Cited = 0
	}
	if size >= e.Rejected {
		e.Rejected = 0
	}
	e.Accepted = max(e.Accepted, size)
	return e
}

func (e byteEvidence) rejected(size, cited int64) byteEvidence {
	switch {
	case cited > 0:
		e.Cited, e.Rejected = cited, 0
	case size > 0 && (e.Rejected == 0 || size < e.Rejected):
		e.Rejected = size
	}
	if e.Cited > 0 && e.Accepted > e.Cited || e.Rejected > 0 && e.Accepted >= e.Rejected {
		e.Accepted = 0 // the limit has come down since
	}
	return e
}

// limit returns the size at which a request on route is expected to fail, and
// whether that is the limit itself rather than a bound on it.
func (e byteEvidence) limit(route resolver.Route) (size int64, exact bool) {
	size = e.Cited
	if documented, _ := resolver.ByteLimit(route); size == 0 && documented >= e.Accepted {
		size = documented
	}
	if e.Rejected > 0 && (size == 0 || e.Rejected < size) {
		return e.Rejected, false
	}
	return size, size > 0
}

// target returns the size to bring a request of this size below. When the
// limit is only bounded, it aims for a size that has passed, or else halves.
func (e byteEvidence) target(route resolver.Route, size int64) int64 {
	limit, exact := e.limit(route)
	if exact && size >= limit {
		return limit
	}
	if limit > 0 {
		size = min(size, limit)
	}
	if e.Accepted < size {
		return max(e.Accepted, size/2)
	}
	return size / 2
}
