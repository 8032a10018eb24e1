"""A suite as it is written. The JSON Schema for editors comes from these models too."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, model_validator

from hermes_trials.inputs import limits
from hermes_trials.inputs.version_file import ModelFile, Name, Names, Toolsets, listed
from trials_shared.files import FileOrFolder, RelativePath
from trials_shared.model import Spec
from trials_shared.rules import GateSpec
from trials_shared.script import Step
from trials_shared.suite import MockReply, Severity, SimulatedUser
from trials_shared.version import ToolSchema
from trials_worker.checks.matching import ExpectedArguments

TASK_KEYS = ("input", "input_file", "turns", "user", "cron", "run")


def checked_message(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return _deliverable(text)


def _deliverable(text: str) -> str:
    if "\0" in text:
        raise ValueError("must hold no NUL character, which no command line can carry")
    if len(text.encode()) > limits.MAX_TURN_BYTES:
        raise ValueError(
            f"is longer than the limit of {limits.MAX_TURN_BYTES // limits.MIB} MiB; "
            "put the material in the workspace"
        )
    return text


def _one_line(text: str) -> str:
    if text != text.strip() or len(text.splitlines()) != 1 or "\0" in text:
        raise ValueError("must be one line with no space at either end")
    return text


Message = Annotated[str, AfterValidator(checked_message)]
Paths = Annotated[
    list[FileOrFolder], BeforeValidator(listed, json_schema_input_type=list[str] | str)
]


class UserFile(SimulatedUser):
    goal: Message


class MockReplyFile(MockReply):
    args: ExpectedArguments = {}

    @model_validator(mode="after")
    def _has_one_outcome(self) -> Self:
        if self.result is not None and self.error is not None:
            raise ValueError("a reply has a result or an error, not both")
        return self


class MockToolFile(ToolSchema):
    replies: list[MockReplyFile] = []


class CheckOptions(Spec):
    """The keys that may stand beside a check."""

    severity: Severity = Severity.NORMAL
    """`fixed`: this very failure was fixed once. `critical`: it must never happen."""
    turn: PositiveInt | None = None
    """Look only at this turn, counted from 1."""


class CaseKeys(Spec):
    """Keys for every case: checks and tags append, maps merge, and the rest is replaced."""

    input: Message | None = None
    """One user message."""
    input_file: Name | None = None
    """A file with one user message."""
    turns: list[Message] | None = Field(None, min_length=1)
    """Several user messages in one conversation."""
    user: UserFile | None = None
    """A simulated user, played by the suite's `simulator`."""
    cron: Name | None = None
    """One run of this job from the profile."""
    run: Message | None = None
    """A shell command beside the profile."""
    tags: Names = []
    files: dict[RelativePath, str] = {}
    """Texts by path, for the folder in which the agent starts."""
    workspace: Name | None = None
    """A folder to start in a copy of; `files` go on top."""
    setup: Message | None = None
    """A shell command to run before the agent."""
    timeout: float = Field(300, gt=0, le=86_400)
    """Seconds, for all turns."""
    toolsets: Toolsets | None = None
    """In place of the version's."""
    allowed_tools: Names | None = None
    """Calling any other tool fails the trial."""
    mock_tools: dict[Name, dict[Name, MockToolFile]] = {}
    """Fixture MCP servers: server, then tool. Each replaces the profile's of that name."""
    checks: list[Any] = []
    collect: Paths = []
    """Files of the workspace to keep as evidence."""
    trials: PositiveInt | None = None
    """At least this many for each arm."""
    floor: float | None = Field(None, gt=0, lt=1)
    """The least acceptable pass rate."""
    deterministic: bool = False
    """One trial for each arm decides."""
    script: list[Step] = []
    """The model's replies under `model: scripted`."""
    script_aside: str = "OK"
    """The scripted reply to a request without tools."""


class CaseFile(CaseKeys):
    """One task, and what must hold afterwards."""

    id: Annotated[Name, AfterValidator(_one_line)]


class CaseLine(CaseFile):
    """A case in a .jsonl suite, where a command may be given no input."""

    input: Annotated[str, AfterValidator(_deliverable)] | None = None


class SuiteFile(Spec):
    """Cases to run on each version. Paths are relative to this file."""

    name: Name | None = None
    """By default the file's name."""
    gate: GateSpec = GateSpec()
    judge: ModelFile | None = None
    """The model that rules on `judge` checks."""
    simulator: ModelFile | None = None
    """The model that plays `user`."""
    defaults: dict[str, Any] = {}
    cases: list[Any] = Field(min_length=1, max_length=limits.MAX_CASES)
