"""From the files and flags that a person gave to a plan."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from hermes_trials.inputs.suites import load_suite
from hermes_trials.inputs.versions import load_version
from hermes_trials.pinning import pin
from hermes_trials.preflight import require_fit
from trials_scheduler.gate.levels import settle
from trials_shared.blobs import Blobs
from trials_shared.errors import InputError
from trials_shared.plan import Plan
from trials_shared.rules import Caps, Level
from trials_shared.suite import Suite
from trials_shared.version import Version

__all__ = ["PlanRequest", "pin", "plan_run", "select_cases"]


@dataclass(frozen=True)
class PlanRequest:
    suite: Path
    baseline: Path | None = None
    candidate: Path | None = None
    changes: Sequence[str] = ()
    level: str | None = None
    trials: int | None = None
    max_trials: int | None = None
    keep_going: bool = False
    max_cost: float | None = None
    cases: Sequence[str] = ()
    tags: Sequence[str] = ()
    labels: Sequence[str] = ()

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.candidate, self.baseline, self.suite) if path]


def plan_run(request: PlanRequest, blobs: Blobs) -> tuple[Plan, Caps]:
    suite, gate = load_suite(request.suite, blobs)
    suite = select_cases(suite, request.cases, request.tags)
    baseline, candidate = _arms(request, blobs)
    rules, caps = settle(
        gate,
        suite,
        alone=baseline is None,
        level=Level(request.level) if request.level else None,
        trials=request.trials,
        max_trials=request.max_trials,
        keep_going=request.keep_going,
        max_cost=request.max_cost,
    )
    require_fit(suite, [version for version in (baseline, candidate) if version], request.suite)
    plan = Plan(
        suite=suite,
        baseline=baseline and pin(baseline),
        candidate=pin(candidate),
        rules=rules,
        labels=dict(map(_label, request.labels)),
    )
    return plan, caps


def select_cases(suite: Suite, ids: Sequence[str], tags: Sequence[str]) -> Suite:
    """The cases that have one of the ids or one of the tags; with neither, all."""
    _require_known("case", ids, [case.id for case in suite.cases])
    _require_known("tag", tags, [tag for case in suite.cases for tag in case.tags])
    chosen = [case for case in suite.cases if case.id in ids or {*tags} & {*case.tags}]
    return suite.model_copy(update={"cases": chosen}) if chosen else suite


def _arms(request: PlanRequest, blobs: Blobs) -> tuple[Version | None, Version]:
    tested = request.candidate or (request.baseline if request.changes else None)
    if tested is None:
        raise InputError(
            "name what to test: --baseline with --candidate or --change, or --candidate alone"
        )
    baseline = load_version(request.baseline, blobs) if request.baseline else None
    return baseline, load_version(tested, blobs, request.changes)


def _require_known(kind: str, asked: Sequence[str], known: list[str]) -> None:
    for name in asked:
        if name not in known:
            nearest = "".join(
                f"; did you mean {near!r}?" for near in get_close_matches(name, known, 1)
            )
            raise InputError(f"the suite has no {kind} {name!r}{nearest}")


def _label(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise InputError(f"--label takes KEY=VALUE, not {text!r}")
    return key, value
