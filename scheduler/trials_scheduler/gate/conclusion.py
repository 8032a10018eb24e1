"""The verdict on a table to which no more trials will be added."""

from trials_scheduler.gate.guards import Guard
from trials_scheduler.gate.lane import Lane
from trials_scheduler.gate.ratios import ratios
from trials_scheduler.gate.table import Table
from trials_shared.rules import Budgets
from trials_shared.verdict import CaseStatus, Verdict


def conclude(table: Table) -> Verdict:
    if table.blocked:
        return Verdict.BLOCK
    if table.broken or any(check.critical for check in table.offers.idle()):
        return Verdict.ERROR
    if undecided(table) or not table.suite_cleared or nothing_passes(table) or unexercised(table):
        return Verdict.INCONCLUSIVE
    if table.plan.rules.budgets != Budgets() and any(one.over_budget for one in ratios(table)):
        return Verdict.HOLD
    return Verdict.PASS


def undecided(table: Table) -> list[Lane]:
    return [lane for lane in table.lanes.values() if lane.status is CaseStatus.UNDECIDED]


def nothing_passes(table: Table) -> bool:
    return all(lane.status is CaseStatus.FAILING_IN_BOTH for lane in table.lanes.values())


def unexercised(table: Table) -> list[tuple[Lane, Guard]]:
    """Critical checks under which the candidate never completed a turn."""
    return [
        (lane, guard)
        for lane in table.lanes.values()
        for guard in lane.guards.values()
        if guard.critical and not guard.exercised
    ]
