"""The searches of `isolate` and `bisect`. They see runs only through the function they are given.

Narrowing down takes many looks, and any of them may mislead. So nothing is named on their word:
a suspect is named only after a fresh run blocks whose arms differ in that suspect alone.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from typing import Generic, NamedTuple, TypeVar

FALSE_ACCUSATION_RATE = 0.05
ATTEMPTS = 3

State = TypeVar("State")
Hybrid = frozenset[str]
"""The changes that are applied to the baseline."""


class Purpose(StrEnum):
    SEARCH = "search"
    CONFIRM = "confirm"


class Look(NamedTuple):
    purpose: Purpose
    false_block_rate: float


class NotConfirmedError(Exception):
    """The regression keeps showing, but no suspect stands up to a fresh run."""


class Looks(Generic[State]):
    """Asks whether `after` is worse than `before`, each time on fresh trials."""

    def __init__(self, regresses: Callable[[State, State, Look], bool]) -> None:
        self._regresses = regresses
        self._confirmations = 0

    def search(self, before: State, after: State) -> bool:
        return self._regresses(before, after, Look(Purpose.SEARCH, FALSE_ACCUSATION_RATE))

    def confirm(self, before: State, after: State) -> bool:
        """The nth confirmation gets 1/(n(n+1)) of the false accusations, and those sum to 1."""
        n = self._confirmations = self._confirmations + 1
        rate = FALSE_ACCUSATION_RATE / (n * (n + 1))
        return self._regresses(before, after, Look(Purpose.CONFIRM, rate))


def first_bad_release(releases: Sequence[str], good: str, looks: Looks[str]) -> str | None:
    """`releases` follow `good` in order, and the last seemed bad. None if it is not after all."""
    for _ in range(ATTEMPTS):
        place = _first_bad(len(releases), lambda n: looks.search(good, releases[n]))
        if looks.confirm(releases[place - 1] if place else good, releases[place]):
            return releases[place]
        if not looks.search(good, releases[-1]):
            return None
    raise NotConfirmedError


def harmful_groups(changes: Sequence[str], looks: Looks[Hybrid]) -> Iterator[list[str]]:
    """Groups of changes that do harm together, until the other changes do none."""
    left, misses = list(changes), 0
    while True:
        if group := _harmful_group(left, looks):
            yield group
            left = [change for change in left if change not in group]
        else:
            misses += 1
        if not left or not looks.search(Hybrid(), Hybrid(left)):
            return
        if misses == ATTEMPTS:
            raise NotConfirmedError


def _harmful_group(changes: list[str], looks: Looks[Hybrid]) -> list[str]:
    """The shortest bad prefix ends in a cause. If that is harmless alone, a partner precedes it."""
    group: list[str] = []
    while True:
        known = Hybrid(group)
        place = _shortest_bad_prefix(known, changes, looks)
        suspect, changes = changes[place], changes[:place]
        group.insert(0, suspect)
        if looks.confirm(known, known | {suspect}):
            return group
        context = known.union(changes)
        if not changes or not looks.confirm(context, context | {suspect}):
            return []


def _shortest_bad_prefix(known: Hybrid, changes: list[str], looks: Looks[Hybrid]) -> int:
    return _first_bad(len(changes), lambda n: looks.search(Hybrid(), known.union(changes[: n + 1])))


def _first_bad(count: int, is_bad: Callable[[int], bool]) -> int:
    """The last is taken to be bad without a look."""
    return bisect_left(range(count - 1), True, key=is_bad)
