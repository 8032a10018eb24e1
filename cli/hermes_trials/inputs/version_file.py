"""A version as it is written. The JSON Schema for editors comes from these models too."""

import re
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Discriminator,
    Field,
    PositiveInt,
    StringConstraints,
    Tag,
    field_validator,
)

from hermes_trials.inputs.limits import MIB
from hermes_trials.inputs.secrets import is_opaque
from trials_shared.files import RelativePath
from trials_shared.model import JsonObject, Spec
from trials_shared.providers import Api, BaseUrl, Price
from trials_shared.version import Approvals, ImageSource, ModelMode, SandboxSpec

Name = Annotated[str, StringConstraints(min_length=1, max_length=200)]


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or is_opaque(name):
        raise ValueError("must be the name of a variable, such as MY_API_KEY, and never its value")
    return name


def checked_release(text: str) -> str:
    if not re.fullmatch(r"v?\d[\w.!+]{0,60}", text, re.ASCII):
        raise ValueError("must be a release such as 0.19.0, {git: URL, ref: REF} or {image: NAME}")
    return text.removeprefix("v")


def _no_option(text: str) -> str:
    if text.startswith("-") or "\n" in text:
        raise ValueError("must be one line that does not start with -")
    if re.search(r"://[^/@]*:[^/@]*@|https?://[^/@]*@", text):
        raise ValueError("must hold no login, since a version is stored and shown")
    return text


def _single(name: str) -> str:
    if "," in name:
        raise ValueError("must be one name; write several as [a, b]")
    return name


def _some_toolset(names: list[str]) -> list[str]:
    if not names:
        raise ValueError("name at least one, since Hermes takes none to mean its defaults")
    return names


def listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Variable = Annotated[str, AfterValidator(_variable)]
Argument = Annotated[str, StringConstraints(min_length=1), AfterValidator(_no_option)]
Entry = Annotated[Name, AfterValidator(_no_option), AfterValidator(_single)]
Names = Annotated[list[Entry], BeforeValidator(listed, json_schema_input_type=list[str] | str)]
Toolsets = Annotated[Names, AfterValidator(_some_toolset)]


class ProviderFile(Spec):
    base_url: BaseUrl
    api_key_env: Variable | None = None
    """The name of the variable that holds the key, never the key."""
    price: Price | None = None


class ModelFile(Spec):
    """What is left out comes from the profile, and from what is known of the provider."""

    name: Name | None = None
    provider: Name | None = None
    """Hermes's name for the provider."""
    base_url: BaseUrl | None = None
    api_key_env: Variable | None = None
    """The name of the variable that holds the key, never the key."""
    api: Api | None = None
    context_length: PositiveInt | None = None
    price: Price | None = None


class GitFile(Spec):
    git: Argument
    """A repository's URL or folder."""
    ref: Argument = "HEAD"


def _as_docker_means(size: Any) -> Any:
    return re.sub(r"(?i)([kmg])b?$", r"\1ib", size) if isinstance(size, str) else size


class SandboxFile(SandboxSpec):
    memory: Annotated[ByteSize, BeforeValidator(_as_docker_means)] = SandboxSpec().memory
    """Such as 512m or 2g."""
    pass_env: list[Variable] = []
    """Variables to hand to the agent."""

    @field_validator("memory")
    @classmethod
    def _has_a_unit(cls, memory: ByteSize) -> ByteSize:
        if memory < 16 * MIB:
            raise ValueError("must be at least 16m; give a unit, as in 512m or 2g")
        return memory


def _kind_of_hermes(value: Any) -> str:
    if not isinstance(value, dict):
        return "<release>"
    return "<image>" if "image" in value else "<git>"


def _kind_of_model(value: Any) -> str:
    return "<model>" if isinstance(value, dict) else "<mode>"


def _mode(value: Any) -> Any:
    if value not in list(ModelMode):
        raise ValueError("must be scripted, direct, or a map such as {name: NAME, provider: NAME}")
    return value


HermesFile = Annotated[
    Annotated[str, AfterValidator(checked_release), Tag("<release>")]
    | Annotated[GitFile, Tag("<git>")]
    | Annotated[ImageSource, Tag("<image>")],
    Discriminator(_kind_of_hermes),
]
ModelChoice = Annotated[
    Annotated[ModelFile, Tag("<model>")]
    | Annotated[ModelMode, BeforeValidator(_mode), Tag("<mode>")],
    Discriminator(_kind_of_model),
]


class VersionFile(Spec):
    """Everything that defines an agent. Paths are relative to this file."""

    name: Name | None = None
    """By default the file's name."""
    hermes: HermesFile | None = None
    """A release on PyPI, a git ref or an image."""
    packages: list[Argument] = []
    """More Python packages for the image."""
    command: list[str] | None = Field(None, min_length=1)
    """Any other agent, in place of `hermes`: it reads stdin, and its stdout is the answer."""
    image: Argument | None = None
    """Where `command` runs."""
    files: dict[RelativePath, str] | list[str] | str = {}
    """What `command` needs: a folder, a list of files and folders, or texts by path."""
    profile: Name | None = None
    """A Hermes home. Its secrets and volatile files are left out."""
    model: ModelChoice | None = None
    """By default the profile's, or else `scripted`."""
    providers: list[ProviderFile] = []
    """More providers that the agent may reach: fallbacks and auxiliary models."""
    toolsets: Toolsets | None = None
    """By default the release's own choice."""
    skills: Names = []
    """Skills to preload."""
    mcp_schemas: dict[Name, Name] = {}
    """For each mocked server, a file with this version's descriptions and schemas of its tools."""
    config: JsonObject = {}
    """Merged over the profile's config.yaml."""
    approvals: Approvals = Approvals.BYPASS
    sandbox: SandboxFile = SandboxFile()
    labels: dict[str, str] = {}
