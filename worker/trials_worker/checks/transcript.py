"""A conversation as the judge is shown it: plain data, with nothing that names the arm."""

import json
from collections.abc import Iterator

from pydantic import JsonValue

from trials_shared.tool_names import canonical
from trials_shared.trajectory import Message, ToolCall, Trajectory

TOOL_TEXT_BUDGET = 120_000
"""Characters, shared equally between the arguments and results of all calls."""


class Transcript:
    def __init__(self, trajectory: Trajectory, last_turn: int | None) -> None:
        messages = [m for m in trajectory.messages if last_turn is None or m.turn <= last_turn]
        self._share = TOOL_TEXT_BUDGET // max(1, 2 * sum(len(m.calls) for m in messages))
        self._entries: JsonValue = [self._entry(message) for message in messages]

    def as_json(self) -> str:
        """JSON escapes whatever the agent wrote, so no text can pose as the end of the data."""
        text = json.dumps({"conversation": self._entries}, ensure_ascii=False)
        return text.encode(errors="backslashreplace").decode()

    def contains(self, quote: str) -> bool:
        wanted = " ".join(quote.split())
        texts = _texts(self._entries)
        return bool(wanted) and any(wanted in " ".join(text.split()) for text in texts)

    def _entry(self, message: Message) -> JsonValue:
        entry: dict[str, JsonValue] = {
            "turn": message.turn,
            "role": message.role.value,
            "text": message.text,
        }
        if message.child_session:
            entry["subagent"] = True
        if message.calls:
            entry["tool_calls"] = [self._call(call) for call in message.calls]
        return entry

    def _call(self, call: ToolCall) -> JsonValue:
        arguments = call.malformed_arguments or json.dumps(call.arguments, ensure_ascii=False)
        fits = call.malformed_arguments is None and len(arguments) <= self._share
        return {
            "name": canonical(call.name),
            "arguments": call.arguments if fits else self._shorten(arguments),
            "result": call.result and self._shorten(call.result),
        }

    def _shorten(self, text: str) -> str:
        if len(text) <= self._share:
            return text
        half = self._share // 2
        return f"{text[:half]}[… cut for length …]{text[len(text) - half :]}"


def _texts(data: JsonValue) -> Iterator[str]:
    """Every text in `data` that the conversation supplied, and arguments as their JSON too."""
    match data:
        case str():
            yield data
        case list():
            for item in data:
                yield from _texts(item)
        case dict():
            for key, value in data.items():
                if key == "arguments":
                    yield json.dumps(value, ensure_ascii=False)
                if key != "role":
                    yield from _texts(value)
