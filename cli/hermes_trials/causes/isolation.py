"""`isolate`: which of a blocked run's changes did the harm."""

from collections.abc import Iterable, Iterator

from hermes_trials.causes.focus import Prober, focus
from hermes_trials.causes.results import Answer, Isolation, Status
from hermes_trials.causes.search import Hybrid, Looks, NotConfirmedError, harmful_groups
from hermes_trials.causes.series import HaltedError, Series, UnrunnableError
from trials_scheduler.gate.words.phrases import listed
from trials_shared.errors import InputError
from trials_shared.manifest import graft
from trials_shared.plan import Arm, Plan
from trials_shared.verdict import Change, RunResult, Verdict
from trials_shared.version import Version

_RELEASE_BOUND = ["hermes", "toolsets"]
"""Releases add and drop toolsets, so one of these changes may not run without the other."""
_TIED = "hermes with toolsets (which cannot run apart)"


def isolate(series: Series, run: str, margin: float | None = None) -> Isolation:
    plan, blocked = series.runs.plan(run), series.runs.result(run)
    surfaces = _suspects(plan, blocked)
    labels = plan.labels | {"isolate": blocked.run}
    prober = Prober(series, focus(plan, blocked, margin).model_copy(update={"labels": labels}))

    def hybrid(suspects: Hybrid) -> Version:
        applied = Hybrid(_untied(suspects))
        version = graft(plan.arms[Arm.BASELINE], plan.candidate, applied)
        return version.model_copy(update={"name": hybrid_name(applied, blocked.changes)})

    looks: Looks[Hybrid] = Looks(lambda a, b, look: prober.regresses(hybrid(a), hybrid(b), look))
    groups: list[list[str]] = []
    try:
        for group in _search(surfaces, looks):
            groups.append(group)
        answer = (
            _found(groups, _rest(groups, surfaces, prober)) if groups else prober.not_reproduced()
        )
    except UnrunnableError as halt:
        answer = _unrunnable(groups, halt)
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
        causes=[surface for group in groups for surface in _untied(group)],
        groups=[_untied(group) for group in groups],
        changes=blocked.changes,
        cases=prober.cases,
        probes=prober.probes,
    )


def _search(surfaces: list[str], looks: Looks[Hybrid]) -> Iterator[list[str]]:
    """If a hybrid cannot run before any cause is found, start again with the bound changes tied."""
    found = False
    try:
        for group in harmful_groups(surfaces, looks):
            found = True
            yield group
    except UnrunnableError:
        free = [surface for surface in surfaces if surface not in _RELEASE_BOUND]
        if found or len(free) + len(_RELEASE_BOUND) > len(surfaces):
            raise
        yield from harmful_groups([*free, _TIED], looks)


def _untied(suspects: Iterable[str]) -> list[str]:
    return [surface for one in suspects for surface in (_RELEASE_BOUND if one == _TIED else [one])]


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


def _rest(groups: list[list[str]], surfaces: list[str], prober: Prober) -> str:
    """What the last probe showed of the changes that were not named."""
    if len(surfaces) == sum(len(_untied(group)) for group in groups):
        return ""
    if prober.probes[-1].cleared:
        return f"With all the other changes, {listed(prober.cases)} did not regress."
    return "It is unclear whether the other changes do harm too."


def _unrunnable(groups: list[list[str]], halt: UnrunnableError) -> Answer:
    if groups:
        return _found(groups, f"The other changes are not cleared. {halt.answer.summary}")
    return halt.answer._replace(
        next_step=f"{halt.answer.next_step} If the changes only work together, "
        "split them by hand into candidates that can run."
    )


def _found(groups: list[list[str]], rest: str) -> Answer:
    named = [
        group[0] if len(group) == 1 else f"{listed(group, len(group))}, only together"
        for group in groups
    ]
    causes = sum(map(len, groups))
    summary = f"{'The cause is' if causes == 1 else 'The causes are'} {'; and '.join(named)}."
    next_step = "Undo or mend that, and run the whole suite again."
    return Answer(Status.FOUND, f"{summary} {rest}".rstrip(), next_step)
