"""Evidence by betting (Waudby-Smith and Ramdas), which is valid however often it is looked at.

A bet multiplies its wealth by a factor for each pair of trials. While the claim it backs is false
that factor has a mean of at most 1, so by Ville's inequality the wealth ever reaches 1/α with a
chance of at most α.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

CLEARING_EVIDENCE = 20.0


class Counts(NamedTuple):
    """Pairs in which only the baseline passed, only the candidate did, and the two agreed."""

    worse: int = 0
    better: int = 0
    same: int = 0

    def plus(self, other: "Counts") -> "Counts":
        return Counts(self.worse + other.worse, self.better + other.better, self.same + other.same)


WORSE, BETTER, SAME = Counts(worse=1), Counts(better=1), Counts(same=1)

Grid = tuple[tuple[float, float], ...]
"""Fractions of its wealth that a bet stakes, each with the weight it has in the mixture."""

CASE_GRID: Grid = ((0.3, 0.1), (0.6, 0.2), (0.8, 0.3), (1.0, 0.4))
SUITE_GRID: Grid = ((0.1, 0.25), (0.2, 0.25), (0.4, 0.25), (0.8, 0.25))


class Bet(NamedTuple):
    """What a stake of 1 gains on each kind of pair."""

    grid: Grid
    worse: float
    better: float
    same: float


def drop_above_zero(grid: Grid) -> Bet:
    return Bet(grid, worse=1, better=-1, same=0)


def drop_below(grid: Grid, margin: float) -> Bet:
    return Bet(grid, worse=-1, better=(1 + margin) / (1 - margin), same=margin / (1 - margin))


def rate_below(floor: float) -> Bet:
    """Read against a baseline that always passes, so that a failure is a worse pair."""
    return Bet(CASE_GRID, worse=floor / (1 - floor), better=0, same=-1)


def rate_above(floor: float) -> Bet:
    return drop_below(CASE_GRID, 1 - floor)


@lru_cache(maxsize=2**14)
def log_evidence(bet: Bet, counts: Counts) -> float:
    gains = [(gain, count) for gain, count in zip(bet[1:], counts, strict=True) if count]
    terms = [
        math.log(weight) + sum(count * math.log1p(stake * gain) for gain, count in gains)
        for stake, weight in bet.grid
        if all(stake * gain > -1 for gain, _ in gains)
    ]
    top = max(terms)
    return top + math.log(sum(math.exp(term - top) for term in terms))


def reaches(bet: Bet, counts: Counts, evidence: float) -> bool:
    return log_evidence(bet, counts) >= math.log(evidence)


def pairs_needed(bet: Bet, pair: Counts, evidence: float, most: int) -> int | None:
    """How many such pairs in a row give that evidence, if `most` are enough."""
    counts = Counts()
    for number in range(1, most + 1):
        counts = counts.plus(pair)
        if reaches(bet, counts, evidence):
            return number
    return None


def drop_upper_bound(grid: Grid, prefixes: Sequence[Counts]) -> float:
    """The smallest margin that any of the prefixes clears, or 1."""

    def clears(counts: Counts, margin: float) -> bool:
        return reaches(drop_below(grid, margin), counts, CLEARING_EVIDENCE)

    precision = 1e-8
    bound = 1.0
    # The longest prefix is usually the best, which spares the search for most of the others.
    for counts in reversed(prefixes):
        low = -1.0
        if clears(counts, bound - precision):
            while bound - low > precision:
                middle = (low + bound) / 2
                low, bound = (low, middle) if clears(counts, middle) else (middle, bound)
    return bound


class Wager:
    """A bet in progress. Once won it stays won."""

    def __init__(self, bet: Bet, goal: float) -> None:
        self.bet = bet
        self.goal = goal
        self.counts = Counts()
        self.won = False

    def add(self, pairs: Counts) -> None:
        self.counts = self.counts.plus(pairs)
        self.won = self.won or reaches(self.bet, self.counts, self.goal)
