"""Tells ctxd what Hermes does not store: its window, provider errors and request sizes.

A turn waits for its hooks, so a hook only queues its event. One background
thread measures and sends, and drops whatever the daemon is not there to take.
Messages are measured here and never sent.
"""

from __future__ import annotations

import atexit
import functools
import importlib
import json
import logging
import os
import socket
import threading
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from collections.abc import Callable

    Params = dict[str, Any]
    Call = tuple[str, Params]
    Job = Callable[[], list[Call]]

QUEUE_LIMIT = 256
SESSION_LIMIT = 1024
ERROR_LIMIT = 16_384  # characters; a provider states its limit in the first few hundred
SOCKET_TIMEOUT = 1.0
EXIT_TIMEOUT = 0.25  # a one-shot run exits straight after its last event
LOCAL_PLATFORMS = frozenset({"", "cli", "tui", "acp", "oneshot", "desktop", "local"})

log = logging.getLogger(__name__)


class Context(Protocol):
    """The part of Hermes's plugin context that is used here."""

    def register_hook(self, event: str, callback: Callable[..., None], /) -> object:
        """Call callback with the event's fields as keyword arguments."""


def socket_path() -> Path:
    """Return where the daemon listens."""
    if explicit := os.environ.get("CTXD_SOCKET"):
        return Path(explicit)
    if runtime := os.environ.get("XDG_RUNTIME_DIR"):
        return Path(runtime, "ctxd", "ctxd.sock")
    return Path(os.environ.get("TMPDIR") or "/tmp", f"ctxd-{os.getuid()}", "ctxd.sock")


def send(calls: list[Call]) -> None:
    """Make the calls in order, each after the answer to the one before."""
    path = socket_path()
    if path.stat().st_uid != os.getuid():
        raise PermissionError(f"{path} belongs to another user")
    with socket.socket(socket.AF_UNIX) as conn, conn.makefile("rb") as replies:
        conn.settimeout(SOCKET_TIMEOUT)
        conn.connect(str(path))
        for method, params in calls:
            known = {name: value for name, value in params.items() if value not in (None, "")}
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": known}
            conn.sendall(json.dumps(request).encode() + b"\n")
            replies.readline()


class Outbox:
    """Runs jobs on one background thread. When it is full, the oldest is dropped."""

    def __init__(self) -> None:
        """Start empty. The thread starts with the first job."""
        self._jobs: deque[Job] = deque(maxlen=QUEUE_LIMIT)
        self._changed = threading.Condition()
        self._busy = False
        self._thread: threading.Thread | None = None

    def put(self, job: Job) -> None:
        """Queue a job without waiting."""
        with self._changed:
            self._jobs.append(job)
            if self._thread is None or not self._thread.is_alive():  # none survives a fork
                self._thread = threading.Thread(target=self._run, name="ctxd", daemon=True)
                self._thread.start()
            self._changed.notify_all()

    def flush(self) -> None:
        """Give the queued jobs a moment to finish."""
        with self._changed:
            self._changed.wait_for(lambda: not self._jobs and not self._busy, EXIT_TIMEOUT)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._busy = False
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._jobs)
                job, self._busy = self._jobs.popleft(), True
            try:
                if calls := job():
                    send(calls)
            except Exception as error:  # the next report makes up for a lost one
                log.debug("report dropped: %s", type(error).__name__)
            del job  # it holds a whole request


@functools.cache
def hermes_function(module: str, name: str) -> Callable[[], object] | None:
    """Return one of Hermes's functions, if this version has it."""
    try:
        return getattr(importlib.import_module(module), name, None)
    except ImportError:
        return None


def locate(platform: str) -> Params:
    """Return the session's home and directory. Hermes knows them only inside a hook."""
    get_home = hermes_function("hermes_constants", "get_hermes_home")
    # The plugin is installed per profile, as HOME/plugins/ctxd/__init__.py.
    home = Path(str(get_home())) if get_home else Path(__file__).parents[2]
    default = Path("~/.hermes").expanduser()
    place = {"home": str(home.absolute())}
    if home.parent.name != "profiles" and default not in home.parents:
        place["profile"] = "default"  # or ctxd would hand on to the root's active profile
    if platform in LOCAL_PLATFORMS:
        get_cwd = hermes_function("agent.runtime_cwd", "resolve_agent_cwd") or Path.cwd
        try:
            place["cwd"] = os.path.realpath(str(get_cwd()))
        except OSError:
            log.debug("the working directory is gone")
    return place


def json_bytes(items: list[object]) -> int:
    """Return the size of a list as compact JSON.

    Its items are encoded one at a time, as the encoder holds the interpreter lock.
    """
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode
    return 1 + sum(len(encode(item).encode(errors="replace")) + 1 for item in items)


def tool_bytes(request: object) -> int:
    """Return the size of the tool definitions in a hook's copy of a request, or 0."""
    for key in ("body", "toolConfig", "tools"):  # only Bedrock's Converse has the second
        if isinstance(request, dict):
            request = request.get(key, request)
    return json_bytes(request) if isinstance(request, list) and request else 0


def count(value: object) -> int:
    """Return value if it is a positive integer, else 0."""
    return value if type(value) is int and value > 0 else 0


class Session:
    """What one event of a session leaves for the next."""

    def __init__(self) -> None:
        """Start with nothing known."""
        self.route: Params = {}
        self.place: Params = {}
        self.window: int | None = None
        self.request_bytes: int | None = None
        self.tool_count = 0
        self.tool_bytes = 0


class Reporter:
    """Turns Hermes's events into calls. Only the background thread uses it."""

    def __init__(self) -> None:
        """Start with no sessions."""
        self._sessions: dict[str, Session] = {}

    def pre_api_request(self, event: Params) -> list[Call]:
        """Measure the request, for the response or error that follows."""
        session, calls = self._open(event)
        session.request_bytes = None
        if (tools := count(event.get("tool_count"))) != session.tool_count:
            session.tool_count, session.tool_bytes = tools, 0
        # Hermes shortens or withholds its copy of a long request, so the fullest one counts.
        session.tool_bytes = max(session.tool_bytes, tool_bytes(event.get("request")))
        if messages := event.get("request_messages"):
            session.request_bytes = json_bytes(messages) + session.tool_bytes
        return calls

    def post_api_request(self, event: Params) -> list[Call]:
        """Report a response. Even one without usage shows that its request was accepted."""
        session, calls = self._open(event)
        usage = event.get("usage") or {}
        tokens = {
            "prompt_tokens": count(usage.get("prompt_tokens")),
            "completion_tokens": count(usage.get("output_tokens")),
        }
        params = {"usage": tokens, "request_bytes": session.request_bytes}
        return [*calls, ("session.usage", {"session": event["session_id"], **params})]

    def api_request_error(self, event: Params) -> list[Call]:
        """Report a provider's refusal."""
        session, calls = self._open(event)
        error = event.get("error")
        text = error.get("message") if isinstance(error, dict) else error
        params = {
            "status": count(event.get("status_code")),
            "body": str(text or "")[:ERROR_LIMIT],
            "request_bytes": session.request_bytes,
        }
        return [*calls, ("session.error", {"session": event["session_id"], **params})]

    def post_compaction(self, event: Params) -> list[Call]:
        """Report that the history was rewritten, in place or into a child session."""
        session_id = event["session_id"]
        old_id = event.get("old_session_id") or session_id
        before = self._sessions.get(old_id)
        calls = self._close(old_id) if old_id != session_id else []
        if before is None:
            return calls
        # This event names no route or platform. A child goes on with its parent's.
        self._sessions[session_id] = before
        _, opening = self._open(event | before.route | {"place": before.place})
        emptied = {"session": session_id, "at": 0, "messages": []}
        return [*calls, *opening, ("session.messages", emptied)]

    def on_session_finalize(self, event: Params) -> list[Call]:
        """Close a session that is torn down; on_session_end fires after every turn."""
        return self._close(event["session_id"])

    def on_session_reset(self, event: Params) -> list[Call]:
        """Close the session that this one replaces."""
        old = event.get("old_session_id")
        return self._close(old) if old and old != event.get("new_session_id") else []

    def _close(self, session_id: str) -> list[Call]:
        self._sessions.pop(session_id, None)
        return [("session.close", {"session": session_id})]

    def _open(self, event: Params) -> tuple[Session, list[Call]]:
        """Open the session again with every report, so that a restarted daemon catches up."""
        session_id = event["session_id"]
        session = self._sessions.pop(session_id, Session())
        self._sessions[session_id] = session  # now the most recently used
        if len(self._sessions) > SESSION_LIMIT:
            del self._sessions[next(iter(self._sessions))]

        route = {name: str(event.get(name) or "") for name in ("provider", "model", "base_url")}
        if route != session.route:
            session.route, session.window = route, None
        session.window = count(event.get("context_length")) or session.window
        session.place = event["place"]
        params = {"session": session_id, "agent": "hermes", "agent_window": session.window}
        return session, [("session.open", params | session.place | route)]


def register(ctx: Context) -> None:
    """Register the plugin's hooks with Hermes."""
    outbox, reporter = Outbox(), Reporter()
    atexit.register(outbox.flush)

    def hook(handle: Callable[[Params], list[Call]]) -> Callable[..., None]:
        def callback(**event: Any) -> None:
            try:
                if not event.get("session_id"):
                    return
                event["place"] = locate(event.get("platform") or "")
                # Hermes goes on appending to its list.
                event["request_messages"] = list(event.get("request_messages") or ())
                outbox.put(functools.partial(handle, event))
            except Exception as error:  # nothing here is worth a turn
                log.debug("event dropped: %s", type(error).__name__)

        return callback

    for handle in (
        reporter.pre_api_request,
        reporter.post_api_request,
        reporter.api_request_error,
        reporter.post_compaction,
        reporter.on_session_finalize,
        reporter.on_session_reset,
    ):
        ctx.register_hook(handle.__name__, hook(handle))
