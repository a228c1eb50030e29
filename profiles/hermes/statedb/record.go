package statedb

import (
	"cmp"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ctxd-project/ctxd/anchor"
	"github.com/ctxd-project/ctxd/profiles"
	"github.com/ctxd-project/ctxd/resolver"
)

// maxChain bounds a walk along compression continuations.
const maxChain = 1000

// A record is a row of the sessions table.
type record struct {
	id, source, parent, cwd string
	endReason               string
	ended                   bool
	activeAt                time.Time
	messageCount, revision  int64
	billed                  resolver.Route
	config                  config
}

// config is a session's model_config.
type config struct {
	broken    bool // not JSON
	anchor    storedAnchor
	maxTokens int
	switched  resolver.Route // the provider and URL that /model chose
	// The session that this one was branched, delegated or reset from. A
	// continuation inherits these, so they may name an earlier ancestor.
	branchOf, delegateOf, resetOf string
}

// storedAnchor is Hermes's _usage_anchor. The zero value is none.
type storedAnchor struct {
	usage            anchor.Usage
	count            int // the messages before the reply
	lastRole         string
	lastFP, prefixFP string
}

func (a storedAnchor) exists() bool { return a.usage.Prompt > 0 }

func (db *snapshot) record(id string) (record, bool) {
	for row := range db.rows(`SELECT {sessions.source}, {sessions.parent_session_id},
			{sessions.cwd}, {sessions.git_repo_root}, {sessions.end_reason}, {sessions.ended_at} NOT NULL,
			{sessions.started_at}, {sessions.last_activity_at}, {sessions.message_count}, {sessions.transcript_revision},
			{sessions.model}, {sessions.billing_provider}, {sessions.billing_base_url}, {sessions.model_config}
		FROM sessions WHERE id = ?`, id) {
		return record{
			id: id, source: row.ColumnText(0), parent: row.ColumnText(1),
			cwd:       cmp.Or(row.ColumnText(2), row.ColumnText(3)),
			endReason: row.ColumnText(4), ended: row.ColumnBool(5),
			activeAt:     latest(unixTime(row.ColumnFloat(6)), unixTime(row.ColumnFloat(7))),
			messageCount: row.ColumnInt64(8), revision: row.ColumnInt64(9),
			billed: resolver.Route{Model: row.ColumnText(10), Provider: row.ColumnText(11), BaseURL: row.ColumnText(12)},
			config: parseConfig(row.ColumnText(13)),
		}, true
	}
	return record{}, false
}

func parseConfig(text string) config {
	if !gjson.Valid(text) {
		return config{broken: text != ""}
	}
	root := gjson.Parse(text)
	c := config{
		maxTokens: tokenCount(root.Get("max_tokens")),
		branchOf:  root.Get("_branched_from").Str, delegateOf: root.Get("_delegate_from").Str, resetOf: root.Get("_reset_from").Str,
	}
	for _, place := range []gjson.Result{root, root.Get("gateway_runtime")} {
		c.switched = cmp.Or(c.switched, resolver.Route{Provider: place.Get("provider").Str, BaseURL: place.Get("base_url").Str})
	}
	if stored := root.Get("_usage_anchor"); tokenCount(stored.Get("prompt_tokens")) > 0 {
		c.anchor = storedAnchor{
			usage:    anchor.Usage{Prompt: tokenCount(stored.Get("prompt_tokens")), Completion: tokenCount(stored.Get("completion_tokens"))},
			count:    tokenCount(stored.Get("base_count")),
			lastRole: stored.Get("base_last_role").Str,
			lastFP:   stored.Get("base_last_fp").Str, prefixFP: stored.Get("base_prefix_fp").Str,
		}
	}
	return c
}

// tokenCount returns 0 for anything but a plausible count.
func tokenCount(v gjson.Result) int {
	if v.Num > 0 && v.Num < 1<<31 {
		return int(v.Num)
	}
	return 0
}

// chosenRoute is the route that the session started on or /model switched to.
func (r record) chosenRoute() resolver.Route {
	route, switched := r.billed, r.config.switched
	if switched.Provider != "" && switched.Provider != route.Provider {
		route.Provider, route.BaseURL = switched.Provider, ""
	}
	route.BaseURL = cmp.Or(switched.BaseURL, route.BaseURL)
	return route
}

// usedRoute returns the route of a session's last counted call, if that is stored.
func (db *snapshot) usedRoute(id string) resolver.Route {
	if db.has("session_model_usage.session_id", "session_model_usage.model", "session_model_usage.last_seen") {
		for row := range db.rows(`SELECT model, {session_model_usage.billing_provider}, {session_model_usage.billing_base_url}
			FROM session_model_usage WHERE session_id = ? AND coalesce({session_model_usage.task}, '') = ''
			ORDER BY last_seen DESC LIMIT 1`, id) {
			return resolver.Route{Model: row.ColumnText(0), Provider: row.ColumnText(1), BaseURL: row.ColumnText(2)}
		}
	}
	return resolver.Route{}
}

// continues reports whether r carries on parent's conversation after a compression.
func (r record) continues(parent record) bool {
	c := r.config
	return parent.endReason == "compression" && r.parent == parent.id &&
		c.branchOf != parent.id && c.delegateOf != parent.id && c.resetOf != parent.id &&
		(r.source == parent.source || r.source != "subagent" && r.source != "tool")
}

// current follows a conversation through its compressions to its newest session.
func (db *snapshot) current(id string) string {
	at, _ := db.record(id)
	for range maxChain {
		if at.endReason != "compression" {
			break
		}
		parent := at
		for _, child := range db.texts(`SELECT id FROM sessions WHERE {sessions.parent_session_id} = ? ORDER BY rowid`, id) {
			if next, _ := db.record(child); next.continues(parent) {
				at, id = next, child
			}
		}
		if at.id == parent.id {
			break
		}
	}
	return id
}

// kind classifies a session, given its parent's record or the zero one.
func (r record) kind(parent record) profiles.Kind {
	// Older builds mark a delegate only by its parent being still open.
	unmarked := parent.id != "" && !parent.ended && r.config.branchOf == "" && r.config.resetOf == ""
	switch r.source {
	case "subagent", "tool":
		return profiles.Subagent
	case "cron":
		return profiles.Cron
	}
	if r.config.delegateOf != "" || unmarked {
		return profiles.Subagent
	}
	switch r.source {
	case "", "cli", "tui", "acp", "oneshot", "desktop", "local":
		return profiles.Interactive
	}
	return profiles.Chat
}
