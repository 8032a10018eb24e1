"""OpenAI's Chat Completions."""

from collections import defaultdict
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

PATH = "/chat/completions"


def read_request(body: dict[str, Any]) -> ModelRequest:
    messages = as_objects(body.get("messages"))
    return ModelRequest(
        system="\n".join(
            as_text(message.get("content"))
            for message in messages
            if message.get("role") in ("system", "developer")
        ),
        last_user_text=last_user_text(messages),
        tools=[
            offered_tool(as_object(tool.get("function")) or tool, "parameters")
            for tool in as_objects(body.get("tools"))
        ],
        tool_results={
            as_text(message.get("tool_call_id")): as_text(message.get("content"))
            for message in messages
            if message.get("role") == "tool"
        },
        parameters=other_keys(body, "messages", "tools"),
    )


def read_reply(events: list[dict[str, Any]]) -> ModelReply:
    reply = ModelReply()
    calls: dict[tuple[int, str], dict[str, str]] = defaultdict(lambda: defaultdict(str))
    ids: dict[int, str] = {}
    for event in events:
        reply.error = as_object(event.get("error")) or reply.error
        if usage := as_object(event.get("usage")):
            reply.usage = _usage(usage)
        for choice in as_objects(event.get("choices"))[:1]:
            part = as_object(choice.get("delta") or choice.get("message"))
            reply.text += as_text(part.get("content"))
            reply.reasoning += as_text(part.get("reasoning") or part.get("reasoning_content"))
            for position, piece in enumerate(as_objects(part.get("tool_calls"))):
                # Some providers give every call the index 0, and only a new id tells them apart.
                index = as_count(piece.get("index", position))
                ids[index] = as_text(piece.get("id")) or ids.get(index, "")
                call, function = calls[index, ids[index]], as_object(piece.get("function"))
                call["name"] = as_text(function.get("name")) or call["name"]
                call["arguments"] += as_text(function.get("arguments"))
    reply.calls = [
        tool_call(call_id, call["name"], call["arguments"]) for (_, call_id), call in calls.items()
    ]
    return reply


def question(model: str, system: str, user: str) -> dict[str, Any]:
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    return {"model": model, "messages": messages}


def _usage(usage: dict[str, Any]) -> Usage:
    details = as_object(usage.get("prompt_tokens_details"))
    return Usage(
        input_tokens=as_count(usage.get("prompt_tokens")),
        output_tokens=as_count(usage.get("completion_tokens")),
        cache_read_tokens=as_count(details.get("cached_tokens")),
        cache_write_tokens=as_count(details.get("cache_write_tokens")),
    )
