"""What a run ruled out and what it did not, each at 95% confidence."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from trials_scheduler.gate.lane import Lane
from trials_scheduler.gate.table import Table
from trials_scheduler.gate.words.phrases import counted, listed, percent, points
from trials_shared.plan import Arm
from trials_shared.verdict import CaseStatus, CriticalCheck, Rule, SuiteResult


class Claim(NamedTuple):
    ruled_out: bool
    text: str


def claims(table: Table, overall: SuiteResult | None, critical: list[CriticalCheck]) -> list[Claim]:
    suite = [] if table.blocked else _about_suite(overall)
    return [*_about_cases(table), *suite, *_about_critical_checks(critical)]


def _about_cases(table: Table) -> Iterator[Claim]:
    margin = points(table.plan.rules.case_margin)
    cases: dict[Claim, list[str]] = defaultdict(list)
    for lane in table.lanes.values():
        if lane.status in (CaseStatus.CLEARED, CaseStatus.UNDECIDED):
            for question in lane.questions:
                harm = _harm(lane, question.rule, margin)
                cases[Claim(question.cleared, harm)].append(lane.case.id)
    for (ruled_out, harm), names in cases.items():
        everywhere = len(names) == len(table.lanes) > 1
        where = f"any of the {len(names)} cases" if everywhere else listed(names)
        yield Claim(ruled_out, f"{harm} in {where}.")
    if Claim(True, _drop(margin)) in cases:
        yield Claim(False, f"A drop of less than {margin} in a single case.")


def _harm(lane: Lane, rule: Rule, margin: str) -> str:
    if rule is Rule.FLOOR and lane.floor:
        return f"A pass rate of {percent(lane.floor)} or less"
    return _drop(margin) if rule is Rule.CASE else "A failure that happens every time"


def _drop(margin: str) -> str:
    return f"A drop in pass rate of {margin} or more"


def _about_suite(overall: SuiteResult | None) -> Iterator[Claim]:
    if overall is None or (overall.cases == 1 and overall.margin is None):
        return
    bound = overall.drop_upper_bound
    if bound <= 0:
        yield Claim(True, "Any drop in the suite's average pass rate.")
    elif bound > 0.99:
        yield Claim(False, "A drop of any size in the suite's average pass rate.")
    else:
        yield Claim(True, f"A drop of {points(bound)} or more in the suite's average pass rate.")
        yield Claim(False, f"A drop of less than {points(bound)} in that average.")


def _about_critical_checks(checks: list[CriticalCheck]) -> Iterator[Claim]:
    held = [one.exercised for one in checks if one.exercised and not one.violations[Arm.CANDIDATE]]
    if held:
        which = "it" if len(held) == 1 else f"each of the {len(held)}"
        least = "only" if min(held) == max(held) else "as few as"
        yield Claim(
            False,
            f"A rare violation of a critical check: {which} held, "
            f"but in {least} {counted(min(held), 'trial')}.",
        )
