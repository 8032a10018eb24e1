"""The bases of every model, and the way YAML scalars keep their text."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, JsonValue


class Spec(BaseModel):
    """Something that a person wrote. An unknown key is a typo."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
    )


class Record(BaseModel):
    """Something that we wrote. An unknown key comes from a later release."""

    model_config = ConfigDict(frozen=True, serialize_by_alias=True, validate_by_name=True)


class Unquoted(str):
    """A YAML scalar that looks like a number or a boolean, as it was written.

    Text fields take the text, so `hermes: 0.20` and `id: 007` survive. Typed fields parse it, and
    `Json` fields take `value`.
    """

    value: bool | int | float


def typed(data: Any) -> Any:
    """`data` with each `Unquoted` replaced by its YAML value."""
    match data:
        case Unquoted():
            return data.value
        case dict():
            return {str(key): typed(value) for key, value in data.items()}
        case list():
            return [typed(item) for item in data]
    return data


Json = Annotated[JsonValue, BeforeValidator(typed)]
JsonObject = Annotated[dict[str, JsonValue], BeforeValidator(typed)]
