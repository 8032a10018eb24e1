"""ShareGPT trajectories, as Hermes saves them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

from hermes_trials.promotion.conversation import Conversation, Source, skipped, turns_of
from trials_shared.trajectory import Message, Role
from trials_worker.gateway.dialects.dialect import tool_call
from trials_worker.lenient_json import as_object, as_objects, as_text, parse

_ROLES = {"human": Role.USER, "user": Role.USER, "gpt": Role.ASSISTANT, "assistant": Role.ASSISTANT}


def from_sharegpt(records: list[dict[str, Any]]) -> Source:
    """They have no ids, so each goes by its place in the file."""
    numbered = reversed(list(enumerate(records, 1)))
    return {str(number): partial(_conversation, str(number), it) for number, it in numbered}


def _conversation(name: str, record: dict[str, Any]) -> Conversation:
    messages: list[Message] = []
    entries = as_objects(record.get("conversations"))
    speakers = [as_text(entry.get("from")) for entry in entries]
    for speaker, entry in zip(speakers, entries, strict=True):
        value = as_text(entry.get("value"))
        if speaker == "tool" and messages:
            messages[-1] = _answered(messages[-1], value)
        elif _ROLES.get(speaker) is Role.USER:
            messages.append(Message(role=Role.USER, text=value))
        elif speaker in _ROLES:
            messages.append(_reply(value))
    started = None
    with suppress(ValueError):
        started = datetime.fromisoformat(as_text(record.get("timestamp")))
    return Conversation(
        id=name,
        started=started,
        turns=turns_of(messages),
        recorded_failure="it did not complete" if record.get("completed") is False else None,
        gaps=skipped("speaker", speakers, [*_ROLES, "tool", "system"]),
    )


def _reply(value: str) -> Message:
    if value.lstrip().startswith("<think>"):
        value = value.partition("</think>")[2]
    envelopes = list(_envelopes("tool_call", value))
    calls = [tool_call("", data.get("name"), data.get("arguments")) for _, data in envelopes]
    text = value[: envelopes[0][0]] if envelopes else value
    return Message(role=Role.ASSISTANT, text=text.strip(), calls=calls)


def _answered(reply: Message, value: str) -> Message:
    """Calls carry no ids here; results follow in their order."""
    contents = [data.get("content") for _, data in _envelopes("tool_response", value)]
    results = (it if isinstance(it, str) else json.dumps(it, ensure_ascii=False) for it in contents)
    calls = [
        call if call.result is not None else call.model_copy(update={"result": next(results, None)})
        for call in reply.calls
    ]
    return reply.model_copy(update={"calls": calls})


def _envelopes(tag: str, text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Where each starts, and its JSON, which may itself hold the closing tag."""
    opening, closing = re.compile(rf"<{tag}>\s*(?=\{{)"), re.compile(rf"\s*</{tag}>")
    position = 0
    while found := opening.search(text, position):
        position = found.end()
        with suppress(ValueError, RecursionError):
            position = json.JSONDecoder().raw_decode(text, position)[1]
            if closing.match(text, position):
                yield found.start(), as_object(parse(text[found.end() : position]))
