package daemon

import (
	"slices"
	"time"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/resolver"
	"github.com/ctxd-project/ctxd/resolver/rejection"
)

// The wire types are a public contract and the pure packages' types are not,
// so the one is copied into the other here.

func wireLimit(w resolver.Window) ipc.Limit {
	return ipc.Limit{Tokens: w.Tokens, Source: string(w.Source), Detail: w.Detail, InputTokens: w.InputTokens}
}

func wireRoute(r resolver.Route) ipc.Route {
	return ipc.Route{Home: r.Home, Provider: r.Provider, Model: r.Model, BaseURL: r.BaseURL}
}

// wireNotes drops repeats, and makes each message safe for any widget to show.
func wireNotes(notes []resolver.Note) []ipc.Note {
	wired := make([]ipc.Note, 0, len(notes))
	for _, n := range notes {
		if note := (ipc.Note{Code: n.Code, Message: ipc.Printable(n.Message), Fix: ipc.Printable(n.Fix)}); !slices.Contains(wired, note) {
			wired = append(wired, note)
		}
	}
	return wired
}

// wireTime drops a time from a file that JSON could not express.
func wireTime(t time.Time) time.Time {
	if t = t.UTC(); t.Year() < 1 || t.Year() > 9999 {
		return time.Time{}
	}
	return t
}

func wireRungs(rungs []resolver.Rung) []ipc.Rung {
	wired := make([]ipc.Rung, len(rungs))
	for i, r := range rungs {
		wired[i] = ipc.Rung{
			Source: string(r.Source), Name: r.Name, Tokens: r.Tokens,
			File: r.Origin.File, Line: r.Origin.Line, At: wireTime(r.At), Won: r.Won, Why: r.Why,
		}
	}
	return wired
}

func wireAnchor(t anchor.Tally, used, appended int) ipc.Anchor {
	return ipc.Anchor{
		Used: used, State: string(t.State), PromptTokens: t.Prompt, CompletionTokens: t.Completion,
		AppendedTokens: appended, AppendedMessages: t.AppendedMessages, Messages: t.Messages, Bytes: t.Bytes,
	}
}

func wireVerdict(v anchor.Verdict, limitBytes int64) ipc.Verdict {
	return ipc.Verdict{
		Compress: v.Compress, Reason: string(v.Reason), Threshold: v.Threshold, Remaining: v.Remaining,
		Automatic: v.Automatic, Rule: v.Rule, LimitBytes: limitBytes,
	}
}

func wirePlan(p *anchor.Plan) *ipc.Plan {
	if p == nil {
		return nil
	}
	wired := &ipc.Plan{Drop: make([]ipc.Drop, len(p.Drop)), Frees: p.Frees, Fits: p.Fits}
	for i, drop := range p.Drop {
		wired.Drop[i] = ipc.Drop{Message: drop.Message, Images: drop.Images, Bytes: drop.Bytes}
	}
	return wired
}

func wireDiagnosis(d rejection.Diagnosis) ipc.Diagnosis {
	return ipc.Diagnosis{
		Kind: string(d.Kind), LimitTokens: d.LimitTokens, LimitBytes: d.LimitBytes,
		Scope: string(d.Scope), Action: d.Action, Advice: d.Advice,
	}
}
