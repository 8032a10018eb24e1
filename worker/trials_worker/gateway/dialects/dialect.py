"""What the gateway reads from a request and a reply, whatever the API."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from trials_shared.providers import Usage
from trials_shared.trajectory import OfferedTool, ToolCall
from trials_worker.lenient_json import as_object, as_text, parse


@dataclass
class ModelRequest:
    system: str
    last_user_text: str
    tools: list[OfferedTool]
    tool_results: dict[str, str]
    parameters: dict[str, Any]


@dataclass
class ModelReply:
    text: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    error: dict[str, Any] = field(default_factory=dict)
    """Providers also report trouble inside a reply whose status is 200."""


class Dialect(Protocol):
    PATH: str

    def read_request(self, body: dict[str, Any]) -> ModelRequest: ...

    def read_reply(self, events: list[dict[str, Any]]) -> ModelReply:
        """From the events of a stream, or from the one body of a reply that was not streamed."""

    def question(self, model: str, system: str, user: str) -> dict[str, Any]: ...


def events_in(body: bytes) -> list[dict[str, Any]]:
    if body.lstrip().startswith(b"{"):
        return [as_object(parse(body))]
    return [as_object(parse(line[5:])) for line in body.splitlines() if line.startswith(b"data:")]


def offered_tool(tool: dict[str, Any], schema_key: str) -> OfferedTool:
    return OfferedTool(
        name=as_text(tool.get("name") or tool.get("type")),
        description=as_text(tool.get("description")),
        parameters=as_object(tool.get(schema_key)),
    )


def tool_call(call_id: Any, name: Any, arguments: Any) -> ToolCall:
    value = parse(arguments.strip() or "{}") if isinstance(arguments, str) else arguments or {}
    return ToolCall(
        id=as_text(call_id),
        name=as_text(name),
        arguments=as_object(value),
        malformed_arguments=None if isinstance(value, dict) else str(arguments),
    )


def last_user_text(messages: list[dict[str, Any]]) -> str:
    is_users = messages and messages[-1].get("role") == "user"
    return as_text(messages[-1].get("content")) if is_users else ""


def other_keys(body: dict[str, Any], *read: str) -> dict[str, Any]:
    return {key: value for key, value in body.items() if key not in read}
