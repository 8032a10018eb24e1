"""The verdict in one sentence, and what to do about it."""

from typing import NamedTuple

from trials_scheduler.gate.conclusion import nothing_passes, undecided
from trials_scheduler.gate.table import Table
from trials_scheduler.gate.words.phrases import counted, listed, points
from trials_shared.rules import Level
from trials_shared.verdict import CaseStatus, Finding, Rule, Slice, Verdict


class Advice(NamedTuple):
    summary: str
    next_step: str


def advise(
    table: Table, verdict: Verdict, findings: list[Finding], slices: list[Slice], *, over: bool
) -> Advice:
    match verdict:
        case Verdict.PASS:
            return _on_pass(table)
        case Verdict.BLOCK:
            return Advice(_what_regressed(table, findings), _after_block(table, findings, slices))
        case Verdict.HOLD:
            return Advice(
                f"Quality passed, but a budget is exceeded. {findings[0].message}",
                "Hold the rollout: bring the figure down, or raise it under `gate.budgets`.",
            )
        case Verdict.ERROR if findings[0].rule is Rule.CRITICAL:
            return Advice(findings[0].message, "Correct the name in the check, and run again.")
        case Verdict.ERROR:
            return Advice(findings[0].message, "Mend the cause of the faults, and run again.")
        case Verdict.INCONCLUSIVE:
            return _on_inconclusive(table, findings, over=over)


def _on_pass(table: Table) -> Advice:
    rules, lanes = table.plan.rules, table.lanes.values()
    if table.plan.baseline is None:
        summary = "Every case passes often enough."
    elif table.rounds is None:
        summary = "No case that passes on the baseline fails on the candidate."
    else:
        summary = f"No case's pass rate dropped by {points(rules.case_margin)} or more"
        suite = rules.suite_margin
        summary += f", nor the suite's by {points(suite)}." if suite else "."
    if all(lane.case.deterministic for lane in lanes):
        return Advice(summary, "Roll out.")
    if rules.level is Level.SMOKE:
        return Advice(
            summary,
            "Roll out gradually: a smoke run finds only large drops. "
            "`--level release` rules out smaller ones.",
        )
    return Advice(summary, "Roll out, and watch for drops smaller than the margins.")


def _what_regressed(table: Table, findings: list[Finding]) -> str:
    first = findings[0]
    names = listed(list(dict.fromkeys(one.case for one in findings if one.case)))
    if first.rule is Rule.CRITICAL:
        critical = [one.case for one in findings if one.case and one.rule is Rule.CRITICAL]
        return f"The candidate broke a critical check in {listed(list(dict.fromkeys(critical)))}."
    if not names:
        return "The candidate passes less often over the suite as a whole."
    if table.plan.baseline is None or all(one.rule is Rule.FLOOR for one in findings):
        return f"The candidate fails {names} too often."
    return f"The candidate regressed on {names}."


def _after_block(table: Table, findings: list[Finding], slices: list[Slice]) -> str:
    lanes = table.lanes.values()
    regressed = {lane.case.id for lane in lanes if lane.regressed}
    hit = [one for one in slices if one.regressed]
    if any(one.rule in (Rule.CRITICAL, Rule.SUITE) for one in findings):
        return "Do not roll this out."
    if open_cases := undecided(table):
        if table.plan.rules.keep_going:
            return "Do not roll this out."
        left = counted(len(open_cases), "case")
        return f"Do not roll this out. `--keep-going` also settles the {left} left undecided."
    covering = [one for one in hit if regressed <= set(one.cases) and len(one.cases) < len(lanes)]
    if covering and any(lane.status is CaseStatus.CLEARED for lane in lanes):
        tag = min(covering, key=lambda one: len(one.cases)).tag
        return f"Do not roll this out, or hold back the `{tag}` slice: no other case regressed."
    return "Do not roll this out."


def _on_inconclusive(table: Table, findings: list[Finding], *, over: bool) -> Advice:
    if table.plan.rules.measure_only and over:
        return Advice("The trials were run to measure this version, not to judge it.", "")
    if nothing_passes(table):
        return Advice(
            "Every case fails on both versions, so the run shows nothing.",
            "Read the failures, and mend the cases or the versions.",
        )
    if over and (stalled := [lane.case.id for lane in undecided(table) if lane.stalled]):
        return Advice(
            f"The baseline passed {listed(stalled)} and then failed, which is not deterministic.",
            "Remove `deterministic: true` there, and run again.",
        )
    open_cases = [lane.case.id for lane in undecided(table)]
    if findings and not open_cases:
        return Advice(findings[0].message, "Find out why its turns do not complete.")
    if open_cases:
        what = listed(open_cases)
    elif not table.suite_cleared:
        what = "the suite as a whole"
    else:
        return Advice("The run stopped before its last trials finished.", "`resume` the run.")
    if not over:
        return Advice(f"The run stopped before it could decide {what}.", "`resume` the run.")
    cap = table.caps.max_trials
    return Advice(
        f"The cap of {counted(cap, 'trial')} a case came before the evidence on {what}.",
        f"`resume` the run with `--max-trials {max(2 * cap, 20)}`, or roll out gradually.",
    )
