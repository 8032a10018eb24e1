"""Anthropic's Messages."""

from typing import Any

from trials_shared.providers import Usage
from trials_worker.gateway.dialects.dialect import (
    ModelReply,
    ModelRequest,
    last_user_text,
    offered_tool,
    other_keys,
    tool_call,
)
from trials_worker.lenient_json import as_count, as_object, as_objects, as_text

PATH = "/v1/messages"


def read_request(body: dict[str, Any]) -> ModelRequest:
    messages = as_objects(body.get("messages"))
    return ModelRequest(
        system=as_text(body.get("system")),
        last_user_text=last_user_text(messages),
        tools=[offered_tool(tool, "input_schema") for tool in as_objects(body.get("tools"))],
        tool_results={
            as_text(block.get("tool_use_id")): as_text(block.get("content"))
            for message in messages
            for block in as_objects(message.get("content"))
            if block.get("type") == "tool_result"
        },
        parameters=other_keys(body, "system", "messages", "tools"),
    )


def read_reply(events: list[dict[str, Any]]) -> ModelReply:
    blocks: list[dict[str, Any]] = []
    usage: dict[str, Any] = {}
    error: dict[str, Any] = {}
    for event in events:
        message = as_object(event.get("message")) or event
        usage |= {key: count for key, count in as_object(message.get("usage")).items() if count}
        error = as_object(event.get("error")) or error
        blocks += as_objects(message.get("content") or [event.get("content_block")])
        if event.get("type") == "content_block_delta" and blocks:
            for key, piece in as_object(event.get("delta")).items():
                if key in ("text", "thinking", "partial_json"):
                    blocks[-1][key] = as_text(blocks[-1].get(key)) + as_text(piece)
    return ModelReply(
        text=as_text(blocks),
        reasoning="".join(as_text(block.get("thinking")) for block in blocks),
        calls=[
            tool_call(use.get("id"), use.get("name"), use.get("partial_json") or use.get("input"))
            for use in blocks
            if use.get("type") == "tool_use"
        ],
        usage=_usage(usage),
        error=error,
    )


def question(model: str, system: str, user: str) -> dict[str, Any]:
    messages = [{"role": "user", "content": user}]
    return {"model": model, "system": system, "messages": messages, "max_tokens": 4096}


def _usage(usage: dict[str, Any]) -> Usage:
    read = as_count(usage.get("cache_read_input_tokens"))
    written = as_count(usage.get("cache_creation_input_tokens"))
    return Usage(
        # This API counts cached tokens apart from `input_tokens`.
        input_tokens=as_count(usage.get("input_tokens")) + read + written,
        output_tokens=as_count(usage.get("output_tokens")),
        cache_read_tokens=read,
        cache_write_tokens=written,
    )
