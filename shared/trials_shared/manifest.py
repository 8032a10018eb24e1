"""A version's manifest: a hash for each surface, the unit in which two versions differ."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic_core import to_jsonable_python

from trials_shared.blobs import digest_of
from trials_shared.surfaces import Part, assemble, surfaces_of
from trials_shared.verdict import Change
from trials_shared.version import Version

_LONGEST_SHOWN = 60


def manifest(version: Version) -> dict[str, str]:
    return {surface: _hash(parts) for surface, parts in surfaces_of(version).items()}


def version_hash(version: Version) -> str:
    """One hash for the whole manifest."""
    return _digest(manifest(version))


def changes(baseline: Version, candidate: Version) -> list[Change]:
    before, after = surfaces_of(baseline), surfaces_of(candidate)
    found = []
    for surface in sorted({*before, *after}):
        old, new = before.get(surface, []), after.get(surface, [])
        if _hash(old) == _hash(new):
            continue
        shown = _told_apart(old, new)
        tested = _digest(_effects(old, baseline)) != _digest(_effects(new, candidate))
        found.append(Change(surface=surface, baseline=shown[0], candidate=shown[1], tested=tested))
    return found


def graft(base: Version, other: Version, surfaces: Iterable[str]) -> Version:
    """`base`, with those surfaces as `other` has them.

    A config key cannot be a map and a value at once: a grafted key displaces one in its way.
    """
    chosen = set(surfaces)
    kept = _parts(base, set(surfaces_of(base)) - chosen)
    return assemble(base, [*kept, *_parts(other, chosen)])


def without(version: Version, surface: str) -> Version:
    """`version` with that surface gone, or back at its default."""
    if surface in ("hermes", "command", "model"):
        raise ValueError(f"a version cannot run without its {surface}")
    return graft(version, Version(name=version.name), [surface])


def _parts(version: Version, surfaces: set[str]) -> Iterator[Part]:
    for surface, parts in surfaces_of(version).items():
        if surface in surfaces:
            yield from parts


def _digest(value: object) -> str:
    return digest_of(json.dumps(to_jsonable_python(value), sort_keys=True).encode())


def _hash(parts: list[Part]) -> str:
    return _digest({part.address: [part.meaning, part.masked] for part in parts if part.counts})


def _effects(parts: list[Part], version: Version) -> dict[str, Any]:
    """What of these parts reaches the agent."""
    return {
        part.address: part.meaning
        for part in parts
        if part.counts and not part.masked and not part.repeats(version.overlay)
    }


def _told_apart(old: list[Part], new: list[Part]) -> tuple[str | None, str | None]:
    if (words := _shown(old)) != _shown(new):
        return words, _shown(new)
    details = [{part.detail for part in parts if part.counts} for parts in (old, new)]
    first, second = (" ".join(sorted(it - (details[0] & details[1]))) for it in details)
    if first == second:
        first, second = f"({_hash(old)[:8]})", f"({_hash(new)[:8]})"
    return f"{words} {first}".rstrip(), f"{words} {second}".rstrip()


def _shown(parts: list[Part]) -> str | None:
    if not parts:
        return None
    words = [part.words for part in parts if part.counts and part.words != ""]
    text = " ".join(word or "" for word in words)
    if None in words or not text:
        return _hash(parts)[:12]
    return text if len(text) <= _LONGEST_SHOWN else f"{text[: _LONGEST_SHOWN - 1]}…"
