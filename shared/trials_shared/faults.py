"""The error table: faults that cannot depend on what the agent did, and what is done about each.

All else that can go wrong in a trial is an `Ending`, and counts as its result.
"""

from enum import StrEnum

from trials_shared.model import Record


class FaultKind(StrEnum):
    WORKER_LOST = "worker_lost"
    SANDBOX_LOST = "sandbox_lost"
    SETUP_FAILED = "setup_failed"
    PROVIDER_DOWN = "provider_down"
    GRADER_BROKEN = "grader_broken"
    INTERNAL = "internal"
    IMAGE_UNAVAILABLE = "image_unavailable"
    OTHER_BUILD = "other_build"
    KEY_REJECTED = "key_rejected"
    REFUSED = "refused"
    BAD_VERSION = "bad_version"
    OUT_OF_BUDGET = "out_of_budget"
    CANCELLED = "cancelled"


class Remedy(StrEnum):
    RETRY = "retry"
    """Try again, up to `MAX_RETRIES` times; then the trial is lost for good."""
    OTHER_WORKER = "other_worker"
    """It will hit this arm's every trial on this worker. The run ends if no other can serve it."""
    END_RUN = "end_run"
    """It will hit every trial anywhere."""
    LEAVE_OPEN = "leave_open"
    """We stopped it ourselves. The trial stays open for `resume`."""


MAX_RETRIES = 3

REMEDIES = {
    FaultKind.WORKER_LOST: Remedy.RETRY,
    FaultKind.SANDBOX_LOST: Remedy.RETRY,
    FaultKind.SETUP_FAILED: Remedy.RETRY,
    FaultKind.PROVIDER_DOWN: Remedy.RETRY,
    FaultKind.GRADER_BROKEN: Remedy.RETRY,
    FaultKind.INTERNAL: Remedy.RETRY,
    FaultKind.IMAGE_UNAVAILABLE: Remedy.OTHER_WORKER,
    FaultKind.OTHER_BUILD: Remedy.OTHER_WORKER,
    FaultKind.KEY_REJECTED: Remedy.OTHER_WORKER,
    FaultKind.REFUSED: Remedy.OTHER_WORKER,
    FaultKind.BAD_VERSION: Remedy.END_RUN,
    FaultKind.OUT_OF_BUDGET: Remedy.LEAVE_OPEN,
    FaultKind.CANCELLED: Remedy.LEAVE_OPEN,
}


def is_infrastructure(kind: str) -> bool:
    """False for an attempt that we stopped ourselves."""
    return REMEDIES[FaultKind(kind)] is not Remedy.LEAVE_OPEN


class Fault(Record):
    kind: FaultKind
    message: str

    @property
    def remedy(self) -> Remedy:
        return REMEDIES[self.kind]


class FaultError(Exception):
    """Ends an attempt with a fault."""

    def __init__(self, kind: FaultKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind
