"""Runs as clients see them, whether they live on this machine or on a server."""

import re
from datetime import datetime
from enum import StrEnum
from typing import Protocol

from trials_shared.blobs import Blobs
from trials_shared.errors import InputError
from trials_shared.jobs import TrialResult
from trials_shared.model import Record
from trials_shared.plan import Plan, Slot
from trials_shared.rules import Caps
from trials_shared.verdict import CaseStatus, RunResult, Tally, Verdict


class UnknownRunError(InputError):
    def __init__(self, run: str) -> None:
        super().__init__(f"there is no run {run!r}; `hermes-trials runs` lists them")


def check_run_id(run: str) -> str:
    """Refuses what cannot be an id, before it gets into a path or a query."""
    if not re.fullmatch(r"[0-9a-z]{1,32}", run):
        raise UnknownRunError(run)
    return run


class RunState(StrEnum):
    RUNNING = "running"
    FINISHED = "finished"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"
    """A local run whose process has gone. `resume` goes on with it."""


class CaseProgress(Record):
    id: str
    status: CaseStatus
    baseline: Tally | None
    candidate: Tally


class Progress(Record):
    run: str
    suite: str
    created: datetime
    state: RunState
    verdict: Verdict | None = None
    labels: dict[str, str] = {}
    trials: int = 0
    running: int = 0
    infrastructure_errors: int = 0
    spent: float = 0
    waiting: str | None = None
    """Why nothing can start, such as that no worker is up."""
    cases: list[CaseProgress] = []


class AttemptRecord(Record):
    slot: Slot
    counts: bool
    """True for the one attempt whose outcome is its trial's."""
    result: TrialResult


class Runs(Protocol):
    """An unknown run id raises `InputError`."""

    @property
    def blobs(self) -> Blobs: ...

    def submit(self, plan: Plan, caps: Caps, key: str | None = None) -> str:
        """Start a run whose files are in `blobs`. The same `key` gives the same run again."""

    def resume(self, run: str, max_trials: int | None, max_cost: float | None) -> None:
        """Reopen a run, with the caps that are given. A pass, a block or a hold stays as it is."""

    def cancel(self, run: str) -> None: ...

    def recent(self, limit: int) -> list[Progress]: ...

    def progress(self, run: str) -> Progress: ...

    def result(self, run: str) -> RunResult:
        """The final result, or an inconclusive one on the evidence so far."""

    def plan(self, run: str) -> Plan: ...

    def attempts(self, run: str, case: str | None = None) -> list[AttemptRecord]:
        """Every attempt that has ended, in the order of their slots."""
