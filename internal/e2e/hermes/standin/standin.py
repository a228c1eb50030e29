"""Acts as Hermes towards a home. Each line of input is a quoted script that calls what is here."""

from __future__ import annotations

import ast
import hashlib
import importlib.util
import json
import os
import sqlite3
import sys
import time
import types
from pathlib import Path
from typing import Any

HOME = Path(sys.argv[1])
HOUR = 3600
db: sqlite3.Connection
hooks: dict[str, Any] = {}


def connect(old: bool = False, journal: str = "wal") -> None:
    """Open the database, with the current schema or an old one."""
    global db
    HOME.mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(HOME / "state.db", isolation_level=None, timeout=5)
    lines = Path(__file__).with_name("schema.sql").read_text().splitlines()
    db.executescript(f"PRAGMA journal_mode = {journal}; PRAGMA synchronous = off")
    db.executescript("\n".join(line for line in lines if not (old and line.endswith("-- new"))))


def sql(query: str, *args: object) -> None:
    """Run one statement."""
    db.execute(query, args)


def insert(table: str, **columns: object) -> None:
    """Insert or replace a row."""
    marks = ",".join("?" * len(columns))
    sql(f"REPLACE INTO {table} ({','.join(columns)}) VALUES ({marks})", *columns.values())


def digest(value: object) -> str:
    """Return the fingerprint of a JSON value."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def fingerprint(message: dict[str, Any], newest: bool) -> str:
    """Return a message's fingerprint, in the older or the newest way."""
    keys = ("role", "content", "api_content", "tool_call_id", "tool_calls")
    fields = {key: message[key] for key in keys if message.get(key) is not None}
    sent = fields.pop("api_content", None) if newest else None
    if sent and message["role"] in ("user", "assistant"):
        fields["content"] = sent
    return digest(fields)


class Session:
    """A session's row, and its messages as they are in memory."""

    def __init__(self, name: str = "s", age: float = 0, **columns: Any) -> None:
        """Start a session whose every time is age seconds ago."""
        self.id, self.age, self.newest = name, age, True
        self.config: dict[str, Any] = columns.pop("config", {})
        self.memory: list[dict[str, Any]] = []
        columns = {"source": "cli", "model": "gpt-5", **columns}
        insert("sessions", id=name, started_at=time.time() - age, **columns)
        self.configure()

    def update(self, **columns: object) -> None:
        """Set columns of the session's row."""
        settings = ",".join(f"{name} = ?" for name in columns)
        sql(f"UPDATE sessions SET {settings} WHERE id = ?", *columns.values(), self.id)

    def configure(self, **keys: object) -> None:
        """Set keys of model_config."""
        self.config.update(keys)
        self.update(model_config=json.dumps(self.config))

    def say(self, role: str, content: Any, **more: Any) -> None:
        """Add a message. Parts are flattened on disk, unless encode is set."""
        encode = more.pop("encode", False)
        if role != "session_meta":
            self.memory.append({"role": role, "content": content, **more})
        if encode:
            content = "\0json:" + json.dumps(content)
        elif isinstance(content, list):
            content = "\n".join(part.get("text", "[screenshot]") for part in content)
        if "tool_calls" in more:
            more["tool_calls"] = json.dumps(more["tool_calls"])
        more["timestamp"] = time.time() - self.age
        insert("messages", session_id=self.id, role=role, content=content, **more)
        sql("UPDATE sessions SET message_count = message_count + 1 WHERE id = ?", self.id)

    def fill(self, rows: int, size: int = 40) -> None:
        """Add many messages in one transaction."""
        sql("BEGIN")
        for i in range(rows):
            self.say("assistant" if i % 2 else "user", f"{i} " + "word " * (size // 5))
        sql("COMMIT")

    def scaffold(self) -> None:
        """Add a retry's messages, which are counted but never stored."""
        self.memory += [{"role": "assistant", "content": ""}, {"role": "user", "content": "go on"}]

    def anchor(self, prompt: int, completion: int = 10) -> None:
        """Store a response's usage, which comes before its reply."""
        pairs = [[message["role"], fingerprint(message, self.newest)] for message in self.memory]
        anchor = {
            "prompt_tokens": prompt,
            "completion_tokens": completion,
            "base_count": len(pairs),
            "base_last_role": pairs[-1][0],
            "base_last_fp": pairs[-1][1],
            "base_prefix_fp": digest(pairs),
        }
        self.configure(_usage_anchor=anchor)

    def turn(self, prompt: int, question: Any = None, **more: Any) -> None:
        """Play a question and its answer."""
        self.say("user", question or f"question {prompt}", **more)
        self.anchor(prompt)
        self.say("assistant", f"answer {prompt}")

    def compact(self, keep: int = 2, clear: bool = True) -> None:
        """Compact in place: archive every row, then insert a summary and the kept ones."""
        kept, self.memory = self.memory[-keep:], []
        sql("BEGIN")
        sql("UPDATE messages SET active = 0, compacted = 1 WHERE session_id = ?", self.id)
        for message in [{"role": "user", "content": "summary"}, *kept]:
            self.say(**message)
        if clear:
            self.configure(_usage_anchor=None)
        sql("COMMIT")

    def compact_into(self, name: str, **columns: Any) -> Session:
        """Compact by ending this session and starting a child with a copy of its config."""
        self.end("compression")
        child = Session(
            name, self.age, parent_session_id=self.id, config={**self.config}, **columns
        )
        child.say("user", "summary")
        return child

    def rewind(self, rows: int) -> None:
        """Take back the last messages. The anchor stays stored."""
        del self.memory[-rows:]
        newest = "SELECT id FROM messages WHERE session_id = ? AND active ORDER BY id DESC LIMIT ?"
        sql(f"UPDATE messages SET active = 0 WHERE id IN ({newest})", self.id, rows)

    def rewrite(self, old: str, new: str) -> None:
        """Change a message in place."""
        for message in self.memory:
            if message["content"] == old:
                message["content"] = new
        sql("UPDATE messages SET content = ? WHERE content = ?", new, old)
        sql("UPDATE sessions SET transcript_revision = transcript_revision + 1")

    def switch(self, model: str, provider: str, url: str) -> None:
        """Do what /model does."""
        sql("BEGIN")
        self.update(model=model, billing_provider=provider, billing_base_url=url)
        self.configure(provider=provider, base_url=url)
        sql("COMMIT")

    def use(self, model: str, provider: str, url: str, task: str = "") -> None:
        """Count a call on a route."""
        route = {"model": model, "billing_provider": provider, "billing_base_url": url}
        insert("session_model_usage", session_id=self.id, task=task, last_seen=time.time(), **route)

    def end(self, reason: str = "cli_close") -> None:
        """End the session."""
        self.update(ended_at=time.time() - self.age, end_reason=reason)

    def register(self, started: float | None = None) -> None:
        """List this process as the session's owner."""
        entry = {"lease_id": "secret-lease", "session_id": self.id, "pid": os.getpid()}
        entry["process_start_time"] = started or time.time()
        (HOME / "runtime").mkdir(exist_ok=True)
        (HOME / "runtime" / "new").write_text(json.dumps({"entries": [entry]}))
        (HOME / "runtime" / "new").replace(HOME / "runtime" / "active_sessions.json")


def load_plugin(cwd: str) -> None:
    """Load the installed plugin, with the two functions of Hermes's that it calls."""
    modules: dict[str, Any] = sys.modules
    modules["hermes_constants"] = types.SimpleNamespace(get_hermes_home=lambda: HOME)
    modules["agent.runtime_cwd"] = types.SimpleNamespace(resolve_agent_cwd=lambda: Path(cwd))
    spec = importlib.util.spec_from_file_location("plugin", HOME / "plugins/ctxd/__init__.py")
    assert spec and spec.loader
    plugin = modules["plugin"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(plugin)
    plugin.register(types.SimpleNamespace(register_hook=hooks.__setitem__))


def fire(event: str, **fields: object) -> None:
    """Call a hook. Unlike Hermes, let its exceptions through."""
    hooks[event](**{"session_id": "s", "platform": "cli", "some_new_field": 1, **fields})


def main() -> None:
    """Run scripts until the input ends."""
    for line in sys.stdin:
        try:
            script = ast.literal_eval(line)
            exec("\n".join(part.strip() for part in script.splitlines()), globals())
        except Exception as error:
            print(repr(error), flush=True)
        else:
            print("ok", flush=True)
    if "db" in globals():
        db.close()


main()
