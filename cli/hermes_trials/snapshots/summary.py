"""Says what a snapshot holds, and what it left out."""

import textwrap
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from pathlib import Path

from rich.console import Console

from hermes_trials.snapshots.snapshot import Snapshot
from hermes_trials.snapshots.sources import Release
from hermes_trials.terminal.text import plain
from trials_shared.manifest import manifest, version_hash
from trials_shared.providers import Model
from trials_shared.version import Version
from trials_worker.hermes import home as layout
from trials_worker.hermes.home import Role

Rows = Iterator[tuple[str, str]]

_MOST_NAMES = 12
_KINDS = {"skill": "skills", "mcp": "MCP servers", "cron": "cron jobs", "plugin": "plugins"}
_REASONS = {
    Role.SECRET: "secret",
    Role.VOLATILE: "volatile",
    Role.OTHER_PROFILE: "other profiles",
    Role.UNKNOWN: "not named in the config",
}


def print_summary(
    out: Console, snapshot: Snapshot, version: Version, release: Release, file: Path
) -> None:
    _section(out, f"Wrote {file}, hash {version_hash(version)[:12]}", _held(version, release))
    _section(out, "Left out", _left_out(snapshot))
    _section(out, "Secrets replaced by variables", _replaced(snapshot))
    notes = list(dict.fromkeys(snapshot.notes))
    if layout.CONFIG in snapshot.profile.withheld:
        notes.append("To give the agent one of those secrets, name it in sandbox.pass_env.")
    _section(out, "Before a run", (("-", note) for note in notes))
    out.print(
        plain(f"Next: hermes-trials run SUITE --baseline {file} --change KEY=VALUE"), soft_wrap=True
    )


def _section(out: Console, title: str, rows: Iterable[tuple[str, str]]) -> None:
    if not (rows := list(rows)):
        return
    out.print(plain(title, "bold"), soft_wrap=True)
    width = max(len(label) for label, _ in rows)
    for label, text in rows:
        lines = textwrap.wrap(
            text, max(out.width - width - 4, 30), break_long_words=False, break_on_hyphens=False
        )
        for head, line in zip(chain([label], repeat("")), lines, strict=False):
            out.print(plain(f"  {head:{width}}  ", "dim") + plain(line), soft_wrap=True)
    out.print()


def _held(version: Version, release: Release) -> Rows:
    yield "hermes", f"{release.name} ({release.origin})"
    model = version.model
    yield "model", f"{model.name} on {model.provider}" if isinstance(model, Model) else model.value
    if keys := [it.api_key_env for it in version.all_providers if it.api_key_env]:
        yield "keys to set", ", ".join(dict.fromkeys(keys))
    if version.toolsets is not None:
        yield "toolsets", ", ".join(version.toolsets)
    surfaces = [surface.partition(":") for surface in manifest(version)]
    if texts := [path for path in version.profile if path.startswith(("SOUL.md", "memories/"))]:
        yield "soul, memory", ", ".join(texts)
    for kind, label in _KINDS.items():
        if names := [name for prefix, _, name in surfaces if prefix == kind]:
            more = len(names) - _MOST_NAMES
            yield label, ", ".join(names[:_MOST_NAMES]) + (f" and {more} more" if more > 0 else "")


def _left_out(snapshot: Snapshot) -> Rows:
    for role, reason in _REASONS.items():
        if paths := [path for path, it in snapshot.profile.left_out.items() if it is role]:
            yield reason, ", ".join(paths)
    if snapshot.profile.links_out:
        yield "links to elsewhere", ", ".join(snapshot.profile.links_out)


def _replaced(snapshot: Snapshot) -> Rows:
    for path, secrets in snapshot.profile.withheld.items():
        for keys, variable in dict.fromkeys(secrets):
            where = ".".join(map(str, keys))
            yield variable, path if where == path else f"{path}: {where}"
