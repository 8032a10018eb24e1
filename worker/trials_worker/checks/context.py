"""All that a check may look at."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from trials_shared.outcome import Ending
from trials_shared.providers import Usage
from trials_shared.trajectory import Trajectory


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
