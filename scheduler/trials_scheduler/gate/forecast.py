"""What a run will take, said before it starts."""

from random import Random
from statistics import fmean

from trials_scheduler.gate.evidence import (
    CASE_GRID,
    CLEARING_EVIDENCE,
    SAME,
    SUITE_GRID,
    WORSE,
    Counts,
    drop_above_zero,
    drop_below,
    pairs_needed,
    reaches,
)
from trials_scheduler.gate.gate import Gate
from trials_scheduler.gate.levels import cap_of
from trials_scheduler.gate.questions import Census, blocking_evidence
from trials_scheduler.gate.rounds import MIN_ROUNDS
from trials_scheduler.gate.simulation import simulate
from trials_scheduler.gate.words.phrases import counted
from trials_shared.model import Record
from trials_shared.plan import Plan
from trials_shared.rules import Caps

FLAKY_PASS_RATE = 0.9
_TRIALS_TO_SIMULATE = 3000
_FEW_CASES = 3


class Forecast(Record):
    """Trials over all cases and arms, if the candidate is as good as the baseline."""

    clean: int
    """If every trial passes."""
    flaky: int
    """On average, if one trial in ten fails."""
    most: int
    warnings: list[str]


def forecast(plan: Plan, caps: Caps) -> Forecast:
    steady = {case.id for case in plan.suite.cases if case.deterministic}
    random = Random(0)

    def trials(rate: float) -> int:
        return simulate(Gate(plan, caps), lambda s: 1 if s.case in steady else rate, random).trials

    flaky: list[int] = []
    while sum(flaky) < _TRIALS_TO_SIMULATE and len(flaky) < 100:
        flaky.append(trials(FLAKY_PASS_RATE))
    pairs = sum(
        min(cap_of(case, plan.rules, caps), _most_if_deterministic(case.trials, plan))
        if case.deterministic
        else cap_of(case, plan.rules, caps)
        for case in plan.suite.cases
    )
    return Forecast(
        clean=trials(1),
        flaky=round(fmean(flaky)),
        most=pairs * len(plan.arms),
        warnings=cap_warnings(plan, caps),
    )


def _most_if_deterministic(owed: int | None, plan: Plan) -> int:
    """What is owed, and the repeat of a worse pair."""
    return max(1, owed or 0, plan.rules.min_trials) + 1


def cap_warnings(plan: Plan, caps: Caps) -> list[str]:
    """The forecast's warnings alone, which need no simulation."""
    rules, cases, cap = plan.rules, Census.of(plan).drops, caps.max_trials
    if not cases:
        return []
    low = f"A cap of {counted(cap, 'trial')} a case is too low"
    found = []
    harm, evidence = drop_above_zero(CASE_GRID), blocking_evidence(rules, cases)
    if (needed := pairs_needed(harm, WORSE, evidence, 1000) or 0) > cap:
        found.append(f"{low} ever to block on one case's pass rate; that takes {needed}.")
    if not _can_pass(plan, cases, cap):
        found.append(f"{low} for an unchanged agent to pass at this level; raise --max-trials.")
    elif rules.suite_margin and cases <= _FEW_CASES:
        found.append(
            f"With only {counted(cases, 'case')}, flaky results often end inconclusive at this "
            "level. Add cases or raise --max-trials."
        )
    return found


def _can_pass(plan: Plan, cases: int, cap: int) -> bool:
    rules = plan.rules
    case_bet = drop_below(CASE_GRID, rules.case_margin)
    if cap < MIN_ROUNDS or not pairs_needed(case_bet, SAME, CLEARING_EVIDENCE, cap):
        return False
    return rules.suite_margin is None or reaches(
        drop_below(SUITE_GRID, rules.suite_margin), Counts(same=cases * cap), CLEARING_EVIDENCE
    )
