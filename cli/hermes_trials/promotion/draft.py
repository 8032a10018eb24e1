"""The case that a conversation becomes."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from hermes_trials.promotion.conversation import Conversation, Reply, Turn, map_texts
from hermes_trials.promotion.masking import MASK, Masker
from hermes_trials.promotion.mocks import mock_gaps, mock_tools
from hermes_trials.promotion.proposals import checks_for_failure, checks_for_success
from hermes_trials.promotion.workspace import recover, relocated
from trials_shared.trajectory import ToolCall

_NO_ANSWER = "(No answer was recorded.)"
_NO_TEXT = "(No text was recorded.)"
_WORDS_IN_ID = 5
_LONGEST_ID = 40

_RUNS_AGAIN = "Recorded commands run again in each trial, without the files and programs they had."
_TOOL_GAPS = {
    "terminal": _RUNS_AGAIN,
    "execute_code": _RUNS_AGAIN,
    "delegate_task": "Subagents' replies are not in the script, so use a real model for this case.",
    "web_": "A trial has no network unless its version allows it, so web tools will fail.",
    "browser_": "A trial has no network unless its version allows it, so web tools will fail.",
}


class Draft(NamedTuple):
    case: dict[str, Any]
    """As it is written in a suite."""
    origin: str
    gaps: list[str]

    @property
    def masks(self) -> int:
        return str(self.case).count(MASK)


def draft_case(
    recorded: Conversation, masker: Masker, case_id: str | None = None, failed: bool | None = None
) -> Draft:
    """`failed` overrules what the record suggests."""
    conversation = relocated(masker.conversation(recorded))
    failure = conversation.failure if failed is not False else None
    if failed and failure is None:
        failure = "its answer was wrong"
    workspace = recover(conversation.calls)
    propose = checks_for_failure if failure else checks_for_success
    requests = [_request(turn) for turn in conversation.turns]
    case = {
        "id": case_id or _slug(requests[0]),
        **({"turns": requests} if len(requests) > 1 else {"input": requests[0]}),
        "tags": ["production"],
        # A key of several lines shows only now that the line numbers are gone.
        "files": map_texts(workspace.files, masker.text),
        "mock_tools": mock_tools(conversation.calls),
        "checks": propose(conversation, workspace),
        "script": [step for turn in conversation.turns for step in _script(turn)],
    }
    gaps = [*conversation.gaps, *workspace.gaps, *mock_gaps(conversation.calls)]
    gaps += _replay_gaps(conversation)
    if any("answer_excludes" in check for check in case["checks"]):
        gaps.append("The script repeats the wrong answer, so use a real model for this case.")
    day = f" of {conversation.started:%Y-%m-%d}" if conversation.started else ""
    return Draft(
        case={key: value for key, value in case.items() if value},
        origin=f"From conversation {conversation.id}{day}{f': {failure}' if failure else ''}.",
        gaps=list(dict.fromkeys(gaps)),
    )


def _request(turn: Turn) -> str:
    text = turn.request.replace("\0", "")
    return text if text.strip() else _NO_TEXT


def _slug(request: str) -> str:
    words = re.findall(r"[^\W_]+", request.lower())
    return "-".join(words[:_WORDS_IN_ID])[:_LONGEST_ID].rstrip("-") or "promoted"


def _script(turn: Turn) -> list[dict[str, Any]]:
    """Every turn needs a last word, or its replay would run on into the next one's steps."""
    return [*map(_step, turn.steps), {"say": turn.answer or _NO_ANSWER}]


def _step(reply: Reply) -> dict[str, Any]:
    calls = [_call(call) for call in reply.calls]
    said = {"say": reply.text} if reply.text.strip() else {}
    return said | {"call": calls if len(calls) > 1 else calls[0]}


def _call(call: ToolCall) -> dict[str, Any]:
    return {"name": call.name, "args": call.malformed_arguments or call.arguments}


def _replay_gaps(conversation: Conversation) -> Iterator[str]:
    for number, turn in enumerate(conversation.turns, 1):
        if turn.answer is None:
            yield f"Turn {number} has no recorded answer; the script has a stand-in."
    for call in conversation.calls:
        yield from (gap for prefix, gap in _TOOL_GAPS.items() if call.name.startswith(prefix))
        if call.result is None or not call.name:
            yield f"A call of {call.name or 'an unnamed tool'} was not recorded in full."
