"""Reads `state.db`, using only the columns that every release has."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from trials_shared.trajectory import ToolCall
from trials_worker.gateway.dialects.dialect import tool_call
from trials_worker.lenient_json import as_object, as_objects, as_text, parse

# Content with images is stored as JSON behind this prefix.
_PARTS_PREFIX = "\0json:"
_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]")
# Hermes speaks in the user's role to keep a model going.
_NUDGES = (
    "[System: ",
    "You just executed tool calls but returned an empty",
    "You've reached the maximum number of tool-calling iterations",
)
# The agent can write the file, and could make `messages` a view without end.
_MAX_INSTRUCTIONS = 20_000_000
_MAX_VALUE_BYTES = 16 * 2**20


class Session(NamedTuple):
    id: str
    source: str
    model: str
    parent: str | None
    end_reason: str | None
    input_tokens: int
    output_tokens: int


class Row(NamedTuple):
    id: int
    session: str
    role: str
    content: str
    tool_call_id: str
    calls: list[ToolCall]
    reasoning: str

    @property
    def is_summary(self) -> bool:
        """What compression puts in place of older messages."""
        return self.content.startswith(_SUMMARIES)


class State(NamedTuple):
    sessions: list[Session]
    rows: list[Row]

    def subagents(self) -> dict[str, str]:
        """Each session of a subagent, with the first one of its chain.

        Compression also starts a child session, but that one goes on with its parent's work.
        """
        ended_by = {session.id: session.end_reason for session in self.sessions}
        chains: dict[str, str] = {}
        for session in self.sessions:
            if session.parent and ended_by.get(session.parent) != "compression":
                chains[session.id] = session.id
            elif session.parent in chains:
                chains[session.id] = chains[session.parent]
        return chains


def read_state(path: Path) -> State:
    """A trial's database. Raises `sqlite3.Error` if `path` is none of Hermes's."""
    with closing(connect(path)) as database:
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_VALUE_BYTES)
        database.set_progress_handler(lambda: 1, _MAX_INSTRUCTIONS)
        sessions = database.execute(
            "SELECT id, source, model, parent_session_id, end_reason, input_tokens, output_tokens"
            " FROM sessions ORDER BY rowid"
        )
        rows = database.execute(
            "SELECT id, session_id, role, content, tool_call_id, tool_calls, reasoning"
            " FROM messages ORDER BY id"
        )
        return State([_session(*values) for values in sessions], [row(*values) for values in rows])


def connect(path: Path) -> sqlite3.Connection:
    """Writes nothing, and works also while Hermes has the database open."""
    # Even a read-only connection would leave a -wal and a -shm file where there were none.
    real = path.resolve()
    in_use = any(Path(f"{real}-{log}").exists() for log in ("wal", "journal"))
    mode = "mode=ro" if in_use else "mode=ro&immutable=1"
    database = sqlite3.connect(f"{real.as_uri()}?{mode}", uri=True)
    database.text_factory = lambda data: data.decode(errors="replace")
    return database


def is_nudge(text: str) -> bool:
    return text.startswith(_NUDGES)


def has_image(content: Any) -> bool:
    parts = parse(content.removeprefix(_PARTS_PREFIX)) if isinstance(content, str) else content
    return any("image" in as_text(part.get("type")) for part in as_objects(parts))


def _session(id: Any, source: Any, model: Any, parent: Any, end: Any, *tokens: Any) -> Session:
    read, written = (count if isinstance(count, int) else 0 for count in tokens)
    texts = as_text(id), as_text(source), as_text(model)
    return Session(*texts, as_text(parent) or None, as_text(end) or None, read, written)


def row(
    id: Any, session: Any, role: Any, content: Any, call_id: Any, calls: Any, reasoning: Any
) -> Row:
    text = as_text(content)
    if text.startswith(_PARTS_PREFIX):
        text = as_text(parse(text.removeprefix(_PARTS_PREFIX)))
    made = []
    for call in as_objects(parse(calls) if isinstance(calls, str) else calls):
        function = as_object(call.get("function")) or call
        made.append(tool_call(call.get("id"), function.get("name"), function.get("arguments")))
    number = id if isinstance(id, int) else 0
    return Row(
        number, as_text(session), as_text(role), text, as_text(call_id), made, as_text(reasoning)
    )
