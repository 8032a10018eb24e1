"""A recorded conversation, in one shape whatever its source."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import datetime
from itertools import takewhile
from typing import Any, NamedTuple, Self

from trials_shared.model import Record
from trials_shared.trajectory import Message, Role, ToolCall
from trials_worker.checks.wording import brief, listed
from trials_worker.hermes.state_db import is_nudge
from trials_worker.hermes.tool_results import interpret, result_object
from trials_worker.lenient_json import parse

WRITING_TOOLS = ("write_file", "patch")


class Reply(NamedTuple):
    text: str
    calls: list[ToolCall]


class Turn(Record):
    request: str
    steps: list[Reply] = []
    """The replies that called tools."""
    answer: str | None = None

    @property
    def calls(self) -> list[ToolCall]:
        return [call for step in self.steps for call in step.calls]

    def failed_calls(self) -> list[ToolCall]:
        """The errors that the turn ended on, and those of files that never got written.

        An MCP server's errors are not the agent's failure.
        """
        calls = self.calls
        last = list(takewhile(lambda it: it.error and not is_mcp(it), reversed(calls)))
        writes = [call for call in calls if call.name in WRITING_TOOLS]
        written = [call.arguments.get("path") for call in writes if not call.error]
        lost = [call for call in writes if call.arguments.get("path") not in written]
        return [call for call in calls if call in lost or call in last]

    def with_calls(self, change: Callable[[ToolCall], ToolCall]) -> "Turn":
        steps = [Reply(step.text, list(map(change, step.calls))) for step in self.steps]
        return Turn(request=self.request, steps=steps, answer=self.answer)

    def rewritten(self, rewrite: Callable[[str], str]) -> "Turn":
        return Turn(
            request=rewrite(self.request),
            steps=[
                Reply(rewrite(text), [_rewritten(call, rewrite) for call in calls])
                for text, calls in self.steps
            ],
            answer=self.answer and rewrite(self.answer),
        )


class Conversation(Record):
    id: str
    started: datetime | None = None
    folder: str | None = None
    """Where the agent worked."""
    turns: list[Turn]
    recorded_failure: str | None = None
    """How it failed, if the source itself says so."""
    gaps: list[str] = []
    """What the source is known to lack."""

    @property
    def calls(self) -> list[ToolCall]:
        return [call for turn in self.turns for call in turn.calls]

    @property
    def failure(self) -> str | None:
        for number, turn in enumerate(self.turns, 1):
            if failed := turn.failed_calls():
                return f"{failed[0].name} failed in turn {number}"
            if turn.answer is None:
                return f"turn {number} has no answer"
        return self.recorded_failure

    def first(self, turns: int) -> Self:
        if turns >= len(self.turns):
            return self
        return self.model_copy(update={"turns": self.turns[:turns], "recorded_failure": None})

    def with_calls(self, change: Callable[[ToolCall], ToolCall]) -> Self:
        return self.model_copy(update={"turns": [turn.with_calls(change) for turn in self.turns]})

    def rewritten(self, rewrite: Callable[[str], str]) -> Self:
        """With `rewrite` applied to all that was said, passed to a tool or returned by one."""
        return self.model_copy(update={"turns": [turn.rewritten(rewrite) for turn in self.turns]})


Source = Mapping[str, Callable[[], Conversation]]
"""Conversations by id, the newest first. Each is read only when asked for."""


def is_mcp(call: ToolCall) -> bool:
    return call.name.startswith("mcp_")


def skipped(what: str, found: Iterable[str], known: Collection[str]) -> list[str]:
    """A gap for the records that a reader has to pass over, so that none goes silently."""
    unknown = listed(brief(name) for name in found if name not in known)
    return [f"Records with an unknown {what} are left out: {unknown}."] if unknown else []


def turns_of(messages: Iterable[Message]) -> list[Turn]:
    """A reply without calls that is not the last of its turn was sent back by Hermes: it goes."""
    turns: list[Turn] = []
    for message in messages:
        if message.role is Role.USER and not is_nudge(message.text):
            unanswered = turns and not turns[-1].steps and turns[-1].answer is None
            earlier = f"{turns.pop().request}\n\n" if unanswered else ""
            turns.append(Turn(request=earlier + message.text))
        elif message.role is Role.ASSISTANT and turns:
            turns[-1] = _continued(turns[-1], message)
    return turns


def _continued(turn: Turn, reply: Message) -> Turn:
    if not reply.calls:
        # Hermes stores this word in place of an empty reply.
        is_empty = reply.text.strip() in ("", "(empty)")
        return turn if is_empty else turn.model_copy(update={"answer": reply.text})
    step = Reply(reply.text, [_unwrapped(interpret(call)) for call in reply.calls])
    return Turn(request=turn.request, steps=[*turn.steps, step])


def _unwrapped(call: ToolCall) -> ToolCall:
    """An MCP server's JSON reaches the model as text inside Hermes's own JSON."""
    returned = result_object(call.result or "").get("result") if is_mcp(call) else None
    if isinstance(returned, str) and isinstance(data := parse(returned), dict | list):
        return call.model_copy(update={"result": json.dumps({"result": data})})
    return call


def _rewritten(call: ToolCall, rewrite: Callable[[str], str]) -> ToolCall:
    """A result's JSON is rewritten value by value, since escapes hide what is in it."""
    rewritten = map_texts(call.model_dump(exclude={"id", "name", "result"}), rewrite)
    if fields := parse(json.dumps(result_object(call.result or ""))):
        rewritten["result"] = json.dumps(map_texts(fields, rewrite), ensure_ascii=False)
    elif call.result:
        rewritten["result"] = rewrite(call.result)
    return call.model_copy(update=rewritten)


def map_texts(data: Any, rewrite: Callable[[str], str]) -> Any:
    match data:
        case str():
            return rewrite(data)
        case list():
            return [map_texts(item, rewrite) for item in data]
        case dict():
            return {rewrite(key): map_texts(value, rewrite) for key, value in data.items()}
    return data
