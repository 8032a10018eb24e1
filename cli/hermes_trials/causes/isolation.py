"""`isolate`: which of a blocked run's changes did the harm."""

from hermes_trials.causes.focus import Prober, focus
from hermes_trials.causes.results import Answer, Isolation, Status
from hermes_trials.causes.search import Hybrid, Looks, NotConfirmedError, harmful_groups
from hermes_trials.causes.series import HaltedError, Series
from trials_scheduler.gate.words.phrases import listed
from trials_shared.errors import InputError
from trials_shared.manifest import graft
from trials_shared.plan import Arm, Plan
from trials_shared.verdict import Change, RunResult, Verdict
from trials_shared.version import Version


def isolate(series: Series, run: str, margin: float | None = None) -> Isolation:
    plan, blocked = series.runs.plan(run), series.runs.result(run)
    surfaces = _suspects(plan, blocked)
    labels = plan.labels | {"isolate": blocked.run}
    prober = Prober(series, focus(plan, blocked, margin).model_copy(update={"labels": labels}))

    def hybrid(applied: Hybrid) -> Version:
        version = graft(plan.arms[Arm.BASELINE], plan.candidate, applied)
        return version.model_copy(update={"name": hybrid_name(applied, blocked.changes)})

    looks: Looks[Hybrid] = Looks(lambda a, b, look: prober.regresses(hybrid(a), hybrid(b), look))
    groups: list[list[str]] = []
    try:
        for group in harmful_groups(surfaces, looks):
            groups.append(group)
        answer = _found(groups, surfaces, prober.cases) if groups else prober.not_reproduced()
    except HaltedError as halt:
        answer = halt.answer
    except NotConfirmedError:
        answer = Answer(
            Status.NOT_CONFIRMED,
            "The regression is real, but no single change accounts for it"
            + (" once the causes found are left out." if groups else "."),
            "Several changes may each do a little harm. `--margin` looks for smaller drops.",
        )
    return series.report(
        Isolation,
        answer,
        run=blocked.run,
        causes=[surface for group in groups for surface in group],
        groups=groups,
        changes=blocked.changes,
        cases=prober.cases,
        probes=prober.probes,
    )


def _suspects(plan: Plan, blocked: RunResult) -> list[str]:
    run = blocked.run
    if plan.baseline is None:
        raise InputError(f"run {run} tested one version alone; isolate needs a run with a baseline")
    if blocked.verdict is not Verdict.BLOCK:
        raise InputError(
            f"the verdict of run {run} is {blocked.verdict}; isolate needs a run that blocked"
        )
    surfaces = [change.surface for change in blocked.changes if change.tested]
    if not surfaces:
        raise InputError(
            f"the versions of run {run} differ in nothing that was tested, so no change caused "
            f"its block; `hermes-trials report {run}` shows what did"
        )
    return surfaces


def hybrid_name(applied: Hybrid, changes: list[Change]) -> str:
    """One change goes by its name, and several by their places in the list: `changes 1–4, 7`."""
    if len(applied) < 2:
        return " + ".join(["baseline", *applied])
    places = {place for place, change in enumerate(changes, 1) if change.surface in applied}
    firsts = sorted(place for place in places if place - 1 not in places)
    lasts = sorted(place for place in places if place + 1 not in places)
    spans = (f"{a}–{b}" if a < b else str(a) for a, b in zip(firsts, lasts, strict=True))
    return f"baseline + changes {', '.join(spans)}"


def _found(groups: list[list[str]], surfaces: list[str], cases: list[str]) -> Answer:
    named = [
        group[0] if len(group) == 1 else f"{listed(group, len(group))}, only together"
        for group in groups
    ]
    causes = sum(map(len, groups))
    summary = f"{'The cause is' if causes == 1 else 'The causes are'} {'; and '.join(named)}."
    if len(surfaces) > causes:
        summary += f" With all the other changes, {listed(cases)} did not regress."
    return Answer(Status.FOUND, summary, "Undo or mend that, and run the whole suite again.")
