"""What does not change the verdict, but changes how far to trust it."""

from collections.abc import Iterator

from trials_scheduler.gate.guards import FIXED_PROOF
from trials_scheduler.gate.table import Table
from trials_scheduler.gate.words.phrases import counted, listed
from trials_shared.plan import Arm
from trials_shared.verdict import CaseStatus, Ratio
from trials_shared.version import ModelMode

LOPSIDED = 0.25
"""The share by which one arm's usable trials may fall short of the other's without a flag."""


def warnings(table: Table) -> list[str]:
    return [
        *_lopsided_arms(table),
        *_idle_checks(table),
        *_blind_spots(table),
        *_failing_in_both(table),
        *_fixed_checks(table),
        *_not_deterministic(table),
        *_passed_through_errors(table),
    ]


def unchecked_budgets(table: Table, ratios: list[Ratio]) -> Iterator[str]:
    known = {ratio.measure.value: ratio for ratio in ratios}
    for name, budget in table.plan.rules.budgets:
        if budget is None:
            continue
        if table.plan.baseline is None:
            yield f"The {name} budget was not checked: there is no baseline to compare with."
        elif name not in known:
            hint = " Give the model a `price`." if name == "cost" else ""
            yield f"The {name} budget was not checked: an arm's figure is unknown or zero.{hint}"
        elif known[name].limits is None:
            yield f"The {name} budget was not checked: that takes --trials 2 or more."
        elif round(known[name].value, 9) > budget and not known[name].over_budget:
            yield (
                f"The candidate took {known[name].value:.2f}× the baseline's {name}, over the "
                f"budget of {budget:g}× but within the noise. More --trials would tell."
            )


def _lopsided_arms(table: Table) -> Iterator[str]:
    lanes = table.lanes.values()
    baseline = sum(pair.baseline is not None for lane in lanes for pair in lane.prefix)
    candidate = sum(pair.candidate is not None for lane in lanes for pair in lane.prefix)
    if table.plan.baseline and abs(baseline - candidate) > LOPSIDED * max(baseline, candidate):
        yield (
            f"The arms are lopsided: the baseline has {counted(baseline, 'usable trial')} and the "
            f"candidate {candidate}. The faults may come from the version itself."
        )


def _idle_checks(table: Table) -> Iterator[str]:
    for check in table.offers.idle():
        if not check.critical:
            yield (
                f"The check `{check.label}` can never fail, because no version under test "
                f"offers {check.name}. Is the name misspelt?"
            )


def _blind_spots(table: Table) -> Iterator[str]:
    kinds = {lane: {check.kind for check in lane.case.checks} for lane in table.lanes.values()}
    scripted = [
        lane.case.id
        for lane in kinds
        if "tool_not_called" in kinds[lane] and "execute_code" in lane.candidate_tools
    ]
    if scripted:
        yield (
            f"In {listed(scripted)} the candidate used execute_code, whose scripts can call tools "
            "that `tool_not_called` does not see. Use `allowed_tools`, or drop the "
            "code_execution toolset."
        )
    direct = any(version.model is ModelMode.DIRECT for version in table.plan.arms.values())
    if direct and any(used & {"tool_not_called", "skill_not_loaded"} for used in kinds.values()):
        yield (
            "With `model: direct` the names in `tool_not_called` and `skill_not_loaded` checks "
            "cannot be verified. A misspelt one always holds."
        )


def _failing_in_both(table: Table) -> Iterator[str]:
    names = [n for n, lane in table.lanes.items() if lane.status is CaseStatus.FAILING_IN_BOTH]
    if names:
        protect = "it protects" if len(names) == 1 else "they protect"
        yield f"Both versions always fail {listed(names)}, so {protect} nothing."


def _fixed_checks(table: Table) -> Iterator[str]:
    for name, lane in table.lanes.items():
        for guard in lane.guards.values():
            if guard.critical or guard.blocks:
                continue
            check = f"the fixed check `{guard.check.label}` in {name}"
            if guard.violations[Arm.BASELINE]:
                yield f"The baseline fails {check}, so it counts as an ordinary check."
            elif guard.violations[Arm.CANDIDATE] and not lane.regressed:
                yield (
                    f"The candidate failed {check}. That blocks only once the baseline has "
                    f"passed it in its first {FIXED_PROOF} trials."
                )


def _not_deterministic(table: Table) -> Iterator[str]:
    names = [
        name
        for name, lane in table.lanes.items()
        if lane.case.deterministic
        and any(0 < tally.passed < tally.trials for tally in map(lane.tally, lane.trials))
    ]
    if names:
        yield (
            f"One version both passed and failed {listed(names)}. "
            "Remove `deterministic: true` there, so that the statistics apply."
        )


def _passed_through_errors(table: Table) -> Iterator[str]:
    lanes = table.lanes.values()
    counts = {lane.case.id: lane.passed_with_tool_errors[Arm.CANDIDATE] for lane in lanes}
    if names := [name for name, count in counts.items() if count]:
        before = sum(lane.passed_with_tool_errors[Arm.BASELINE] for lane in lanes)
        compared = f"; the baseline did in {before or 'none'}" if table.plan.baseline else ""
        yield (
            "The candidate hit tool errors on the way to passing "
            f"{counted(sum(counts.values()), 'trial')} of {listed(names)}{compared}."
        )
