"""Candidate ÷ baseline for tokens, cost and latency, with limits by the delta method."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean

from trials_scheduler.gate.lane import Lane
from trials_scheduler.gate.pairs import Trial
from trials_scheduler.gate.table import Table
from trials_shared.plan import Arm
from trials_shared.verdict import Interval, Measure, Ratio

MEASURES: dict[Measure, Callable[[Trial], float | None]] = {
    Measure.LATENCY: lambda trial: trial.seconds,
    Measure.TOKENS: lambda trial: trial.tokens,
    Measure.CACHE_HIT_RATE: lambda trial: trial.cache_hit_rate,
    Measure.COST: lambda trial: trial.cost,
    Measure.RETRIES: lambda trial: trial.signals.model_retries,
    Measure.TOOL_ERRORS: lambda trial: trial.signals.tool_errors,
}

Samples = Sequence[tuple[float, float]]
"""One case's values in each round: the baseline's, then the candidate's."""


def ratios(table: Table) -> list[Ratio]:
    """Those that can be known. Whole rounds give each case the same weight."""
    if table.plan.baseline is None:
        return []
    every = list(table.lanes.values())
    lanes = [lane for lane in every if not lane.case.deterministic] or every
    rounds = min(len(lane.prefix) for lane in lanes)
    found = []
    for name, budget in table.plan.rules.budgets:
        measure = Measure(name)
        cases = [_samples(lane, measure, rounds) for lane in lanes]
        if ratio := ratio_of_means(measure, cases, budget):
            found.append(ratio)
    return found


def ratio_of_means(
    measure: Measure, cases: Sequence[Samples], budget: float | None = None
) -> Ratio | None:
    if not all(cases):
        return None
    baseline = sum(fmean(b for b, _ in case) for case in cases)
    candidate = sum(fmean(c for _, c in case) for case in cases)
    if not baseline or not candidate:
        return None
    value = candidate / baseline
    if min(map(len, cases)) < 2:
        return Ratio(measure=measure, value=value, budget=budget)
    spread = math.exp(_half_width([[c / candidate - b / baseline for b, c in k] for k in cases]))
    return Ratio(
        measure=measure,
        value=value,
        limits=Interval(low=value / spread, high=value * spread),
        budget=budget,
        over_budget=budget is not None and round(value / spread, 9) > budget,
    )


def _half_width(cases: list[list[float]]) -> float:
    """Of a 95% interval for the sum of the cases' means, with Welch's degrees of freedom."""
    variances = [_variance_of_mean(case) for case in cases]
    total = sum(variances)
    if total < 1e-24:  # What is left is rounding.
        return 0.0
    from scipy.special import stdtrit  # It is slow to import, and many commands never get here.

    freedom = total**2 / sum(v**2 / (len(k) - 1) for v, k in zip(variances, cases, strict=True))
    return float(stdtrit(freedom, 0.975)) * math.sqrt(total)


def _variance_of_mean(values: list[float]) -> float:
    mean = fmean(values)
    return sum((value - mean) ** 2 for value in values) / (len(values) - 1) / len(values)


def _samples(lane: Lane, measure: Measure, rounds: int) -> Samples:
    """A pair with a lost trial or an unknown value is left out."""
    value_of = MEASURES[measure]
    samples = []
    for number in range(rounds):
        trials = lane.trials[Arm.BASELINE][number], lane.trials[Arm.CANDIDATE][number]
        baseline, candidate = (value_of(trial) if trial else None for trial in trials)
        if baseline is not None and candidate is not None:
            samples.append((baseline, candidate))
    return samples
