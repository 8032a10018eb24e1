"""Trials and pairs of trials, as the statistics read them."""

from functools import cache
from typing import NamedTuple, Self

from trials_scheduler.gate.evidence import BETTER, SAME, WORSE, Counts
from trials_shared.outcome import Ending, Outcome, Signals


class Trial(NamedTuple):
    """The part of an outcome that is kept for the whole run."""

    passed: bool
    ending: Ending
    seconds: float
    tokens: int
    cache_hit_rate: float | None
    cost: float | None
    signals: Signals

    @classmethod
    def of(cls, outcome: Outcome) -> Self:
        usage = outcome.usage
        return cls(
            outcome.passed,
            outcome.ending,
            outcome.seconds,
            usage.tokens,
            usage.cache_read_tokens / usage.input_tokens if usage.input_tokens else None,
            outcome.cost,
            outcome.signals,
        )


class Pair(NamedTuple):
    """Whether each arm passed; None for a trial that was lost to infrastructure."""

    baseline: bool | None
    candidate: bool | None


class Reading(NamedTuple):
    """Pairs counted twice, since a lost trial counts against whichever claim is being tested."""

    for_blocking: Counts
    for_clearing: Counts

    @classmethod
    def total(cls, readings: list["Reading"]) -> Self:
        views = zip(*readings, strict=True)
        return cls(*(Counts(*map(sum, zip(*view, strict=True))) for view in views))


@cache
def read(baseline: bool | None, candidate: bool | None) -> Reading:
    return Reading(
        for_blocking=_compare(baseline is True, candidate is not False),
        for_clearing=_compare(baseline is not False, candidate is True),
    )


def _compare(baseline: bool, candidate: bool) -> Counts:
    return SAME if baseline == candidate else WORSE if baseline else BETTER
