package ipc

import "time"

// A Note is something the user should know about an answer.
type Note struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"` // a command to run
}

// A Route is where requests go, and the key of everything that is learned.
type Route struct {
	Home     string `json:"home"`
	Provider string `json:"provider"`
	Model    string `json:"model"`
	BaseURL  string `json:"base_url"`
}

// A Limit is a window and who says so.
type Limit struct {
	Tokens      int    `json:"tokens"`
	Source      string `json:"source"` // pinned, detected, table, family, fallback or agent
	Detail      string `json:"detail"`
	InputTokens int    `json:"input_tokens,omitempty"` // a limit on the prompt alone
}

// Window is the result of window.
type Window struct {
	Limit
	Route Route  `json:"route"`
	Notes []Note `json:"notes"`
}

// A Rung is one source that was asked for the window.
type Rung struct {
	Source string    `json:"source"`
	Name   string    `json:"name"`
	Tokens int       `json:"tokens,omitempty"`
	File   string    `json:"file,omitempty"`
	Line   int       `json:"line,omitempty"`
	At     time.Time `json:"at,omitzero"`
	Won    bool      `json:"won"`
	Why    string    `json:"why"`
}

// Explanation is the result of explain.
type Explanation struct {
	Window
	Known   Limit  `json:"known"` // the best answer with every pin left out
	Rungs   []Rung `json:"rungs"`
	Session string `json:"session,omitempty"`
	// Agent is whose home the route belongs to; empty for ctxd's own config.
	Agent     string `json:"agent,omitempty"`
	PinFile   string `json:"pin_file"` // the config file whose pins serve this route
	RouteFile string `json:"route_file,omitempty"`
	RouteLine int    `json:"route_line,omitempty"`
}

// Probed is the result of probe.
type Probed struct {
	Explanation
	// Accepted is the size of an oversize prompt that was answered, which is
	// only a lower bound on the window.
	Accepted int `json:"accepted_tokens,omitempty"`
}

// Anchor is the result of anchor.
type Anchor struct {
	Used             int    `json:"used"`
	State            string `json:"state"` // anchored, unverified, estimated or empty
	PromptTokens     int    `json:"prompt_tokens"`
	CompletionTokens int    `json:"completion_tokens"`
	AppendedTokens   int    `json:"appended_tokens"`
	AppendedMessages int    `json:"appended_messages"`
	Messages         int    `json:"messages,omitempty"` // the length of a reported history
	Bytes            int64  `json:"bytes,omitempty"`
	Notes            []Note `json:"notes,omitempty"` // only as a result of its own
}

// Verdict is the result of compress_now.
type Verdict struct {
	Compress   bool   `json:"compress"`
	Reason     string `json:"reason,omitempty"` // tokens, bytes or overflow
	Threshold  int    `json:"threshold"`
	Remaining  int    `json:"remaining"`
	Automatic  bool   `json:"automatic"`
	Rule       string `json:"rule"`
	LimitBytes int64  `json:"limit_bytes,omitempty"`
	Plan       *Plan  `json:"plan,omitempty"`
	Notes      []Note `json:"notes,omitempty"` // only as a result of its own
}

// A Plan says which messages' images to drop, oldest first, to fit a byte limit.
type Plan struct {
	Drop  []Drop `json:"drop"`
	Frees int64  `json:"frees_bytes"`
	Fits  bool   `json:"fits"`
}

// A Drop is one step of a [Plan].
type Drop struct {
	Message int   `json:"message"` // its index in the history
	Images  int   `json:"images"`
	Bytes   int64 `json:"bytes"`
}

// A Detail is one rendered row for a tooltip or a details window.
type Detail struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

// Status is the result of status, subscribe and most reports.
type Status struct {
	Window      Window  `json:"window"`
	Anchor      Anchor  `json:"anchor"`
	CompressNow Verdict `json:"compress_now"`

	Session     string    `json:"session,omitempty"`
	Agent       string    `json:"agent,omitempty"`
	AgentWindow int       `json:"agent_window,omitempty"` // what the agent believes, where known
	Kind        string    `json:"kind,omitempty"`         // subagent, cron or chat
	Parent      string    `json:"parent,omitempty"`
	Cwd         string    `json:"cwd,omitempty"`
	Live        bool      `json:"live,omitempty"`
	LastActive  time.Time `json:"last_active,omitzero"`
	Others      int       `json:"others,omitempty"` // further live sessions that match the directory

	Line    string   `json:"line"`
	Level   string   `json:"level"` // ok, warn or compress
	Details []Detail `json:"details"`
	Notes   []Note   `json:"notes"`

	Sessions []Status `json:"sessions,omitempty"` // with Query.All
}

// Diagnosis is the result of diagnose and session.error.
type Diagnosis struct {
	Kind        string `json:"kind"`
	LimitTokens int    `json:"limit_tokens,omitempty"`
	LimitBytes  int64  `json:"limit_bytes,omitempty"`
	Scope       string `json:"scope,omitempty"` // window, input, request or part
	Action      string `json:"action"`
	Advice      string `json:"advice"`
	Plan        *Plan  `json:"plan,omitempty"`
}

// Hello is the result of hello.
type Hello struct {
	Version      string   `json:"version"`
	Capabilities []string `json:"capabilities"` // the methods served
	PID          int      `json:"pid"`
	Supervised   bool     `json:"supervised"` // systemd runs it
	Goroutines   int      `json:"goroutines"` // for spotting leaks
}

// Forgotten is the result of forget.
type Forgotten struct {
	Forgot bool   `json:"forgot"` // the route had learned something
	Window Window `json:"window"` // the answer now
}

// CatalogUpdate is the result of catalog.update.
type CatalogUpdate struct {
	Changed bool   `json:"changed"`
	Path    string `json:"path"`
}

// Progress is the params of the progress notifications of catalog.update.
type Progress struct {
	Done  int64 `json:"done"`
	Total int64 `json:"total"` // not positive when unknown
}

// A Check is one thing that doctor looked at. It passes when it has no findings.
type Check struct {
	Name     string `json:"name"`
	Detail   string `json:"detail"`
	Findings []Note `json:"findings"`
}

// Checkup is the result of doctor.
type Checkup struct {
	OK     bool    `json:"ok"`
	Checks []Check `json:"checks"`
}
