"""What a check is, and what it may answer."""

from abc import abstractmethod
from enum import Enum, IntEnum, auto
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import GetJsonSchemaHandler, StringConstraints, model_validator
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

from trials_shared.model import Spec
from trials_worker.checks.context import Context
from trials_worker.checks.wording import brief

Text = Annotated[str, StringConstraints(min_length=1)]
"""Empty text is in everything, so a check for it could never tell two trials apart."""


class Value(Enum):
    HELD = auto()
    UNMET = auto()
    """What was asked for is not there. In a trial that was cut short, that violates nothing."""
    BROKEN = auto()
    """The agent did what was forbidden, and no more time would have undone it."""


class Evaluation(NamedTuple):
    value: Value
    reason: str
    """Failures are grouped by reason, so it should leave out what varies between trials."""
    unoffered: str | None = None


def held(reason: str) -> Evaluation:
    return Evaluation(Value.HELD, reason)


def unmet(reason: str) -> Evaluation:
    return Evaluation(Value.UNMET, reason)


def broken(reason: str) -> Evaluation:
    return Evaluation(Value.BROKEN, reason)


class Stage(IntEnum):
    """Checks are evaluated in this order."""

    LOOK = auto()
    RUN = auto()
    """Runs a command, which may change the workspace."""
    JUDGE = auto()
    """Costs money."""


class Check(Spec):
    """The fields are the check's parameters. A value that is no map fills the first of them."""

    stage: ClassVar[Stage] = Stage.LOOK
    per_turn: ClassVar[bool] = False
    """Whether a suite may give this check a `turn`."""

    @abstractmethod
    def evaluate(self, context: Context) -> Evaluation: ...

    def describe(self) -> str:
        """The parameters, as they follow the check's name in its label."""
        given = self.model_dump(mode="json", exclude_defaults=True)
        return " ".join(brief(value) for value in given.values())

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return value
        return {} if value is None else dict.fromkeys(list(cls.model_fields)[:1], value)

    @classmethod
    def __get_pydantic_json_schema__(
        cls, core_schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        full = handler.resolve_ref_schema(handler(core_schema))
        if len(full.get("required", [])) > 1 or not full.get("properties"):
            return full
        shorthand = next(iter(full["properties"].values()))
        return {"description": full.get("description", ""), "anyOf": [shorthand, dict(full)]}
