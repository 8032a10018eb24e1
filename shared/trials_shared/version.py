"""A version: everything that defines an agent, with its files resolved to digests."""

from enum import StrEnum
from typing import Any

from pydantic import ByteSize, Field, PositiveInt

from trials_shared.files import Tree
from trials_shared.model import JsonObject, Spec
from trials_shared.providers import Model, Provider, VariableName


class GitSource(Spec):
    git: str = Field(pattern=r"^[^-]")
    ref: str = Field("HEAD", pattern=r"^[^-]")
    commit: str | None = Field(None, pattern=r"^[0-9a-f]{40}$")
    """What `ref` meant when the run was planned."""


class ImageSource(Spec):
    image: str


class ModelMode(StrEnum):
    SCRIPTED = "scripted"
    DIRECT = "direct"


class Approvals(StrEnum):
    BYPASS = "bypass"
    ENFORCE = "enforce"


class SandboxSpec(Spec):
    memory: ByteSize = ByteSize(2 * 2**30)
    processes: PositiveInt = 256
    network: bool = False
    pass_env: list[VariableName] = []


class ToolSchema(Spec):
    description: str = ""
    input_schema: JsonObject = Field({"type": "object"}, alias="schema")


class Version(Spec):
    """Exactly one of `hermes` and `command` is set."""

    name: str
    hermes: str | GitSource | ImageSource | None = None
    """Text is a release on PyPI."""
    packages: list[str] = []
    """More Python packages for the image."""
    command: list[str] | None = None
    image: str | None = None
    """Where `command` runs; by default the base image."""
    files: Tree = {}
    """The files of `command`."""
    profile: Tree = {}
    """The Hermes home, without secrets, volatile files, `config.yaml` and `cron/jobs.json`."""
    cron_jobs: dict[str, JsonObject] = {}
    """The jobs of the profile's `cron/jobs.json` by name, without the state of their runs."""
    profile_config: JsonObject = {}
    """The profile's `config.yaml`, without its secrets."""
    overlay: JsonObject = {}
    """What the harness sets over `profile_config`."""
    config: JsonObject = {}
    model: Model | ModelMode = ModelMode.SCRIPTED
    providers: list[Provider] = []
    toolsets: list[str] | None = None
    skills: list[str] = []
    mcp_schemas: dict[str, dict[str, ToolSchema]] = {}
    approvals: Approvals = Approvals.BYPASS
    sandbox: SandboxSpec = SandboxSpec()
    labels: dict[str, str] = {}

    @property
    def effective_config(self) -> dict[str, Any]:
        return merge(self.profile_config, self.overlay, self.config)

    @property
    def all_providers(self) -> list[Provider]:
        """Every provider that the agent may reach, its main one first."""
        return [self.model, *self.providers] if isinstance(self.model, Model) else self.providers


def merge(*layers: dict[str, Any]) -> dict[str, Any]:
    """A new map in which later layers win; maps merge and all else is replaced."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            if isinstance(value, dict):
                below = merged.get(key)
                merged[key] = merge(below if isinstance(below, dict) else {}, value)
            else:
                merged[key] = value
    return merged
