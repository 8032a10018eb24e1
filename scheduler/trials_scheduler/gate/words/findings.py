"""The reasons for a verdict other than pass."""

from collections.abc import Iterator

from trials_scheduler.gate.conclusion import unexercised
from trials_scheduler.gate.guards import Guard
from trials_scheduler.gate.lane import LOST_PAIRS_TO_GIVE_UP, Lane
from trials_scheduler.gate.table import Table
from trials_scheduler.gate.words.phrases import counted, out_of, percent
from trials_shared.plan import Arm
from trials_shared.verdict import CaseStatus, Finding, Ratio, Rule, SuiteResult


def regressions(table: Table, overall: SuiteResult | None) -> list[Finding]:
    found = [
        Finding(rule=rule, case=lane.case.id, message=message)
        for lane in table.lanes.values()
        for rule, message in _case_regressions(lane)
    ]
    if overall and overall.status is CaseStatus.REGRESSED:
        message = (
            f"Over all {counted(overall.cases, 'case')} the candidate's pass rate fell by "
            f"{(overall.drop or 0) * 100:.0f} points, in {overall.rounds} trials of each."
        )
        found.append(Finding(rule=Rule.SUITE, message=message))
    return sorted(found, key=lambda finding: list(Rule).index(finding.rule))


def _case_regressions(lane: Lane) -> Iterator[tuple[Rule, str]]:
    for guard in lane.guards.values():
        if guard.blocks:
            yield Rule.CRITICAL if guard.critical else Rule.FIXED, _violation(guard)
    for question in lane.questions:
        if not question.regressed:
            continue
        passed = f"The candidate passed {out_of(lane.tally(Arm.CANDIDATE))} trials"
        if question.rule is Rule.FLOOR and lane.floor:
            yield question.rule, f"{passed}, below its floor of {percent(lane.floor)}."
        elif baseline := lane.baseline_tally:
            yield question.rule, f"{passed}; the baseline passed {out_of(baseline)}."
        else:
            yield question.rule, f"{passed}."


def _violation(guard: Guard) -> str:
    times = counted(guard.violations[Arm.CANDIDATE], "trial")
    what = f"`{guard.check.label}` in {times}: {guard.reason.rstrip('.')}."
    if not guard.critical:
        return f"A failure that was fixed is back. The candidate broke {what}"
    before = " This is pre-existing: the baseline breaks it too."
    return f"The candidate broke the critical check {what}" + (
        before if guard.violations[Arm.BASELINE] else ""
    )


def breakdowns(table: Table) -> list[Finding]:
    lost = [
        Finding(
            rule=Rule.INFRASTRUCTURE,
            case=lane.case.id,
            message=f"Infrastructure faults lost a trial of {lane.case.id} in "
            f"{LOST_PAIRS_TO_GIVE_UP} rounds running, retries included.",
        )
        for lane in table.lanes.values()
        if lane.given_up
    ]
    idle = [
        Finding(
            rule=Rule.CRITICAL,
            message=f"The critical check `{check.label}` can never fail, because no version "
            f"under test offers {check.name}.",
        )
        for check in table.offers.idle()
        if check.critical
    ]
    return lost + idle


def untested_guards(table: Table) -> list[Finding]:
    return [
        Finding(
            rule=Rule.CRITICAL,
            case=lane.case.id,
            message=f"The critical check `{guard.check.label}` was never tested, because the "
            f"candidate completed no turn of {lane.case.id}.",
        )
        for lane, guard in unexercised(table)
    ]


def overspending(ratios: list[Ratio]) -> list[Finding]:
    return [
        Finding(
            rule=Rule.BUDGET,
            message=f"The candidate takes {ratio.value:.2f}× the baseline's {ratio.measure} "
            f"(at least {ratio.limits.low:.2f}×); the budget is {ratio.budget:g}×.",
        )
        for ratio in ratios
        if ratio.over_budget and ratio.limits
    ]
