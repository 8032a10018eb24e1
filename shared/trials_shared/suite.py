"""A suite and its cases, with defaults applied and files resolved to digests."""

from enum import StrEnum

from pydantic import Field, PositiveInt

from trials_shared.files import RelativePath, Tree
from trials_shared.model import Json, JsonObject, Spec
from trials_shared.providers import Model
from trials_shared.script import Step
from trials_shared.version import ToolSchema


class Severity(StrEnum):
    NORMAL = "normal"
    FIXED = "fixed"
    CRITICAL = "critical"


class CheckSpec(Spec):
    """A check as data. Only the worker knows what each kind means."""

    kind: str
    params: Json
    label: str
    """The check in one line, as output names it: `file_contains tsconfig.json "strict"`."""
    severity: Severity = Severity.NORMAL
    turn: PositiveInt | None = None


class SimulatedUser(Spec):
    goal: str
    max_turns: int = Field(6, ge=1, le=50)


class MockReply(Spec):
    args: JsonObject = {}
    result: Json = None
    error: str | None = None


class MockTool(ToolSchema):
    replies: list[MockReply] = []


class Case(Spec):
    """Exactly one of `turns`, `user`, `cron` and `run` is set; `input` is a single turn."""

    id: str
    tags: list[str] = []
    turns: list[str] = []
    user: SimulatedUser | None = None
    cron: str | None = None
    run: str | None = None
    files: Tree = {}
    setup: str | None = None
    timeout: float = Field(300, gt=0, le=86_400)
    toolsets: list[str] | None = None
    mock_tools: dict[str, dict[str, MockTool]] = {}
    checks: list[CheckSpec] = []
    """`allowed_tools` is among them, as a check of that kind."""
    collect: list[RelativePath] = []
    trials: PositiveInt | None = None
    floor: float | None = Field(None, gt=0, lt=1)
    deterministic: bool = False
    script: list[Step] = []
    script_aside: str = "OK"


class Suite(Spec):
    name: str
    cases: list[Case] = Field(min_length=1)
    judge: Model | None = None
    simulator: Model | None = None
