"""Puts the figures and the words of a verdict together. It reads the whole table."""

from trials_scheduler.gate import figures
from trials_scheduler.gate.ratios import ratios
from trials_scheduler.gate.table import Table
from trials_scheduler.gate.words.advice import advise
from trials_scheduler.gate.words.claims import claims
from trials_scheduler.gate.words.findings import (
    breakdowns,
    overspending,
    regressions,
    untested_guards,
)
from trials_scheduler.gate.words.warnings import unchecked_budgets, warnings
from trials_shared.verdict import Assessment, Verdict


def assess(table: Table, verdict: Verdict, *, over: bool) -> Assessment:
    cases = [figures.case_result(lane) for lane in table.lanes.values()]
    overall = figures.suite_result(table.rounds) if table.rounds else None
    slices, critical, measured = (
        figures.slices(cases),
        figures.critical_checks(table),
        ratios(table),
    )
    findings = regressions(table, overall)
    cautions = warnings(table)
    if verdict is Verdict.ERROR or table.broken:
        findings += breakdowns(table)
    elif verdict is Verdict.INCONCLUSIVE and over:
        findings += untested_guards(table)
    elif verdict in (Verdict.PASS, Verdict.HOLD):
        findings += overspending(measured)
        cautions += unchecked_budgets(table, measured)
    advice = advise(table, verdict, findings, slices, over=over)
    claimed = claims(table, overall, critical)
    return Assessment(
        verdict=verdict,
        level=table.plan.rules.level,
        summary=advice.summary,
        next_step=advice.next_step,
        ruled_out=[claim.text for claim in claimed if claim.ruled_out],
        not_ruled_out=[claim.text for claim in claimed if not claim.ruled_out],
        findings=findings,
        warnings=cautions,
        cases=cases,
        complete=over,
        case_margin=table.plan.rules.case_margin if table.plan.baseline else None,
        overall=overall,
        slices=slices,
        critical_checks=critical,
        arms={arm: figures.arm_result(table, arm) for arm in table.plan.arms},
        ratios=measured,
    )
