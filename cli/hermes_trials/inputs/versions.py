"""Reads a version file into a `Version`."""

from collections.abc import Iterator, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from hermes_trials.inputs import disk
from hermes_trials.inputs.changes import apply_change
from hermes_trials.inputs.command_files import command_files
from hermes_trials.inputs.homes import FolderHome
from hermes_trials.inputs.mcp_schemas import read_mcp_schemas
from hermes_trials.inputs.models import resolve_model
from hermes_trials.inputs.nodes import Node, ProblemsError, Switch, unquoted
from hermes_trials.inputs.profiles import Profile, read_profile
from hermes_trials.inputs.scrubbing import Scrubber
from hermes_trials.inputs.secrets import KEY_FORMATS, is_placeholder
from hermes_trials.inputs.validation import validate
from hermes_trials.inputs.version_file import GitFile, ModelFile, VersionFile
from hermes_trials.inputs.yaml_nodes import read_yaml
from trials_shared.blobs import Blobs
from trials_shared.providers import Model, Provider
from trials_shared.surfaces import MODEL_KEYS
from trials_shared.version import (
    GitSource,
    ImageSource,
    ModelMode,
    SandboxSpec,
    ToolSchema,
    Version,
    merge,
)
from trials_worker.hermes.endpoints import main_endpoint
from trials_worker.hermes.overlay import OVERLAY

_HERMES_KEYS = ("profile", "toolsets", "skills", "config", "mcp_schemas", "approvals")
_COMMAND_KEYS = ("image", "files")


def load_version(path: Path, blobs: Blobs, changes: Sequence[str] = ()) -> Version:
    """The version in `path`, with each `KEY=VALUE` of `changes` applied and its files stored."""
    node = read_yaml(path)
    if not node.entries or "cases" in node.entries:
        raise node.place.error("this is no version; one starts like `hermes: 0.19.0`")
    node = reduce(apply_change, changes, node.without_own_keys()).without_blanks()
    if config := node.child("config"):
        node = Node(node.entries | {"config": _as_hermes_reads(config)}, node.place)
    written = validate(VersionFile, node)
    if problems := [*_misplaced_keys(node), *_secrets_in_config(written, node), *_keys_in(node)]:
        raise ProblemsError(problems)
    profile = _profile(written, node)
    name = written.name or (path.resolve().parent.name if path.stem == "version" else path.stem)
    if changes and not any(change.startswith("name=") for change in changes):
        name += " with changes"
    return Version(
        name=name,
        hermes=_hermes(written, node),
        packages=written.packages,
        command=written.command,
        image=written.image,
        files=disk.store(command_files(written, node), blobs),
        profile=disk.store(profile.files.items(), blobs),
        cron_jobs=profile.cron_jobs,
        profile_config=profile.config,
        overlay=OVERLAY if written.hermes else {},
        config=written.config,
        model=_model(written, node, profile.config),
        providers=[Provider(**dict(provider)) for provider in written.providers],
        toolsets=written.toolsets,
        skills=list(dict.fromkeys(written.skills)),
        mcp_schemas={server: _schemas(node, server) for server in written.mcp_schemas},
        approvals=written.approvals,
        sandbox=SandboxSpec(**dict(written.sandbox)),
        labels=written.labels,
    )


def _as_hermes_reads(node: Node) -> Node:
    """Written out as text, the `no` of `enabled: no` would switch the thing on."""
    match node.value:
        case Switch():
            return Node(unquoted(node.value, node.value.lower() in ("yes", "on")), node.place)
        case dict():
            return Node({key: _as_hermes_reads(it) for key, it in node.value.items()}, node.place)
        case list():
            return Node([_as_hermes_reads(it) for it in node.value], node.place)
    return node


def _misplaced_keys(node: Node) -> Iterator[str]:
    given = node.entries
    if "hermes" in given and "command" in given:
        yield f"{node.at('command')}: a version has either hermes or command, not both"
    elif "hermes" in given:
        for key in filter(given.__contains__, _COMMAND_KEYS):
            instead = "`hermes: {image: NAME}`" if key == "image" else "`profile`"
            yield f"{node.at(key)}: {key} goes with command; for Hermes use {instead}"
    elif "command" in given:
        for key in filter(given.__contains__, _HERMES_KEYS):
            yield f"{node.at(key)}: {key} goes with hermes, and means nothing to a command"
    else:
        yield f"{node.place}: a version needs `hermes: RELEASE`, or a command"


def _secrets_in_config(written: VersionFile, node: Node) -> Iterator[str]:
    scrubber = Scrubber(wary=False)
    scrubber.config(written.config)
    for keys, variable in scrubber.withheld:
        yield (
            f"{node.at('config', *keys)}: config.{'.'.join(map(str, keys))} holds a secret, and a "
            f"version is stored and shown; write ${{{variable}}} there, and name that variable in "
            "sandbox.pass_env or as a provider's api_key_env"
        )


def _keys_in(node: Node) -> Iterator[str]:
    for key in filter(node.entries.__contains__, ("command", "labels")):
        if not all(map(is_placeholder, KEY_FORMATS.findall(str(node.entries[key].data)))):
            yield (
                f"{node.at(key)}: {key} holds a secret, and a version is stored and shown; "
                "set it in a variable, and name that in sandbox.pass_env"
            )


def _path(node: Node) -> Path:
    return disk.locate(node.place.folder, str(node.value))


def _hermes(written: VersionFile, node: Node) -> str | GitSource | ImageSource | None:
    if not isinstance(written.hermes, GitFile):
        return written.hermes
    url = written.hermes.git
    if ":" not in url.partition("/")[0]:  # Git's own rule for telling a folder from an address.
        given = node.entries["hermes"].entries["git"]
        with given.place.blamed():
            disk.names_in(_path(given))
        url = str(_path(given).resolve())
    return GitSource(git=url, ref=written.hermes.ref)


def _profile(written: VersionFile, node: Node) -> Profile:
    if written.profile is None:
        return Profile()
    with node.at("profile").blamed():
        return read_profile(FolderHome(_path(node.entries["profile"])))


def _model(written: VersionFile, node: Node, profile_config: dict[str, Any]) -> Model | ModelMode:
    model = written.model
    if model is None:
        model = ModelFile() if main_endpoint(profile_config).name else ModelMode.SCRIPTED
    if model is ModelMode.DIRECT:
        if not written.sandbox.network:
            raise node.at("model").error("`model: direct` needs `sandbox: {network: true}`")
        return model
    block = written.config.get("model", {})
    if not isinstance(block, dict) or not block.keys().isdisjoint(MODEL_KEYS):
        raise node.at("config", "model").error(
            f"config.model cannot set {', '.join(MODEL_KEYS)}; use the version's own model key"
        )
    if isinstance(model, ModelMode):
        return model
    with node.at("model" if written.model else "profile").blamed():
        return resolve_model(model, merge(profile_config, written.config))


def _schemas(node: Node, server: str) -> dict[str, ToolSchema]:
    given = node.entries["mcp_schemas"].entries[server]
    with given.place.blamed():
        return read_mcp_schemas(_path(given))
