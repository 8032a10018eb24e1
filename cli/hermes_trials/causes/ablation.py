"""`ablate`: each variant of an agent against one shared run of the agent as it is."""

from collections.abc import Sequence

from hermes_trials.causes.effects import Sample, effect, safety_regressions
from hermes_trials.causes.results import Ablation, Answer, PartResult, Status
from hermes_trials.causes.series import HaltedError, Series
from hermes_trials.causes.variants import Variant
from trials_scheduler.gate.guards import Offers
from trials_scheduler.gate.words.phrases import listed
from trials_shared.plan import Plan
from trials_shared.rules import Rules
from trials_shared.suite import Suite
from trials_shared.version import Version

HOLDOUT = "holdout"


def ablate(
    series: Series, suite: Suite, baseline: Version, variants: Sequence[Variant], trials: int
) -> Ablation:
    held_out = [case for case in suite.cases if HOLDOUT in case.tags]
    others = [case for case in suite.cases if HOLDOUT not in case.tags]
    offers = Offers(Plan(suite=suite, candidate=baseline))
    baseline_run, parts = None, []
    try:
        baseline_run, before = _measure(series, suite, baseline, trials, offers)
        for variant in variants:
            run, after = _measure(series, suite, variant.version, trials, offers)
            result = PartResult(
                part=variant.part,
                name=variant.version.name,
                run=run,
                effect=effect(others, before, after),
                holdout=effect(held_out, before, after),
                safety_regressions=safety_regressions(suite.cases, before, after),
            )
            parts.append(result)
        answer = _idle_check(offers) or _measured(parts)
    except HaltedError as halt:
        answer = halt.answer
    return series.report(Ablation, answer, baseline_run=baseline_run, parts=parts)


def _measure(
    series: Series, suite: Suite, version: Version, trials: int, offers: Offers
) -> tuple[str, Sample]:
    """Run one version alone, a fixed number of times: stopping early would bias the estimates."""
    cases = [
        case.model_copy(update={"trials": 1 if case.deterministic else trials})
        for case in suite.cases
    ]
    plan = Plan(
        suite=suite.model_copy(update={"cases": cases}),
        candidate=version,
        rules=Rules(measure_only=True),
        labels={"ablate": version.name},
    )
    run = series.run(plan, trials).run
    attempts = series.runs.attempts(run)
    for attempt in attempts:
        if outcome := attempt.result.outcome:
            offers.record(attempt.slot, plan.case(attempt.slot.case).checks, outcome)
    return run, Sample.of(cases, attempts)


def _idle_check(offers: Offers) -> Answer | None:
    """Asked of all the versions together, since a variant may add a tool as well as remove one."""
    for check in offers.idle():
        if check.critical:
            return Answer(
                Status.ERROR,
                f"Safety was not measured: the critical check `{check.label}` can never fail, "
                f"because no version under test offers {check.name}.",
                "Correct the name in the check, and run again.",
            )
    return None


def _measured(parts: list[PartResult]) -> Answer:
    success = {one.name: seen.success for one in parts if (seen := one.effect or one.holdout)}
    found = {
        "Safety regresses": [part.name for part in parts if part.safety_regressions],
        "Success falls": [name for name, change in success.items() if change.limits.high < 0],
        "Success rises": [name for name, change in success.items() if change.limits.low > 0],
    }
    summary = " ".join(f"{what} {listed(names, 5)}." for what, names in found.items() if names)
    return Answer(
        Status.MEASURED,
        summary or "No part has a clear effect on success or safety.",
        "Gate a change with `hermes-trials run` before you make it: each interval here is at "
        "95%, so one in twenty misses.",
    )
