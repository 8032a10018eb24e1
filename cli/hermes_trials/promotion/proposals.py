"""Checks to start from: a success should stay as it was, and a failure should not come back."""

import re
from collections.abc import Iterator
from typing import Any

from hermes_trials.promotion.conversation import Conversation, is_mcp
from hermes_trials.promotion.mocks import server_and_tool
from hermes_trials.promotion.workspace import Workspace
from trials_shared.tool_names import canonical
from trials_shared.trajectory import ToolCall
from trials_worker.checks.kinds.tools import LOOKUP_TOOLS
from trials_worker.lenient_json import as_text

WrittenCheck = dict[str, Any]

_WITH_DIGIT = re.compile(r"(?<![\w.-])(?=[\w.-]{0,40}\d)\w[\w.-]{1,40}\w(?![\w-])")
_MAX_QUOTE = 60


def checks_for_success(conversation: Conversation, workspace: Workspace) -> list[WrittenCheck]:
    calls = conversation.calls
    checks = [
        *(
            _file_check(*change, workspace)
            for change in workspace.changes.items()
            if _ok(change[1])
        ),
        *_distinct([_tool_check(call) for call in calls if _ok(call) and _is_telling(call)]),
        *({"answer_contains": fact} for fact in _facts(conversation)),
    ]
    if calls:
        checks.append({"max_tool_errors": _errors(calls)})
    return checks or [{"answer_matches": r"\S"}]


def checks_for_failure(conversation: Conversation, workspace: Workspace) -> list[WrittenCheck]:
    checks = list(_against_errors(conversation, workspace))
    for number, turn in enumerate(conversation.turns, 1):
        if turn.answer is None:
            checks.append({"answer_matches": r"\S"} | _in_turn(number, conversation))
    if not checks:
        # Nothing else went wrong that a record would show, so it was the answer.
        wrong = _first_line(conversation.turns[-1].answer or "")
        checks.append({"answer_excludes": wrong} | _in_turn(len(conversation.turns), conversation))
    return [check | {"severity": "fixed"} for check in checks]


def _against_errors(conversation: Conversation, workspace: Workspace) -> Iterator[WrittenCheck]:
    if failed := [call for turn in conversation.turns for call in turn.failed_calls()]:
        for path, call in workspace.changes.items():
            if call.error:
                yield _file_check(path, call, workspace)
        yield {"max_tool_errors": _errors(conversation.calls) - len(failed)}


def _file_check(path: str, call: ToolCall, workspace: Workspace) -> WrittenCheck:
    """A real model words a new file its own way. In an old one, only the change tells."""
    before = workspace.files.get(path)
    written = as_text(call.arguments.get("new_string") or call.arguments.get("content"))
    added = "\n".join(line for line in written.splitlines() if line.strip() not in (before or ""))
    if before is None or not added.strip():
        return {"file_exists": path}
    return {"file_contains": {"path": path, "text": _first_line(added)}}


def _tool_check(call: ToolCall) -> WrittenCheck:
    if call.name == "skill_view":
        return {"skill_loaded": call.arguments["name"]}
    return {"tool_called": server_and_tool(call)[1] if is_mcp(call) else canonical(call.name)}


def _is_telling(call: ToolCall) -> bool:
    if call.name == "skill_view":
        return bool(as_text(call.arguments.get("name")))
    return bool(call.name) and call.name not in LOOKUP_TOOLS


def _facts(conversation: Conversation) -> list[str]:
    """Ids and amounts in the answer, which any wording of it would have to repeat."""
    results = "\n".join(call.result or "" for call in conversation.calls)
    stated = _WITH_DIGIT.findall(conversation.turns[-1].answer or "")
    return [fact for fact in dict.fromkeys(stated) if fact in results or not results][:2]


def _ok(call: ToolCall) -> bool:
    return call.error is None


def _errors(calls: list[ToolCall]) -> int:
    return sum(call.error is not None for call in calls)


def _first_line(text: str) -> str:
    return text.strip().splitlines()[0][:_MAX_QUOTE].strip()


def _in_turn(number: int, conversation: Conversation) -> WrittenCheck:
    return {"turn": number} if len(conversation.turns) > 1 else {}


def _distinct(checks: list[WrittenCheck]) -> list[WrittenCheck]:
    return list({str(check): check for check in checks}.values())
