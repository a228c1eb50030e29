package daemon

import (
	"time"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/resolver"
	"github.com/ctxd-project/ctxd/resolver/rejection"
)

// learnFromResponse notes that the provider accepted a request. Either size
// is 0 if unknown.
func (d *daemon) learnFromResponse(view *sessionView, route resolver.Route, prompt int, requestBytes int64) {
	if prompt > view.cited.Tokens {
		view.cited = resolver.Limit{}
	}
	d.routes.learn(route, func(k *knowledge) {
		if k.Bytes = k.Bytes.accepted(requestBytes); prompt > 0 {
			k.Window = k.Window.WithAccepted(prompt, d.now())
		}
	})
}

func (d *daemon) learnRatio(route resolver.Route, samples []anchor.Sample) {
	if len(samples) > 0 {
		d.routes.learn(route, func(k *knowledge) { k.Ratio = new(k.ratio(route.Model).Learn(samples...)) })
	}
}

// learnFromRejection adopts only a limit that the provider really cited, or
// the size of a request that it really refused.
func (d *daemon) learnFromRejection(view *sessionView, route resolver.Route, found rejection.Diagnosis, at time.Time, requestBytes int64) {
	at = notAfter(at, d.now())
	inputOnly := found.Scope == rejection.Input
	if found.LimitTokens > 0 {
		view.cited = resolver.Limit{Tokens: found.LimitTokens, InputOnly: inputOnly}
	}
	d.routes.learn(route, func(k *knowledge) {
		switch {
		case !at.After(k.Rejected) || !at.After(k.Forgotten):
			return
		case found.LimitTokens > 0:
			k.Window = k.Window.WithRejection(found.LimitTokens, inputOnly, at)
		case found.Kind == rejection.Overflow:
			k.Window = k.Window.WithOverflow()
		case found.Kind == rejection.TooLarge && found.Scope != rejection.Part:
			k.Bytes = k.Bytes.rejected(requestBytes, found.LimitBytes)
		default:
			return
		}
		k.Rejected = at
	})
}
