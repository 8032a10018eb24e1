"""The seam between the control loop and whatever runs its jobs."""

from collections.abc import Iterable, Mapping
from typing import Protocol

from trials_shared.faults import Fault
from trials_shared.jobs import Job, TrialResult
from trials_shared.offer import Offer


class Dispatcher(Protocol):
    """Used from one thread. It outlasts an outage of its own, and raises nothing for one."""

    @property
    def outage(self) -> str | None:
        """Why no worker can be reached just now, if none can."""

    def offers(self) -> list[Offer]:
        """The workers that are up."""

    def send(self, jobs: Iterable[tuple[str, Job]]) -> None:
        """Give each job to the worker named beside it. A job sent twice runs once."""

    def collect(self, wait: float) -> list[TrialResult]:
        """The results not yet acknowledged, waiting up to `wait` seconds for the first."""

    def acknowledge(self) -> None:
        """Forget the results last collected, which are now stored."""

    def lost(self, workers: Mapping[str, str]) -> dict[str, Fault]:
        """Of these attempts, each with its worker, those given up on, which are also cancelled.

        The fault is `CANCELLED` for one that is known not to have started.
        """

    def cancel(self, attempts: Iterable[str]) -> None:
        """Stop these attempts. A worker that lives still reports what each has spent."""
