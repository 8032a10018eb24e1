"""The scripted model: a provider that answers from a case's `script`."""

import json
import random
import secrets
from collections import Counter
from itertools import zip_longest
from typing import Any

import httpx

from trials_shared.providers import Model, Price
from trials_shared.script import Step
from trials_shared.suite import Case
from trials_shared.tool_names import canonical
from trials_worker.gateway.dialects import chat
from trials_worker.gateway.wire import BYTES_PER_TOKEN
from trials_worker.hermes.state_db import is_nudge
from trials_worker.lenient_json import as_object, as_objects, as_text, parse

# Not on loopback, where Hermes would treat it as a local model and behave differently.
SCRIPTED_MODEL = Model(
    name="scripted",
    base_url="https://scripted.hermes-trials.test/v1",
    price=Price(input=0, output=0),
)


class ScriptedModel(httpx.BaseTransport):
    def __init__(self, case: Case, seed: str, *, has_tools: bool) -> None:
        """An agent that never offers tools has no asides: all its requests follow the script."""
        self._script = case.script or [Step(say=case.script_aside)]
        self._aside = Step(say=case.script_aside)
        self._seed, self._has_tools = seed, has_tools
        self._errors: Counter[int] = Counter()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if not request.url.path.endswith("/chat/completions"):
            return httpx.Response(404, json={"error": {"message": "only chat is scripted"}})
        body = as_object(parse(request.content))
        messages = as_objects(body.get("messages"))
        position = _position(messages)
        is_aside = self._has_tools and not body.get("tools")
        step = self._aside if is_aside else self._step(position)
        if step.error:
            self._errors[position] += 1
            return httpx.Response(
                step.error.status, json={"error": {"message": step.error.message}}
            )
        offered = {canonical(tool.name): tool.name for tool in chat.read_request(body).tools}
        message = _message(step, offered)
        return _completion(message, request.content, body.get("stream"))

    def _step(self, position: int) -> Step:
        """Hermes adds requests of its own, so a step follows from the conversation alone."""
        step = self._script[min(position, len(self._script) - 1)]
        chance = random.Random(f"{self._seed}/{position}/{self._errors[position]}")
        while step.choose:
            step = chance.choices(step.choose, [choice.weight for choice in step.choose])[0]
        return step


def _position(messages: list[dict[str, Any]]) -> int:
    """The replies so far. One that Hermes sent back with a nudge is no part of the conversation."""
    nudged = [m.get("role") == "user" and is_nudge(as_text(m.get("content"))) for m in messages]
    return sum(
        message.get("role") == "assistant" and not sent_back
        for message, sent_back in zip_longest(messages, nudged[1:])
    )


def _message(step: Step, offered: dict[str, str]) -> dict[str, Any]:
    """Like a real model, it spells a tool's name as it was offered."""
    calls = [
        {
            "index": index,
            "id": f"call_{secrets.token_hex(12)}",
            "type": "function",
            "function": {
                "name": offered.get(canonical(call.name), call.name),
                "arguments": call.args if isinstance(call.args, str) else json.dumps(call.args),
            },
        }
        for index, call in enumerate(step.call)
    ]
    return {"role": "assistant", "content": step.say} | ({"tool_calls": calls} if calls else {})


def _completion(message: dict[str, Any], request: bytes, streamed: object) -> httpx.Response:
    read, written = len(request) // BYTES_PER_TOKEN, len(json.dumps(message)) // BYTES_PER_TOKEN
    finish = "tool_calls" if "tool_calls" in message else "stop"
    completion = {
        "id": "scripted",
        "object": "chat.completion.chunk" if streamed else "chat.completion",
        "created": 0,
        "model": SCRIPTED_MODEL.name,
        "choices": [
            {"index": 0, "delta" if streamed else "message": message, "finish_reason": finish}
        ],
        "usage": {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        },
    }
    if not streamed:
        return httpx.Response(200, json=completion)
    stream = f"data: {json.dumps(completion)}\n\ndata: [DONE]\n\n"
    return httpx.Response(200, content=stream, headers={"content-type": "text/event-stream"})
