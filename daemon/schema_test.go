package daemon

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/ctxd-project/ctxd/daemon/store"
	"github.com/ctxd-project/ctxd/internal/rig"
	"github.com/ctxd-project/ctxd/ipc"
	"github.com/ctxd-project/ctxd/profiles"
)

// stateVersion1 is a state file as the first release writes it, with every name
// that a record can hold. Users have such files: never edit it to pass a test.
const stateVersion1 = `
CREATE TABLE route   (key TEXT PRIMARY KEY, record TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE session (key TEXT PRIMARY KEY, record TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE segment (session TEXT NOT NULL REFERENCES session ON DELETE CASCADE,
	start INTEGER NOT NULL, messages TEXT NOT NULL, PRIMARY KEY (session, start));
PRAGMA user_version = 1;

INSERT INTO route VALUES ('"@HOME" "custom" "m" "https://llm.example/v1"', '{
	"route": {"home": "@HOME", "provider": "custom", "model": "m", "base_url": "https://llm.example/v1"},
	"at": "@NOW", "rejected": "@NOW",
	"window": {"rejection": {"kind": "rejected", "tokens": 81920, "at": "@NOW"}, "accepted": 42000, "accepted_at": "@NOW"},
	"ratio": {"prior": 1, "scale": 1.5, "wide": 1.5},
	"bytes": {"cited": 1048576, "accepted": 5000}}');
INSERT INTO session VALUES ('s', '{
	"id": "s", "agent": "mine", "cwd": "/src/link", "real_cwd": "/src/app", "last_active": "@NOW",
	"asked": {"provider": "custom", "model": "m", "base_url": "https://llm.example/v1"},
	"route": {"home": "@HOME", "provider": "custom", "model": "m", "base_url": "https://llm.example/v1"},
	"head": {"anchor": {"prompt": 42000, "completion": 500, "base": 1, "end": 2, "whole": true}},
	"tally": {"state": "anchored", "prompt": 42000, "completion": 500, "appended_messages": 1, "messages": 3, "bytes": 603,
		"pending": {"messages": 1, "text": 1000, "bytes": 300}}}');
INSERT INTO segment VALUES
	('s', 0, '[{"role": "user", "text": 100, "bytes": 100, "hash": 1}, {"role": "user", "text": 7, "bytes": 7, "hash": 9}]'),
	('s', 1, '[{"role": "assistant", "text": 500, "bytes": 200, "hash": 2, "covered": true}]'),
	('s', 2, '[{"role": "tool", "text": 1000, "bytes": 300, "hash": 18446744073709551615}]');

INSERT INTO route VALUES ('"@HOME" "" "rest" ""', '{
	"route": {"home": "@HOME", "model": "rest"}, "at": "@NOW", "forgotten": "@NOW",
	"window": {
		"probe": {"kind": "probed", "tokens": 9000, "input_tokens": 8000, "at": "@NOW", "detail": "d", "origin": {"file": "f", "line": 1}},
		"probe_failure": {"at": "@NOW", "message": "m", "fix": "f"}, "base_models": ["b"], "overflows": 1},
	"ratio": {"framing": 2, "samples": [{"messages": 1, "text": 9, "wide": 1, "reasoning": 1, "fixed": 1, "rough": 1, "turns": 1,
		"asides": 1, "bytes": 9, "grew": 9, "last_reasoning": 1, "loop_reasoning": 1}]},
	"bytes": {"rejected": 7000}}');
INSERT INTO session VALUES ('rest', '{
	"id": "rest", "asked": {}, "route": {"home": "@HOME", "model": "rest"}, "agent_window": 9000, "last_active": "@NOW", "closed": true,
	"cited": {"tokens": 8000, "input_only": true}, "refused": {"at": "@NOW", "prompt": 1}, "reader_messages": 1,
	"head": {
		"anchor": {"prompt": 1, "completion": 1, "reasoning": 1, "may_cut": true, "given": true, "unverified": true, "shifted": true,
			"short": true, "loop": {"likely": 1, "at_most": 1}},
		"system": {"role": "system", "part": true, "aside": true, "wide": 1, "reasoning": 1, "fixed": 1, "rough": true, "images": 1, "image_bytes": 1},
		"tools": {"text": 1}, "basis": {"prompt": 1, "history": {"messages": 1}}, "partial": true, "cut": true, "envelope": 1,
		"overflow": {"stands": true}, "too_large": {"stands": true, "size": 1}},
	"tally": {"state": "unverified", "rough": true, "truncated": true, "overflow": true, "too_large": true, "rejected_bytes": 1,
		"preamble": {"text": 1}, "basis": {"prompt": 1, "history": {}}},
	"plan": {"drop": [{"message": 1, "images": 1, "bytes": 1}], "frees_bytes": 1, "fits": true}}');`

func TestStateOfVersion1OpensWhole(t *testing.T) {
	userHome := profiles.RealPath(t.TempDir())
	path := userHome + "/.local/state/ctxd/state.db"
	rig.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	db, err := sqlite3.Open(path)
	rig.Must(t, err)
	rig.Must(t, db.Exec(strings.NewReplacer("@HOME", userHome+"/.config/ctxd", "@NOW", time.Now().UTC().Format(time.RFC3339)).Replace(stateVersion1)))
	rig.Must(t, db.Close())

	d := startInProcess(t, userHome, Agents()...)
	rig.Must(t, d.keeper.read(func(st *store.Store) error {
		routes, routesErr := st.Routes()
		sessions, sessionsErr := st.Sessions()
		return errors.Join(routesErr, sessionsErr, knowsEveryName[knowledge](routes), knowsEveryName[report](sessions))
	}))
	check := func(when string) {
		t.Helper()
		s := d.ask(ipc.Selector{Cwd: "/src/app"})
		want := ipc.Anchor{Used: 44_000, State: "anchored", PromptTokens: 42_000, CompletionTokens: 500, AppendedTokens: 1500, AppendedMessages: 1, Messages: 3, Bytes: 603}
		if !reflect.DeepEqual(s.Anchor, want) || s.Line != "ctx 44K/81K 53%" || s.Agent != "mine" || s.CompressNow.LimitBytes != 1<<20 {
			t.Fatalf("%s: %+v", when, s)
		}
	}
	check("as stored")
	send(t, d.reportMessages, ipc.MessagesParams{Session: "s", Messages: ipc.Messages{}})
	check("rebuilt from its history")

	// A route's key is part of the schema too: another would leave two rows.
	send(t, d.forget, ipc.Query{Selector: ipc.Selector{Session: "s"}})
	rig.Must(t, d.keeper.read(func(st *store.Store) error {
		routes, err := st.Routes()
		if len(routes) != 2 {
			t.Errorf("two routes became %d", len(routes))
		}
		return err
	}))
}

func knowsEveryName[T any](records [][]byte) error {
	if len(records) != 2 {
		return fmt.Errorf("%d records, want 2", len(records))
	}
	for _, record := range records {
		decoder := json.NewDecoder(bytes.NewReader(record))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(new(T)); err != nil {
			return err
		}
	}
	return nil
}
