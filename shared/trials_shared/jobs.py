"""The two messages of the queue: a job goes out, and its result comes back."""

from typing import Annotated

from pydantic import Field

from trials_shared.faults import Fault
from trials_shared.files import Digest, Tree
from trials_shared.model import Record
from trials_shared.outcome import Outcome
from trials_shared.plan import Slot

TRAJECTORY_ARTIFACT = "trajectory.json"

Money = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Job(Record):
    attempt: str
    """Unique over all runs."""
    run: str
    slot: Slot
    plan: Digest
    allowance: float | None = None
    """The USD that this attempt may spend."""


class TrialResult(Record):
    attempt: str
    worker: str
    outcome: Outcome | None = None
    """Beside a fault it is partial, and only its critical violations count."""
    fault: Fault | None = None
    fingerprint: str | None = None
    """What really ran: the release and the packages around it."""
    spent: Money = 0
    """USD at the prices we know, `grader_cost` included."""
    grader_cost: Money = 0
    """The judge's and the simulated user's share."""
    artifacts: Tree = {}
    """The trajectory, the raw evidence and the files that the case collects."""

    @property
    def in_a_word(self) -> str:
        """For logs, Flower and metrics, none of which may show what an agent wrote."""
        if self.fault:
            return self.fault.kind.value
        return "passed" if self.outcome and self.outcome.passed else "failed"
