import math
from collections.abc import Sequence

from trials_shared.verdict import Tally


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Sequence[str], most: int = 3) -> str:
    shown = [*names[:most], f"{len(names) - most} more"] if len(names) > most + 1 else list(names)
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else "".join(shown)


def out_of(tally: Tally) -> str:
    return f"{tally.passed} of {tally.trials}"


def points(drop: float) -> str:
    """A bound on a difference of pass rates, rounded up so that it stays a bound."""
    return counted(math.ceil(drop * 100 - 1e-4), "point")


def percent(rate: float) -> str:
    return f"{rate * 100:g}%"
