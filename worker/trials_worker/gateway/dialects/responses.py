"""OpenAI's Responses."""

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

PATH = "/responses"


def read_request(body: dict[str, Any]) -> ModelRequest:
    items = as_objects(body.get("input"))
    return ModelRequest(
        system=as_text(body.get("instructions")),
        last_user_text=last_user_text(items) if items else as_text(body.get("input")),
        tools=[offered_tool(tool, "parameters") for tool in as_objects(body.get("tools"))],
        tool_results={
            as_text(item.get("call_id")): as_text(item.get("output"))
            for item in _of_type("function_call_output", items)
        },
        parameters=other_keys(body, "instructions", "input", "tools"),
    )


def read_reply(events: list[dict[str, Any]]) -> ModelReply:
    response: dict[str, Any] = {}
    error: dict[str, Any] = {}
    for event in events:
        response = as_object(event.get("response")) or (event if "output" in event else response)
        error = event if event.get("type") == "error" else as_object(event.get("error")) or error
    # Some providers leave the last event's `output` empty, and a stream that is cut has none.
    done = [event.get("item") for event in _of_type("response.output_item.done", events)]
    items = as_objects(response.get("output")) or as_objects(done)
    usage = as_object(response.get("usage"))
    cached = as_object(usage.get("input_tokens_details")).get("cached_tokens")
    return ModelReply(
        text="\n".join(as_text(item.get("content")) for item in _of_type("message", items)),
        reasoning="\n".join(as_text(item.get("summary")) for item in _of_type("reasoning", items)),
        calls=[
            tool_call(item.get("call_id"), item.get("name"), item.get("arguments"))
            for item in _of_type("function_call", items)
        ],
        usage=Usage(
            input_tokens=as_count(usage.get("input_tokens")),
            output_tokens=as_count(usage.get("output_tokens")),
            cache_read_tokens=as_count(cached),
        ),
        error=as_object(response.get("error")) or error,
    )


def question(model: str, system: str, user: str) -> dict[str, Any]:
    return {"model": model, "instructions": system, "input": user, "store": False}


def _of_type(kind: str, items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [item for item in items if item.get("type") == kind]
