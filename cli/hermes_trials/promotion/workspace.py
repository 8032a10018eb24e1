"""The files that a recorded agent found and changed, as far as its tool calls show them."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from hermes_trials.promotion.conversation import WRITING_TOOLS, Conversation
from hermes_trials.promotion.masking import is_secret_file
from trials_shared.trajectory import ToolCall
from trials_worker.hermes.tool_results import result_object
from trials_worker.lenient_json import as_text

_FILE_TOOLS = ("read_file", *WRITING_TOOLS)
_NUMBERED = re.compile(r" *(\d+)\|(.*)", re.DOTALL)


@dataclass
class Workspace:
    files: dict[str, str] = field(default_factory=dict)
    """The text of each file that was read before it was changed."""
    changes: dict[str, ToolCall] = field(default_factory=dict)
    """The last call that wrote to each file, or tried to."""
    gaps: list[str] = field(default_factory=list)


def relocated(conversation: Conversation) -> Conversation:
    """With paths relative to the agent's folder, which is somewhere else in a trial."""
    folder = (conversation.folder or _guess_folder(conversation.calls)).rstrip("/")
    if not folder.startswith("/"):
        return conversation
    path = re.compile(rf"(?<![\w./~-]){re.escape(folder)}(?:(/)(?=[\w.])|(?![\w.-]))")
    return conversation.rewritten(lambda text: path.sub(lambda it: "" if it[1] else ".", text))


def _guess_folder(calls: list[ToolCall]) -> str:
    paths = [as_text(call.arguments.get("path")) for call in calls if call.name in _FILE_TOOLS]
    folders = [posixpath.dirname(path) for path in paths if path.startswith("/")]
    common = posixpath.commonpath(folders) if folders else ""
    return common if common.count("/") > 1 else ""


def recover(calls: list[ToolCall]) -> Workspace:
    workspace = Workspace()
    for path, call in _file_calls(calls, workspace):
        is_known = path in workspace.files or path in workspace.changes
        if call.name == "read_file" and not is_known and not call.error:
            _recover_file(path, call, workspace)
        elif call.name != "read_file":
            workspace.changes[path] = call
            if call.name == "patch" and not is_known:
                workspace.gaps.append(f"{path} was changed but never read: add it under `files`.")
    return workspace


def _file_calls(calls: list[ToolCall], workspace: Workspace) -> Iterator[tuple[str, ToolCall]]:
    for call in calls:
        if call.name == "terminal":
            _forget_removed(as_text(call.arguments.get("command")), workspace)
        if call.name not in _FILE_TOOLS or not as_text(call.arguments.get("path")):
            continue
        path = posixpath.normpath(as_text(call.arguments["path"]))
        if path.startswith(("/", "~")) or path.split("/")[0] in (".", ".."):
            workspace.gaps.append(f"{path} is outside the agent's folder, so a trial lacks it.")
        else:
            yield path, call


def _forget_removed(command: str, workspace: Workspace) -> None:
    if re.search(r"\b(rm|mv)\b", command):
        for path in [path for path in workspace.changes if path.split("/")[0] in command]:
            del workspace.changes[path]


def _recover_file(path: str, call: ToolCall, workspace: Workspace) -> None:
    if is_secret_file(path):
        workspace.gaps.append(f"{path} may hold secrets, so it is left out.")
        return
    result = result_object(call.result or "")
    lines = [_NUMBERED.fullmatch(line) for line in as_text(result.get("content")).split("\n")]
    numbered = [line for line in lines if line]
    if not numbered:
        workspace.gaps.append(f"The text of {path} was not recorded: add it under `files`.")
        return
    workspace.files[path] = "\n".join(line[2] for line in numbered)
    is_cut = result.get("truncated") or any(it[2].endswith("... [truncated]") for it in numbered)
    if is_cut or numbered[0][1] != "1" or len(numbered) < len(lines):
        workspace.gaps.append(f"Only a part of {path} was read, and the case has only that part.")
