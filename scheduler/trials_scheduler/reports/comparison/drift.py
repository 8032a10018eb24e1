"""Tool-path drift: the arms go about a case in different ways, whether or not both succeed."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TypeVar

from trials_shared.tool_names import canonical

ToolPath = tuple[str, ...]
_Feature = TypeVar("_Feature", bound=Hashable)


@dataclass(frozen=True)
class Habit:
    """An arm's commonest path."""

    path: ToolPath
    count: int
    trials: int

    @property
    def calls(self) -> list[str]:
        """The path with repeats counted: `read_file ×3`."""
        runs = ((tool, len(list(repeats))) for tool, repeats in groupby(self.path))
        return [tool if times == 1 else f"{tool} ×{times}" for tool, times in runs]


@dataclass(frozen=True)
class Drift:
    baseline: Habit
    candidate: Habit
    gained: list[str]
    """Tools that the candidate took up."""
    dropped: list[str]


def path_of(tools: Sequence[str]) -> ToolPath:
    return tuple(map(canonical, tools))


def drift(baseline: Sequence[ToolPath], candidate: Sequence[ToolPath]) -> Drift | None:
    """There is drift if the share of trials with some path, or some tool, moved by over half.

    A live model wanders from trial to trial, so that two paths differ says nothing yet.
    """
    if not (baseline and candidate):
        return None
    old, new = ([set(path) for path in arm] for arm in (baseline, candidate))
    gained, dropped = sorted(_risen(old, new)), sorted(_risen(new, old))
    old_paths, new_paths = ([{path} for path in arm] for arm in (baseline, candidate))
    rerouted = _risen(old_paths, new_paths) + _risen(new_paths, old_paths)
    if gained or dropped or rerouted:
        return Drift(_habit(baseline), _habit(candidate), gained, dropped)
    return None


def _risen(before: list[set[_Feature]], after: list[set[_Feature]]) -> list[_Feature]:
    old, new = (Counter(each for trial in arm for each in trial) for arm in (before, after))
    return [
        feature
        for feature, count in new.items()
        if 2 * (count * len(before) - old[feature] * len(after)) > len(before) * len(after)
    ]


def _habit(paths: Sequence[ToolPath]) -> Habit:
    ((path, count),) = Counter(paths).most_common(1)
    return Habit(path, count, len(paths))
