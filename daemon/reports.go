package daemon

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/resolver/rejection"
)

// maxRequestBytes is far above any request, and keeps sums from overflowing.
const maxRequestBytes = 1 << 40

var errTooManyMessages = ipc.Errorf(ipc.CodeInvalidParams, "a session holds at most %d messages", ipc.MaxMessages)

func checkRequestBytes(size int64) error {
	if size < 0 || size > maxRequestBytes {
		return ipc.Errorf(ipc.CodeInvalidParams, "request_bytes must be from 0 to %d", maxRequestBytes)
	}
	return nil
}

func asStatus(a *answer, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return a.result(statusResult), nil
}

func measure(r *reporting, messages ipc.Messages) ([]anchor.Message, func(context.Context) []anchor.Message) {
	raws := make([][]byte, len(messages))
	for i, message := range messages {
		raws[i] = message
	}
	return anchor.Meter{Model: r.route.Model}.MeasureAll(raws)
}

func (d *daemon) reportMessages(ctx context.Context, call *ipc.Call, params ipc.MessagesParams) ([]byte, error) {
	if params.Messages == nil && params.At == nil {
		return nil, ipc.Errorf(ipc.CodeInvalidParams, "messages is missing") // a misspelt name would lose them unnoticed
	}
	return asStatus(d.applyReport(ctx, params.Session, func(r *reporting) error {
		length := r.ledger.Len()
		at := *cmp.Or(params.At, &length)
		if at < 0 || at > length {
			err := ipc.Errorf(ipc.CodeInvalidParams, "at is %d, but the session has %d messages", at, length)
			err.Data = &ipc.ErrorData{Messages: &length}
			return err
		}
		if at+len(params.Messages) > ipc.MaxMessages {
			return errTooManyMessages
		}
		measured, refine := measure(r, params.Messages)
		if params.At == nil {
			r.ledger.Append(measured...)
		} else if err := r.ledger.Replace(at, measured...); err != nil {
			return err
		}
		if refine != nil && call.Keepable() {
			d.refineLater(params.Session, at, call.Size(), refine)
		}
		return nil
	}))
}

func (d *daemon) reportUsage(ctx context.Context, _ *ipc.Call, params ipc.UsageParams) ([]byte, error) {
	usage, usageErr := anchor.Usage{}, anchor.ErrNoUsage
	if len(params.Usage) > 0 {
		usage, usageErr = anchor.ParseUsage(params.Usage)
	}
	if usageErr != nil && !errors.Is(usageErr, anchor.ErrNoUsage) && !errors.Is(usageErr, anchor.ErrSummed) {
		return nil, ipc.Errorf(ipc.CodeInvalidParams, "usage: %v", usageErr)
	}
	if usageErr != nil {
		usage = anchor.Usage{}
	}
	if err := checkRequestBytes(params.RequestBytes); err != nil {
		return nil, err
	}
	reply, err := replyItems(params.Message)
	if err != nil {
		return nil, err
	}
	a, err := d.applyReport(ctx, params.Session, func(r *reporting) error {
		if r.ledger.Len()+len(reply) > ipc.MaxMessages {
			return errTooManyMessages
		}
		measured, _ := measure(r, reply)
		usage.MayCut = usage.MayCut || d.servedByOllama(r)
		r.ledger.Answered(params.RequestBytes)
		r.ledger.Observe(usage, measured...)
		if read := r.view.read(); read != nil && usage.Prompt > 0 {
			r.report.ReaderMessages, r.view.readerCounted = read.Tally.Messages, read.Tally.Prompt > 0
		}
		d.learnFromResponse(r.view, r.route, usage.Prompt, params.RequestBytes)
		return nil
	})
	if err == nil && usageErr != nil {
		a = a.with(tweak{note: ipc.Note{Code: "usage_ignored", Message: usageErr.Error() + "; any earlier anchor stands"}})
	}
	return asStatus(a, err)
}

// servedByOllama goes by the name given, the stock port, or what a probe met.
// Ollama's bare usage object looks like anyone's, yet may count a cut prompt.
func (d *daemon) servedByOllama(r *reporting) bool {
	probed := d.routes.get(r.route).Window.Probe
	return strings.EqualFold(r.report.Asked.Provider, "ollama") || strings.Contains(r.route.BaseURL+"/", ":11434/") ||
		probed != nil && strings.Contains(probed.Detail, "Ollama")
}

// replyItems reads a reply that is one message or, from Responses, a list.
func replyItems(raw ipc.Raw) (items ipc.Messages, err error) {
	switch {
	case len(raw) == 0:
		return nil, nil
	case raw[0] == '{':
		return ipc.Messages{raw}, nil
	}
	if items.UnmarshalJSON(raw) != nil {
		return nil, ipc.Errorf(ipc.CodeInvalidParams, "message must be an object or a list of objects")
	}
	return items, nil
}

func (d *daemon) reportError(ctx context.Context, _ *ipc.Call, params ipc.ErrorParams) (ipc.Diagnosis, error) {
	if err := checkRequestBytes(params.RequestBytes); err != nil {
		return ipc.Diagnosis{}, err
	}
	found := rejection.Read(params.Status, string(params.Body))
	a, err := d.applyReport(ctx, params.Session, func(r *reporting) error {
		if found.Kind == rejection.TooLarge || found.Compress {
			r.report.Refused = refusal{At: d.now()}
			if read := r.view.read(); read != nil {
				r.report.Refused.Prompt = read.Tally.Prompt
			}
		}
		switch {
		case found.Kind == rejection.TooLarge:
			r.ledger.TooLarge(params.RequestBytes)
		case found.Compress:
			r.ledger.Overflowed(found.InputTokens)
		}
		d.learnFromRejection(r.view, r.route, found, d.now(), params.RequestBytes)
		return nil
	})
	if err != nil {
		return ipc.Diagnosis{}, err
	}
	diagnosis := wireDiagnosis(found)
	diagnosis.Plan = a.status.CompressNow.Plan
	return diagnosis, nil
}
