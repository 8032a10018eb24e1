"""A case's trials, and the two of them that are most worth reading side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from trials_scheduler.reports.comparison.drift import Drift, ToolPath, drift, path_of
from trials_shared.faults import is_infrastructure
from trials_shared.outcome import CheckResult, CheckState, Ending
from trials_shared.plan import Arm, Slot
from trials_shared.runs import AttemptRecord
from trials_shared.suite import Severity
from trials_shared.verdict import CaseResult


@dataclass(frozen=True)
class Trial:
    """A slot, and the attempt that speaks for it."""

    attempt: AttemptRecord

    @property
    def slot(self) -> Slot:
        return self.attempt.slot

    @property
    def counts(self) -> bool:
        return self.attempt.counts

    @property
    def passed(self) -> bool:
        outcome = self.attempt.result.outcome
        return self.counts and outcome is not None and outcome.passed

    @property
    def state(self) -> str:
        return "passed" if self.passed else "failed" if self.counts else "not counted"

    @property
    def path(self) -> ToolPath:
        outcome = self.attempt.result.outcome
        return path_of(outcome.tool_path) if outcome else ()

    @property
    def checks(self) -> list[CheckResult]:
        outcome = self.attempt.result.outcome
        return outcome.checks if outcome else []

    @property
    def cut_short(self) -> str | None:
        """Why the turn did not complete, if it did not."""
        fault, outcome = self.attempt.result.fault, self.attempt.result.outcome
        if fault:
            return f"{fault.kind.replace('_', ' ')}: {fault.message}"
        if outcome is None or outcome.ending is Ending.COMPLETED:
            return None
        return outcome.ending_reason or outcome.ending.replace("_", " ")

    @property
    def reason(self) -> str | None:
        """What went wrong first."""
        unmet = (check.reason for check in self.checks if check.state is not CheckState.HELD)
        return self.cut_short or next(unmet, None)

    def violates(self, severity: Severity) -> bool:
        return any(c.severity is severity and c.state is CheckState.VIOLATED for c in self.checks)


def trials_of(attempts: Sequence[AttemptRecord]) -> list[Trial]:
    """The attempt that counts for each slot, or else the last that met a fault.

    One that broke a critical check comes too, since that blocks even if it does not count.
    """
    trials = [Trial(attempt) for attempt in attempts]
    lost = {
        trial.slot: trial
        for trial in trials
        if (fault := trial.attempt.result.fault) and is_infrastructure(fault.kind)
    }
    chosen = lost | {trial.slot: trial for trial in trials if trial.counts}
    return [
        trial
        for trial in trials
        if chosen.get(trial.slot) is trial or trial.violates(Severity.CRITICAL)
    ]


def drift_of(case: CaseResult, trials: Sequence[Trial]) -> Drift | None:
    paths = [[it.path for it in trials if it.counts and it.slot.arm is arm] for arm in Arm]
    # One trial shows no habit, unless the case is said to go the same way every time.
    return drift(*paths) if case.deterministic or min(map(len, paths)) > 1 else None


def telling_trials(
    case: CaseResult, trials: Sequence[Trial], number: int | None = None
) -> list[Trial]:
    """A trial to compare with and the candidate's most telling one, or those with this number.

    Fewer than two if there are no more. One version alone is compared with itself.
    """
    chosen = [trial for trial in trials if number in (None, trial.slot.number)]
    drifted = drift_of(case, trials)
    candidates = [trial for trial in chosen if trial.slot.arm is Arm.CANDIDATE]
    subject = max(candidates, key=lambda it: _interest(it, case, drifted), default=None)
    if case.baseline is not None:
        others = [trial for trial in chosen if trial.slot.arm is Arm.BASELINE]
    elif subject and not subject.passed:
        others = [trial for trial in trials if trial.passed and trial.slot != subject.slot]
    else:
        others = []
    reference = max(others, key=lambda it: _fitness(it, subject, drifted), default=None)
    return [trial for trial in (reference, subject) if trial]


def _interest(trial: Trial, case: CaseResult, drifted: Drift | None) -> tuple[bool, ...]:
    examples = [failure.example for failure in case.failures if failure.arm is Arm.CANDIDATE]
    return (
        trial.violates(Severity.CRITICAL),
        trial.counts,
        trial.violates(Severity.FIXED),
        trial.slot.number in examples[:1],
        drifted is not None and trial.path == drifted.candidate.path,
    )


def _fitness(trial: Trial, subject: Trial | None, drifted: Drift | None) -> tuple[int, ...]:
    """The passing trial that stays with a failing one longest parts from it where it matters."""
    if subject is None or subject.passed:
        usual = drifted is not None and trial.path == drifted.baseline.path
        return trial.counts, usual, trial.passed
    calls = zip(trial.path, subject.path, strict=False)
    together = len(list(takewhile(lambda pair: pair[0] == pair[1], calls)))
    return trial.counts, trial.passed, together, trial.slot.number == subject.slot.number
