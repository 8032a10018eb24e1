"""Finds the checks, built in and installed, and turns what a suite wrote into a `CheckSpec`."""

import difflib
import functools
import importlib
import inspect
import pkgutil
from collections.abc import Iterator, Mapping
from importlib.metadata import EntryPoint, entry_points

from pydantic.alias_generators import to_snake

from trials_shared.errors import InputError
from trials_shared.suite import CheckSpec, Severity
from trials_worker.checks import kinds
from trials_worker.checks.check import Check
from trials_worker.checks.wording import one_line

ENTRY_POINT_GROUP = "hermes_trials.checks"


@functools.cache
def check_kinds() -> Mapping[str, type[Check]]:
    found = dict(_built_in())
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        if entry.name in found:
            raise InputError(f"{_describe(entry)} has the name of another check; rename it")
        found[entry.name] = _load(entry)
    return dict(sorted(found.items()))


def parse_check(
    kind: str, value: object, severity: Severity = Severity.NORMAL, turn: int | None = None
) -> CheckSpec:
    """Raises `ValueError`, or pydantic's subclass of it, if the check is not well formed."""
    check = build_check(kind, value)
    if turn is not None and not check.per_turn:
        raise ValueError(f"{kind} looks at the whole trial, so it takes no turn")
    label = f"{kind} {check.describe()}".rstrip()
    return CheckSpec(
        kind=kind,
        params=check.model_dump(mode="json", exclude_unset=True),
        label=one_line(label if turn is None else f"{label} in turn {turn}"),
        severity=severity,
        turn=turn,
    )


def build_check(kind: str, value: object) -> Check:
    known = check_kinds()
    if kind in known:
        return known[kind].model_validate(value)
    if nearest := difflib.get_close_matches(kind, known, n=1):
        raise ValueError(f"unknown check {kind!r}; did you mean {nearest[0]!r}?")
    raise ValueError(f"unknown check {kind!r}; the checks are {', '.join(known)}")


def _built_in() -> Iterator[tuple[str, type[Check]]]:
    for found in pkgutil.iter_modules(kinds.__path__, f"{kinds.__name__}."):
        module = importlib.import_module(found.name)
        for name, member in inspect.getmembers(module, _is_check):
            yield to_snake(name), member


def _is_check(member: object) -> bool:
    return inspect.isclass(member) and issubclass(member, Check) and not inspect.isabstract(member)


def _load(entry: EntryPoint) -> type[Check]:
    try:
        loaded: type[Check] = entry.load()
    except Exception as error:
        raise InputError(f"{_describe(entry)} failed to load: {error!r}") from error
    if not _is_check(loaded):
        raise InputError(f"{_describe(entry)} must subclass Check and define evaluate")
    return loaded


def _describe(entry: EntryPoint) -> str:
    return f"the installed check {entry.name} ({entry.value})"
