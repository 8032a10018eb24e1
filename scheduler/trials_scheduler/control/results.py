"""A run's result: the gate's assessment, and what the scheduler knows beside it."""

from trials_scheduler.control.budget import unpriced
from trials_scheduler.control.ledger import Ledger
from trials_scheduler.store.records import StoredRun
from trials_shared.manifest import changes, manifest
from trials_shared.rules import Level
from trials_shared.verdict import (
    Assessment,
    CaseStatus,
    Finding,
    Rule,
    RunResult,
    Totals,
    Verdict,
)


def result_so_far(run: StoredRun, ledger: Ledger) -> RunResult:
    return _described(run, ledger, ledger.gate.assess())


def final_result(run: StoredRun, ledger: Ledger) -> RunResult:
    assessment = ledger.gate.assess()
    fatal = ledger.troubles.fatal
    gave_up = any(finding.rule is Rule.INFRASTRUCTURE for finding in assessment.findings)
    is_open = assessment.verdict is Verdict.INCONCLUSIVE
    if not (is_open or (assessment.verdict is Verdict.ERROR and gave_up)):
        if fatal:
            warnings = [*assessment.warnings, f"The run ended early: {fatal}"]
            assessment = assessment.model_copy(update={"warnings": warnings})
    elif fatal:
        assessment = _as_error(assessment, run, fatal)
    elif ledger.gate.verdict() is None:
        assessment = _as_out_of_money(assessment, run, ledger)
    elif gave_up or any(
        case.status is CaseStatus.UNDECIDED and ledger.troubles.lost_too_many(case.id)
        for case in assessment.cases
    ):
        assessment = _as_error(assessment, run, str(ledger.troubles.losses()))
    return _described(run, ledger, assessment)


def broken_result(run: StoredRun, cause: str) -> RunResult:
    """For a run that cannot even be assessed."""
    nothing = Assessment(verdict=Verdict.ERROR, level=Level.SMOKE, summary="")
    assessment = _as_error(nothing, run, cause)
    return RunResult(**dict(assessment), run=run.id, suite=run.progress.suite, versions={})


def _as_error(assessment: Assessment, run: StoredRun, cause: str) -> Assessment:
    return assessment.model_copy(
        update={
            "verdict": Verdict.ERROR,
            "summary": "Infrastructure prevented a verdict.",
            "findings": [Finding(rule=Rule.INFRASTRUCTURE, message=cause)],
            "next_step": f"Mend that, then `hermes-trials resume {run.id}`.",
        }
    )


def _as_out_of_money(assessment: Assessment, run: StoredRun, ledger: Ledger) -> Assessment:
    budget = ledger.budget
    lost = f"lost attempts may have spent ${budget.reserved:.4g} more, " if budget.reserved else ""
    return assessment.model_copy(
        update={
            "summary": f"--max-cost {budget.cap:g} came before the evidence: "
            f"${budget.spent:.4g} is spent, {lost}and too little is left for another trial.",
            "next_step": f"Allow more with `hermes-trials resume {run.id} --max-cost USD`.",
        }
    )


def _described(run: StoredRun, ledger: Ledger, assessment: Assessment) -> RunResult:
    plan = ledger.plan
    warnings = assessment.warnings
    if assessment.verdict is not Verdict.ERROR:
        warnings = [*warnings, *ledger.troubles.bars()]
    losses = ledger.troubles.losses()
    if losses and losses not in [finding.message for finding in assessment.findings]:
        warnings = [*warnings, f"{losses}."]
    return RunResult(
        **dict(assessment) | {"warnings": warnings},
        run=run.id,
        suite=plan.suite.name,
        versions={arm: version.name for arm, version in plan.arms.items()},
        manifests={arm: manifest(version) for arm, version in plan.arms.items()},
        fingerprints=ledger.fingerprints,
        changes=changes(plan.baseline, plan.candidate) if plan.baseline else [],
        labels=plan.labels,
        # Only whether there is a cost: the sums are read afresh, as late reports add to them.
        totals=Totals(cost=None if unpriced(plan) else 0),
    )
