"""All that a check may look at."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from trials_shared.outcome import Ending
from trials_shared.providers import Usage
from trials_shared.suite import Severity
from trials_shared.tool_names import is_named
from trials_shared.trajectory import ToolCall, Trajectory

MAX_READ_BYTES = 8 * 2**20
"""The largest file that `Workspace.read` gives."""


class CommandResult(NamedTuple):
    exit_code: int | None
    """None if the command ran out of time."""
    output: str


class FileTooLargeError(Exception):
    """The message names the file and the limit."""


class Workspace(Protocol):
    """The agent's folder, after the agent and all its processes have ended."""

    def exists(self, path: str) -> bool: ...

    def read(self, path: str) -> bytes | None:
        """None unless `path` is a regular file in the workspace. May raise `FileTooLargeError`."""

    def run(self, command: str) -> CommandResult: ...


@dataclass(frozen=True)
class Context:
    trajectory: Trajectory
    workspace: Workspace
    files_before: Mapping[str, str]
    """The SHA-256 of each file in the workspace as the agent found it."""
    ending: Ending
    seconds: float
    usage: Usage
    cost: float | None
    mcp_servers: tuple[str, ...] = ()
    ask_judge: Callable[[str, str], str] | None = None
    """Takes a system prompt and a user message, and gives the judge model's reply."""
    turn: int | None = None
    """The turn that the check at hand names. Grading sets this and `severity`."""
    severity: Severity = Severity.NORMAL

    @property
    def cut_short(self) -> bool:
        return self.ending is not Ending.COMPLETED

    @property
    def answer(self) -> str:
        """The last reply, of the check's turn if it names one."""
        return self.trajectory.answer(self.turn)

    @property
    def calls(self) -> list[ToolCall]:
        """The tool calls in order, of the check's turn if it names one."""
        return self.trajectory.calls(self.turn)

    def is_named(self, tool: str, wanted: str) -> bool:
        return is_named(tool, wanted, self.mcp_servers)

    def offers_tool(self, wanted: str) -> bool | None:
        """None if no request passed the gateway, so that nobody knows."""
        offered = self.trajectory.tools_offered
        if not offered and self.trajectory.prompt is None:
            return None
        return any(self.is_named(tool, wanted) for tool in offered)
