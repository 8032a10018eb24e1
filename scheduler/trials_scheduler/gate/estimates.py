"""Descriptive statistics. No verdict rests on them."""

import math
from statistics import NormalDist, fmean, quantiles

from trials_shared.verdict import Distribution, Interval, Tally

_Z = NormalDist().inv_cdf(0.975)


def pass_rate(tally: Tally) -> float:
    return tally.passed / tally.trials


def wilson(tally: Tally) -> Interval:
    passed, trials = tally.passed, tally.trials
    centre = passed + _Z**2 / 2
    spread = _Z * math.sqrt(passed * (trials - passed) / trials + _Z**2 / 4)
    scale = trials + _Z**2
    return Interval(low=max(0, (centre - spread) / scale), high=min(1, (centre + spread) / scale))


def pass_k(tally: Tally, k: int) -> float:
    """The chance of k passes in a row. It is unbiased if the number of trials was fixed."""
    return math.comb(tally.passed, k) / math.comb(tally.trials, k)


def distribution(values: list[float]) -> Distribution:
    cuts = quantiles(values, n=20, method="inclusive") if len(values) > 1 else values * 19
    return Distribution(
        count=len(values),
        mean=fmean(values),
        min=min(values),
        p25=cuts[4],
        median=cuts[9],
        p75=cuts[14],
        p95=cuts[18],
        max=max(values),
    )


def total(tallies: list[Tally]) -> Tally:
    return Tally(
        passed=sum(tally.passed for tally in tallies),
        trials=sum(tally.trials for tally in tallies),
    )
