"""Hermes's sessions, from its `state.db` or from `hermes sessions export`."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from hermes_trials.promotion.conversation import Conversation, Source, skipped, turns_of
from trials_shared.errors import InputError
from trials_worker.hermes.conversation import messages_in
from trials_worker.hermes.state_db import Row, State, connect, has_image, is_nudge, row
from trials_worker.lenient_json import as_objects, as_text

Fields = dict[str, Any]
"""A session or a message, under the names of its table's columns."""

_ROLES = ("user", "assistant", "tool", "system", "session_meta")
_MESSAGE_COLUMNS = ("session_id", "role", "content", "tool_call_id", "tool_calls", "reasoning")


def from_database(path: Path) -> Source:
    def messages_of(session: Fields) -> list[Fields]:
        query = "SELECT * FROM messages WHERE session_id = ? ORDER BY id"
        return list(_select(path, query, session["id"]))

    query = "SELECT * FROM sessions WHERE id IN (SELECT session_id FROM messages) ORDER BY rowid"
    # The prompts are most of the table.
    sessions = [session | {"system_prompt": None} for session in _select(path, query)]
    return _source(sessions, messages_of)


def from_export(sessions: list[Fields]) -> Source:
    return _source(sessions, lambda session: as_objects(session.get("messages")))


def _select(path: Path, query: str, *values: object) -> Iterator[Fields]:
    try:
        with closing(connect(path)) as database:
            database.row_factory = sqlite3.Row
            yield from map(dict, database.execute(query, values))
    except sqlite3.Error as error:
        raise InputError(f"cannot read {path} as Hermes's state.db: {error}") from None


def _source(sessions: list[Fields], messages_of: Callable[[Fields], list[Fields]]) -> Source:
    """Compression may go on in a child session, which is then part of its parent's conversation."""
    by_id = {str(session.get("id")): session for session in sessions}
    chains: dict[str, list[Fields]] = {}
    first_of: dict[str, str] = {}
    for name, session in sorted(by_id.items(), key=lambda item: _started(item[1])):
        parent = str(session.get("parent_session_id") or "")
        if parent in first_of and by_id[parent].get("end_reason") == "compression":
            first_of[name] = first_of[parent]
        elif parent not in by_id or "_branched_from" in str(session.get("model_config")):
            first_of[name] = name
        else:
            continue  # A subagent.
        chains.setdefault(first_of[name], []).append(session)
    return {
        name: partial(_conversation, name, chain, messages_of)
        for name, chain in reversed(chains.items())
    }


def _conversation(
    name: str, chain: list[Fields], messages_of: Callable[[Fields], list[Fields]]
) -> Conversation:
    messages = [it for session in chain for it in messages_of(session) if not _was_undone(it)]
    rows = [row(n, *map(message.get, _MESSAGE_COLUMNS)) for n, message in enumerate(messages)]
    compressed = len(chain) > 1 or any(it.is_summary for it in rows)
    gaps = skipped("role", (it.role for it in rows), _ROLES)
    if compressed:
        gaps.append("Hermes compressed this conversation, so messages may be missing.")
    if any(has_image(it.get("content")) for it in messages if it.get("role") == "user"):
        gaps.append("The user's images are left out.")
    started = None
    with suppress(ValueError, OverflowError, OSError):
        started = datetime.fromtimestamp(_started(chain[0]), UTC) if _started(chain[0]) else None
    return Conversation(
        id=name,
        started=started,
        folder=as_text(chain[0].get("cwd")) or None,
        turns=turns_of(messages_in(State([], rows), _turn_ends(rows, compressed=compressed))),
        gaps=gaps,
    )


def _turn_ends(rows: list[Row], *, compressed: bool) -> list[int]:
    """Compression copies requests, and a copy starts no turn."""
    starts, seen = [], set()
    for it in rows:
        is_request = it.role == "user" and not is_nudge(it.content)
        if is_request and not (compressed and it.content in seen):
            starts.append(it.id)
            seen.add(it.content)
    return [start - 1 for start in starts[1:]]


def _started(session: Fields) -> float:
    started = session.get("started_at")
    return started if isinstance(started, int | float) else 0


def _was_undone(message: Fields) -> bool:
    return message.get("active") == 0 and not message.get("compacted")
