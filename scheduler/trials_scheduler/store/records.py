"""What the store takes and gives."""

from dataclasses import dataclass, field
from enum import StrEnum

from trials_shared.jobs import TrialResult
from trials_shared.plan import Slot
from trials_shared.rules import Caps
from trials_shared.runs import Progress
from trials_shared.verdict import RunResult


class AttemptState(StrEnum):
    RUNNING = "running"
    COUNTED = "counted"
    """Its outcome is its trial's."""
    RETRIED = "retried"
    """It met a fault, which cost its trial one retry."""
    LOST = "lost"
    """It met a fault with no retry left, so its trial is lost for good."""
    DROPPED = "dropped"
    """It ended and left its trial as it was."""


@dataclass(frozen=True)
class Attempt:
    id: str
    run: str
    slot: Slot
    worker: str
    allowance: float | None = None
    state: AttemptState = AttemptState.RUNNING
    result: TrialResult | None = None
    reported: bool = False
    """False until the worker has said what the attempt spent, which a lost one may never do."""


@dataclass(frozen=True)
class StoredRun:
    id: str
    plan: str
    """The plan's digest."""
    caps: Caps
    local: bool
    """A command drives it, and no server does."""
    revision: int
    """Raised by each resume, so that the loop knows when its picture of the run is stale."""
    seconds: float
    progress: Progress


@dataclass
class Batch:
    """What one step of the loop changed. It is stored whole or not at all."""

    started: list[Attempt] = field(default_factory=list)
    ended: dict[str, Attempt] = field(default_factory=dict)
    late: set[str] = field(default_factory=set)
    """Those of `ended` that had ended in an earlier step, and have only now reported."""
    progressed: list[StoredRun] = field(default_factory=list)
    finished: list[tuple[StoredRun, RunResult]] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.started or self.ended or self.progressed or self.finished)
