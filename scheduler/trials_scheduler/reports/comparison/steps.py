"""A trajectory as a list of steps: what the user said, each tool call, and each reply."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from trials_shared.tool_names import canonical
from trials_shared.trajectory import Message, Role, ToolCall, Trajectory

UNNAMED = ""
"""The name of the one field of a result or of arguments that are no JSON object."""


class Kind(StrEnum):
    USER = "user"
    CALL = "call"
    REPLY = "reply"


@dataclass(frozen=True)
class Step:
    kind: Kind
    turn: int
    by_subagent: bool = False
    text: str = ""
    """Of a call, what the model said along with it."""
    reasoning: str = ""
    tool: str = ""
    arguments: Mapping[str, str] = field(default_factory=dict)
    result: Mapping[str, str] | None = None
    """None if the call never returned."""
    error: str | None = None

    @property
    def place(self) -> tuple[int, bool, Kind, str]:
        """Steps of two trajectories that agree in this belong side by side."""
        return self.turn, self.by_subagent, self.kind, canonical(self.tool)

    @property
    def title(self) -> str:
        title = {Kind.USER: "User", Kind.CALL: self.tool, Kind.REPLY: "Reply"}[self.kind]
        return f"{title} (subagent)" if self.by_subagent else title


def steps_of(trajectory: Trajectory) -> list[Step]:
    return [step for message in trajectory.messages for step in _steps(message)]


def _steps(message: Message) -> Iterator[Step]:
    kind = Kind.USER if message.role is Role.USER else Kind.REPLY
    by_subagent = message.child_session is not None
    words = Step(kind, message.turn, by_subagent, message.text, message.reasoning)
    if not message.calls:
        yield words
    for call in message.calls:
        yield _with_call(words, call)
        words = replace(words, text="", reasoning="")


def _with_call(words: Step, call: ToolCall) -> Step:
    malformed = call.malformed_arguments
    return replace(
        words,
        kind=Kind.CALL,
        tool=call.name,
        arguments=_fields(call.arguments) if malformed is None else {UNNAMED: malformed},
        result=None if call.result is None else _result_fields(call.result),
        error=call.error,
    )


def _result_fields(result: str) -> dict[str, str]:
    try:
        value = json.loads(result)
        if isinstance(value, dict) and value:
            return _fields({name: each for name, each in value.items() if each is not None})
    except (ValueError, RecursionError):
        pass
    return {UNNAMED: result}


def _fields(values: Mapping[str, object]) -> dict[str, str]:
    return {name: _as_text(value) for name, value in values.items()}


def _as_text(value: object) -> str:
    """Text stays bare unless it would pass for another value: `"2"` is not `2`."""
    if isinstance(value, str) and value and not _reads_as_json(value):
        return value
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _reads_as_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return "\n" not in text
