"""Recorded MCP calls as `mock_tools`, so that a replay needs no server."""

from collections.abc import Iterator
from typing import Any

from hermes_trials.promotion.conversation import is_mcp
from trials_shared.trajectory import ToolCall
from trials_worker.hermes.tool_results import result_object

_TYPES = {bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


def server_and_tool(call: ToolCall) -> tuple[str, str]:
    """Up to 0.18.0 one underscore parts the two, and may also be in either; the first is taken."""
    separator = "__" if call.name.startswith("mcp__") else "_"
    server, _, tool = call.name.removeprefix(f"mcp{separator}").partition(separator)
    return server, tool or server


def mock_tools(calls: list[ToolCall]) -> dict[str, Any]:
    servers: dict[str, Any] = {}
    for call in filter(_is_mockable, calls):
        server, name = server_and_tool(call)
        empty = {"schema": {"type": "object", "properties": {}}, "replies": []}
        tool = servers.setdefault(server, {}).setdefault(name, empty)
        for argument, value in call.arguments.items():
            if value is not None:
                tool["schema"]["properties"][argument] = {"type": _TYPES.get(type(value), "string")}
        if all(reply["args"] != call.arguments for reply in tool["replies"]):
            tool["replies"].append({"args": call.arguments, **_reply(call)})
        # Arguments match as a subset and the first match wins.
        tool["replies"].sort(key=lambda reply: -len(reply["args"]))
    return servers


def mock_gaps(calls: list[ToolCall]) -> Iterator[str]:
    first_results: dict[str, str | None] = {}
    for call in filter(_is_mockable, calls):
        server, tool = server_and_tool(call)
        yield f"The mock of {server} has only the recorded tools and replies, and guessed schemas."
        if not call.name.startswith("mcp__") and "_" in tool:
            yield f"{call.name} does not show where its server's name ends; {server} is a guess."
        if first_results.setdefault(f"{call.name} {call.arguments}", call.result) != call.result:
            yield f"{tool} gave different results for the same arguments; its mock gives the first."


def _is_mockable(call: ToolCall) -> bool:
    return is_mcp(call) and call.result is not None and call.malformed_arguments is None


def _reply(call: ToolCall) -> dict[str, Any]:
    envelope = result_object(call.result or "")
    if envelope.get("error"):
        return {"error": str(envelope["error"])}
    return {"result": envelope.get("result", envelope or call.result)}
