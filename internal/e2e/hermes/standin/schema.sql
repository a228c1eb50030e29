-- The tables and columns of Hermes's state.db that matter to ctxd. An old
-- database has none of the lines that end in "new".
CREATE TABLE IF NOT EXISTS sessions (
    id TEXT PRIMARY KEY, source TEXT NOT NULL, model TEXT, model_config TEXT, system_prompt TEXT,
    billing_provider TEXT, billing_base_url TEXT, -- new
    cwd TEXT, git_repo_root TEXT, last_activity_at REAL, -- new
    transcript_revision INTEGER NOT NULL DEFAULT 0, -- new
    parent_session_id TEXT, started_at REAL NOT NULL, ended_at REAL, end_reason TEXT,
    message_count INTEGER DEFAULT 0, input_tokens INTEGER DEFAULT 9000000
);
CREATE TABLE IF NOT EXISTS messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT NOT NULL, role TEXT NOT NULL,
    content TEXT, tool_call_id TEXT, tool_calls TEXT,
    reasoning TEXT, reasoning_content TEXT, api_content TEXT, -- new
    active INTEGER NOT NULL DEFAULT 1, compacted INTEGER NOT NULL DEFAULT 0, -- new
    timestamp REAL NOT NULL
);
CREATE INDEX IF NOT EXISTS by_time ON messages (session_id, timestamp);
CREATE INDEX IF NOT EXISTS by_active ON messages (session_id, active, timestamp); -- new
CREATE TABLE IF NOT EXISTS session_turn_leases (conversation_id TEXT PRIMARY KEY, expires_at REAL); -- new
CREATE TABLE IF NOT EXISTS session_admissions (target_session_id TEXT, status TEXT); -- new
CREATE TABLE IF NOT EXISTS session_model_usage ( -- new
    session_id TEXT, model TEXT, billing_provider TEXT, billing_base_url TEXT, task TEXT, last_seen REAL, -- new
    PRIMARY KEY (session_id, model, billing_provider, billing_base_url, task) -- new
); -- new
