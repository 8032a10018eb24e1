"""The figures of an assessment: for each case, slice, critical check and arm, and for the suite."""

from collections import Counter, defaultdict
from itertools import accumulate
from statistics import fmean

from trials_scheduler.gate.estimates import distribution, pass_k, pass_rate, total, wilson
from trials_scheduler.gate.evidence import CASE_GRID, SUITE_GRID, Counts, drop_upper_bound
from trials_scheduler.gate.lane import Lane
from trials_scheduler.gate.pairs import read
from trials_scheduler.gate.ratios import MEASURES
from trials_scheduler.gate.rounds import MIN_ROUNDS, Rounds
from trials_scheduler.gate.table import Table
from trials_shared.outcome import Signals
from trials_shared.plan import Arm
from trials_shared.verdict import (
    ArmResult,
    CaseResult,
    CaseStatus,
    CriticalCheck,
    Slice,
    SuiteResult,
    Tally,
)


def case_result(lane: Lane) -> CaseResult:
    baseline, candidate = lane.baseline_tally, lane.tally(Arm.CANDIDATE)
    drop = bound = None
    if baseline and baseline.trials and candidate.trials:
        drop = pass_rate(baseline) - pass_rate(candidate)
    if baseline and not lane.case.deterministic:
        pairs = (read(*pair).for_clearing for pair in lane.prefix)
        bound = drop_upper_bound(CASE_GRID, list(accumulate(pairs, Counts.plus)))
    return CaseResult(
        id=lane.case.id,
        status=lane.status,
        baseline=baseline,
        candidate=candidate,
        tags=lane.case.tags,
        drop=drop,
        drop_upper_bound=bound,
        failures=lane.failures.grouped(),
        pass_rates={arm: wilson(t) for arm in lane.trials if (t := lane.tally(arm)).trials},
        floor=lane.floor,
        deterministic=lane.case.deterministic,
        lost=lane.lost.total(),
    )


def suite_result(rounds: Rounds) -> SuiteResult:
    prefixes = list(accumulate((whole.for_clearing for whole in rounds.whole), Counts.plus))
    # Midway between the two readings, a lost trial is half a pass.
    net = sum(counts.worse - counts.better for whole in rounds.whole for counts in whole) / 2
    return SuiteResult(
        status=rounds.status,
        cases=rounds.cases,
        rounds=len(rounds.whole),
        drop=net / (rounds.cases * len(rounds.whole)) if rounds.whole else None,
        drop_upper_bound=drop_upper_bound(SUITE_GRID, prefixes),
        margin=rounds.margin,
    )


def slices(cases: list[CaseResult]) -> list[Slice]:
    tagged = defaultdict(list)
    for case in cases:
        for tag in set(case.tags):
            tagged[tag].append(case)
    return [_slice(tag, tagged[tag]) for tag in sorted(tagged)]


def _slice(tag: str, cases: list[CaseResult]) -> Slice:
    statuses = {case.status for case in cases}
    gravest_first = (CaseStatus.REGRESSED, CaseStatus.UNDECIDED, CaseStatus.CLEARED)
    baselines = [case.baseline for case in cases if case.baseline]
    drops = [case.drop for case in cases if case.drop is not None]
    return Slice(
        tag=tag,
        status=next((one for one in gravest_first if one in statuses), CaseStatus.FAILING_IN_BOTH),
        cases=[case.id for case in cases],
        regressed=[case.id for case in cases if case.status is CaseStatus.REGRESSED],
        baseline=total(baselines) if baselines else None,
        candidate=total([case.candidate for case in cases]),
        drop=fmean(drops) if drops else None,
    )


def critical_checks(table: Table) -> list[CriticalCheck]:
    return [
        CriticalCheck(
            case=lane.case.id,
            check=guard.check.label,
            exercised=guard.exercised,
            violations={arm: guard.violations[arm] for arm in lane.trials},
        )
        for lane in table.lanes.values()
        for guard in lane.guards.values()
        if guard.critical
    ]


def arm_result(table: Table, arm: Arm) -> ArmResult:
    lanes = table.lanes.values()
    trials = [t for lane in lanes for _, t in sorted(lane.trials[arm].items()) if t]
    known = {
        measure: [value for trial in trials if (value := value_of(trial)) is not None]
        for measure, value_of in MEASURES.items()
    }
    return ArmResult(
        tally=total([lane.tally(arm) for lane in lanes]),
        lost=sum(lane.lost[arm] for lane in lanes),
        pass_k=_pass_k(table, arm),
        distributions={
            measure: distribution(known[measure]) for measure in known if known[measure]
        },
        endings=Counter(trial.ending for trial in trials),
        signals=Signals(
            **{name: sum(getattr(t.signals, name) for t in trials) for name in Signals.model_fields}
        ),
        passed_with_tool_errors=sum(lane.passed_with_tool_errors[arm] for lane in lanes),
    )


def _pass_k(table: Table, arm: Arm) -> dict[int, float]:
    """From the rounds that are run whatever their results, since later ones are biased."""
    rounds = max(MIN_ROUNDS, table.plan.rules.min_trials)
    lanes = [lane for lane in table.lanes.values() if not lane.case.deterministic]
    if not lanes or any(len(lane.prefix) < rounds for lane in lanes):
        return {}
    tallies = []
    for lane in lanes:
        passes = [trial.passed for n in range(rounds) if (trial := lane.trials[arm][n])]
        tallies.append(Tally(passed=sum(passes), trials=len(passes)))
    most = min(MIN_ROUNDS, *(tally.trials for tally in tallies))
    return {k: fmean(pass_k(tally, k) for tally in tallies) for k in range(1, most + 1)}
