package daemon

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"runtime"
	"slices"

	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/resolver/rejection"
)

// A method answers one kind of call with JSON.
type method func(ctx context.Context, call *ipc.Call) ([]byte, error)

// handler is the daemon as its socket sees it.
type handler struct {
	*daemon
	methods map[string]method
}

func newHandler(d *daemon) *handler {
	h := &handler{daemon: d}
	h.methods = map[string]method{
		"hello":        encoded(h.hello),
		"window":       d.queryFor(windowResult),
		"explain":      d.queryFor(explainResult),
		"anchor":       d.queryFor(anchorResult),
		"compress_now": d.queryFor(verdictResult),
		"status":       decoded(d.status),
		"sessions":     decoded(d.listSessions),
		"subscribe":    decoded(d.subscribers.add),

		"session.open":     decoded(d.openSession),
		"session.messages": decoded(d.reportMessages),
		"session.usage":    decoded(d.reportUsage),
		"session.error":    encoded(d.reportError),
		"session.close":    decoded(d.closeSession),

		"diagnose":       encoded(diagnose),
		"probe":          encoded(d.scout.probeNow),
		"forget":         encoded(d.forget),
		"doctor":         encoded(d.doctor),
		"catalog.update": encoded(d.catalog.updateNow),
		"shutdown":       encoded(d.shutdown),
	}
	return h
}

// decoded makes a method of a function that takes typed params.
func decoded[P any](f func(context.Context, *ipc.Call, P) ([]byte, error)) method {
	return func(ctx context.Context, call *ipc.Call) ([]byte, error) {
		var params P
		if err := call.Decode(&params); err != nil {
			return nil, err
		}
		return f(ctx, call, params)
	}
}

// encoded is decoded for a function that also returns a typed result.
func encoded[P, R any](f func(context.Context, *ipc.Call, P) (R, error)) method {
	return decoded(func(ctx context.Context, call *ipc.Call, params P) ([]byte, error) {
		result, err := f(ctx, call, params)
		if err != nil {
			return nil, err
		}
		return json.Marshal(result)
	})
}

// Call implements [ipc.Handler].
func (h *handler) Call(ctx context.Context, call *ipc.Call) ([]byte, error) {
	m := h.methods[call.Method]
	if m == nil {
		return nil, ipc.Errorf(ipc.CodeNoMethod, "no method %.40q; hello lists them", call.Method)
	}
	return m(ctx, call)
}

// Line implements [ipc.Handler].
func (h *handler) Line(ctx context.Context, req ipc.LineRequest) (level, line string, err error) {
	var a *answer
	if req.Agent == "" {
		a, err = h.query(ctx, req.Query)
	} else {
		a, err = h.hinted(ctx, req)
	}
	if err != nil {
		return "", "", err
	}
	return a.status.Level, a.status.Line, nil
}

func (h *handler) hello(context.Context, *ipc.Call, struct{}) (ipc.Hello, error) {
	return ipc.Hello{
		Version: h.Version, Capabilities: slices.Sorted(maps.Keys(h.methods)),
		PID: os.Getpid(), Supervised: h.supervised, Goroutines: runtime.NumGoroutine(),
	}, nil
}

func (d *daemon) queryFor(kind resultKind) method {
	return decoded(func(ctx context.Context, _ *ipc.Call, q ipc.Query) ([]byte, error) {
		a, err := d.query(ctx, q)
		if err != nil {
			return nil, err
		}
		return a.result(kind), nil
	})
}

func (d *daemon) status(ctx context.Context, _ *ipc.Call, q ipc.Query) ([]byte, error) {
	a, err := d.query(ctx, q)
	if err != nil {
		return nil, err
	}
	return d.statusOf(a, q), nil
}

func (d *daemon) listSessions(ctx context.Context, call *ipc.Call, q ipc.Query) ([]byte, error) {
	if err := checkQuery(q); err != nil {
		return nil, err
	}
	q.All = true
	d.prepare(patienceOf(ctx, q), q)
	return d.appendSessions(call.Scratch(), q.Format), nil
}

func diagnose(_ context.Context, _ *ipc.Call, p ipc.ErrorParams) (ipc.Diagnosis, error) {
	return wireDiagnosis(rejection.Read(p.Status, string(p.Body))), nil
}

func (d *daemon) forget(ctx context.Context, _ *ipc.Call, q ipc.Query) (ipc.Forgotten, error) {
	a, err := d.query(ctx, q)
	if err != nil {
		return ipc.Forgotten{}, err
	}
	route := a.resolution.Route
	var forgot bool
	if err := d.keeper.admit(func() error { forgot = d.routes.forget(route); return nil }); err != nil {
		return ipc.Forgotten{}, err
	}
	d.scout.reconsider(route)
	if a, err = d.pick(atOnce(), q); err != nil {
		return ipc.Forgotten{}, err
	}
	return ipc.Forgotten{Forgot: forgot, Window: a.status.Window}, nil
}

// shutdown answers only when a new daemon could start.
func (d *daemon) shutdown(context.Context, *ipc.Call, struct{}) (struct{}, error) {
	d.stop(context.Canceled)
	<-d.released
	return struct{}{}, nil
}
