"""The replies of the scripted model."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from trials_shared.model import JsonObject, Spec


class ScriptedCall(Spec):
    name: str
    args: JsonObject | str = {}
    """Text is sent as it is, which can script a malformed call."""


class ScriptedError(Spec):
    status: int = Field(ge=400, le=599)
    message: str = "scripted error"


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


class Step(Spec):
    say: str | None = None
    call: Annotated[
        list[ScriptedCall],
        BeforeValidator(_listed, json_schema_input_type=list[ScriptedCall] | ScriptedCall),
    ] = []
    error: ScriptedError | None = None
    choose: list["Choice"] = []

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        replies = self.say is not None or bool(self.call)
        if replies + bool(self.error) + bool(self.choose) != 1:
            raise ValueError("a step needs one of say, call, error and choose (say may join call)")
        return self


class Choice(Step):
    weight: PositiveFloat = 1
