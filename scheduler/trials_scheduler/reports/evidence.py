"""What a report shows beyond the result. Each part is fetched when a format first asks for it."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from pydantic import ValidationError

from trials_scheduler.reports.comparison.drift import Drift
from trials_scheduler.reports.comparison.pair import Comparison, Side
from trials_scheduler.reports.comparison.prompts import Part, PromptChange
from trials_scheduler.reports.comparison.trials import Trial, drift_of, telling_trials, trials_of
from trials_shared.blobs import MissingBlobError
from trials_shared.errors import InputError
from trials_shared.jobs import TRAJECTORY_ARTIFACT
from trials_shared.plan import Arm
from trials_shared.runs import AttemptRecord, Runs
from trials_shared.trajectory import Trajectory
from trials_shared.verdict import CaseResult, CaseStatus, Finding, RunResult

MOST_SETUPS = 20
"""How many cases are read for what the model saw."""

_URGENCY = [
    CaseStatus.REGRESSED,
    CaseStatus.FAILING_IN_BOTH,
    CaseStatus.UNDECIDED,
    CaseStatus.CLEARED,
]


class CaseEvidence:
    def __init__(
        self, runs: Runs, run: RunResult, result: CaseResult, attempts: Sequence[AttemptRecord]
    ) -> None:
        self._runs, self._run = runs, run
        self.id = result.id
        self.result = result
        self.trials = trials_of(attempts)
        self.drift: Drift | None = drift_of(result, self.trials)
        self.findings: list[Finding] = [each for each in run.findings if each.case == self.id]

    @property
    def regressed(self) -> bool:
        return self.result.status is CaseStatus.REGRESSED

    @property
    def has_failures(self) -> bool:
        failed = any(failure.arm is Arm.CANDIDATE for failure in self.result.failures)
        return failed or bool(self.findings)

    @property
    def needs_a_look(self) -> bool:
        return self.has_failures or self.drift is not None

    @property
    def command(self) -> str:
        return shlex.join(["hermes-trials", "show", self._run.run, self.id])

    @cached_property
    def comparison(self) -> Comparison | None:
        """Of the most telling trials. None if no trial has ended."""
        trials = telling_trials(self.result, self.trials)
        return self._compare(trials) if trials else None

    def comparison_of(self, number: int) -> Comparison:
        if trials := telling_trials(self.result, self.trials, number):
            return self._compare(trials)
        numbers = [trial.slot.number for trial in self.trials]
        has = (
            f"its trials go from {min(numbers)} to {max(numbers)}" if numbers else "none has ended"
        )
        raise InputError(f"{self.id} has no trial {number}; {has}")

    def _compare(self, trials: list[Trial]) -> Comparison:
        versions = self._run.versions
        return Comparison([Side(it, versions[it.slot.arm], self._trajectory(it)) for it in trials])

    def _trajectory(self, trial: Trial) -> Trajectory | None:
        if stored := trial.attempt.result.artifacts.get(TRAJECTORY_ARTIFACT):
            # One lost trajectory must not cost the whole report; the comparison says what it lacks.
            with suppress(MissingBlobError, ValidationError):
                return Trajectory.model_validate_json(self._runs.blobs.get(stored.digest))
        return None


def case_evidence(runs: Runs, result: RunResult, case: str) -> CaseEvidence:
    """One case, without reading the attempts of the others."""
    cases = {each.id: each for each in result.cases}
    if case not in cases:
        known = ", ".join([*cases][:20]) + ", …" * (len(cases) > 20)
        raise InputError(f"run {result.run} has no case {case!r}; it has {known or 'none'}")
    return CaseEvidence(runs, result, cases[case], runs.attempts(result.run, case))


@dataclass(frozen=True)
class ModelView:
    """What the model saw, from one pair of trials for each way that the cases set tools up."""

    read: list[str]
    """The cases whose requests were compared."""
    changes: dict[PromptChange, list[str]]
    """Each with those of the cases that show it."""
    unread: int
    """Setups beyond `MOST_SETUPS`."""

    @property
    def alike(self) -> list[Part]:
        return [part for part in Part if all(change.part is not part for change in self.changes)]


class Evidence:
    def __init__(self, runs: Runs, result: RunResult) -> None:
        self._runs = runs
        self.result = result

    @cached_property
    def cases(self) -> list[CaseEvidence]:
        """In the order in which they need attention."""
        attempts = defaultdict(list)
        # A run that could not be assessed has no cases, and may have no plan to sort attempts by.
        for attempt in self._runs.attempts(self.result.run) if self.result.cases else []:
            attempts[attempt.slot.case].append(attempt)
        cases = [
            CaseEvidence(self._runs, self.result, case, attempts[case.id])
            for case in self.result.cases
        ]
        return sorted(cases, key=_urgency)

    @property
    def findings(self) -> list[Finding]:
        """Those that belong to no case, and that the summary does not give already."""
        result = self.result
        return [
            it for it in result.findings if it.case is None and it.message not in result.summary
        ]

    @cached_property
    def model_view(self) -> ModelView:
        samples = list(self._one_case_of_each_setup())
        read, changes = [], defaultdict(list)
        for case in samples[:MOST_SETUPS]:
            if case.comparison and (found := case.comparison.prompt_changes) is not None:
                read.append(case.id)
                for change in found:
                    changes[change].append(case.id)
        return ModelView(read, dict(changes), len(samples[MOST_SETUPS:]))

    def _one_case_of_each_setup(self) -> Iterator[CaseEvidence]:
        if Arm.BASELINE not in self.result.versions:
            return
        setups = {
            case.id: case.model_dump_json(include={"toolsets", "mock_tools", "cron"})
            for case in self._runs.plan(self.result.run).suite.cases
        }
        seen = set()
        for case in self.cases:
            if setups[case.id] not in seen and _asked_a_model(case):
                seen.add(setups[case.id])
                yield case


def _urgency(case: CaseEvidence) -> tuple[float, ...]:
    result = case.result
    return (
        not case.findings,
        _URGENCY.index(result.status),
        -(result.drop or 0),
        not case.needs_a_look,
    )


def _asked_a_model(case: CaseEvidence) -> bool:
    outcomes = [it.attempt.result.outcome for it in telling_trials(case.result, case.trials)]
    return len(outcomes) == 2 and all(it and it.signals.model_requests for it in outcomes)
