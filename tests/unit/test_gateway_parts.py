import json
from collections import Counter
from types import SimpleNamespace

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import provider
from trials_shared.providers import Api, Provider, Usage
from trials_shared.suite import Case, MockTool
from trials_shared.version import ToolSchema
from trials_worker.gateway.dialects import chat
from trials_worker.gateway.dialects.dialect import events_in
from trials_worker.gateway.mock_tools import MockServer
from trials_worker.gateway.routes import DIALECTS, Route
from trials_worker.gateway.scripted import ScriptedModel
from trials_worker.lenient_json import parse

ENCODERS = {
    Api.CHAT: provider.chat,
    Api.ANTHROPIC: provider.anthropic,
    Api.RESPONSES: provider.responses,
}
KEYS = """choices delta message content text tool_calls function arguments usage error type output
response item input messages tools role name id index content_block system""".split()  # noqa: SIM905
SHAPES = st.recursive(
    st.none()
    | st.integers()
    | st.sampled_from(["tool_use", "function_call", "content_block_delta", "x"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=6)
    ),
)


@pytest.mark.parametrize("api", Api)
@pytest.mark.parametrize("streamed", [False, True])
def test_every_dialect_reads_the_same_reply(api, streamed):
    def read(reply):
        whole, events = ENCODERS[api](reply)
        return DIALECTS[api].read_reply(events if streamed else [whole])

    said, called = read(provider.Say("Grüße")), read(provider.Call("t", {"a": [1]}, "id"))
    assert said.text == "Grüße"
    assert [(c.id, c.name, c.arguments) for c in called.calls] == [("id", "t", {"a": [1]})]
    assert said.usage == Usage(input_tokens=1000, cache_read_tokens=400, output_tokens=50)


@pytest.mark.parametrize("api", Api)
@given(body=st.dictionaries(st.sampled_from(KEYS), SHAPES))
def test_no_shape_of_json_breaks_a_dialect(api, body):
    assert isinstance(DIALECTS[api].read_request(body).system, str)
    assert isinstance(DIALECTS[api].read_reply([body, body]).text, str)


def test_half_a_surrogate_pair_is_replaced_and_the_rest_is_kept():
    assert parse(r'["\ud800x", "\ud83d\ude00", "\\ud800"]') == ["\ufffdx", "😀", r"\ud800"]


def scripted_reply(script, messages=(), seed="0", tools=("terminal",)):
    model = ScriptedModel(Case(id="c", script=script, script_aside="aside"), seed, has_tools=True)
    body = {"messages": list(messages), "tools": [{"function": {"name": name}} for name in tools]}
    response = model.handle_request(
        httpx.Request("POST", "https://m.test/chat/completions", json=body)
    )
    return chat.read_reply(events_in(response.read()))


def test_the_script_follows_the_conversation_and_its_last_step_repeats():
    script, reply = [{"say": "one"}, {"say": "two"}], {"role": "assistant"}
    nudge = {"role": "user", "content": "[System: You edited code"}
    assert [scripted_reply(script, [reply] * count).text for count in range(3)] == [
        "one",
        "two",
        "two",
    ]
    assert scripted_reply(script, [reply, nudge]).text == "one"
    assert scripted_reply(script, tools=()).text == "aside"


def test_choose_is_seeded_and_weighted():
    script = [{"choose": [{"weight": 9, "say": "often"}, {"weight": 1, "say": "seldom"}]}]
    draws = [scripted_reply(script, seed=str(seed)).text for seed in range(300)]
    assert draws[:20] == [scripted_reply(script, seed=str(seed)).text for seed in range(20)]
    assert 15 <= Counter(draws)["seldom"] <= 45


def test_a_scripted_call_is_spelled_as_the_release_offers_it():
    reply = scripted_reply([{"call": {"name": "mcp__shop__get"}}], tools=["mcp_shop_get"])
    assert reply.calls[0].name == "mcp_shop_get"


def test_a_mock_gives_the_first_matching_reply_and_lists_the_versions_schemas():
    replies = [
        {"args": {"id": {"regex": "^A"}}, "result": {"ok": 1}},
        {"args": {"id": "AB"}, "error": "late"},
    ]
    server = MockServer({"get": MockTool(replies=replies)}, {"get": ToolSchema(description="new")})

    def ask(method, **params):
        return server.answer({"id": 1, "method": method, "params": params})["result"]

    found, missed = (ask("tools/call", name="get", arguments={"id": id}) for id in ("AB", "B"))
    assert (json.loads(found["content"][0]["text"]), found["isError"]) == ({"ok": 1}, False)
    assert missed["isError"]
    assert [tool["description"] for tool in ask("tools/list")["tools"]] == ["new"]


@pytest.mark.parametrize("providers_port", [8000, 40001])
def test_a_route_holds_also_when_the_sandbox_drew_the_providers_own_port(providers_port):
    base = f"http://127.0.0.1:{providers_port}/v1"
    upstream = SimpleNamespace(provider=Provider(base_url=base))
    route = Route(upstream, "http://127.0.0.1:40001/providers/0")
    asked = f"{route.url}/chat/completions"
    assert route.endpoint(asked) == "/chat/completions"
    assert route.outside(asked) == f"{base}/chat/completions"
