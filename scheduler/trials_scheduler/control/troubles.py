"""What a run's faults add up to: another try, a lost trial, or the end of the run."""

from collections import Counter, defaultdict

from trials_scheduler.store.records import Attempt, AttemptState
from trials_shared.faults import MAX_RETRIES, Fault, FaultKind, Remedy, is_infrastructure
from trials_shared.plan import Arm, Slot

TOLERABLE_LOSS = 0.1
"""With this share of a case's trials lost, an open verdict is the infrastructure's doing."""


class Troubles:
    def __init__(self) -> None:
        self.errors = 0
        self.fatal: str | None = None
        """Why the run cannot go on."""
        self.barred: dict[tuple[str, Arm], Fault] = {}
        """The workers that cannot serve an arm of this run."""
        self.failed_on: defaultdict[Slot, list[str]] = defaultdict(list)
        """For each open trial, the worker of each attempt that cost it a retry."""
        self.lost: dict[Slot, Fault] = {}
        self._results: Counter[tuple[str, Arm]] = Counter()
        self._arm_results: Counter[Arm] = Counter()
        self._provider_was_down: dict[Slot, int] = {}

    def state_after(self, slot: Slot, fault: Fault | None) -> AttemptState:
        if fault is None:
            return AttemptState.COUNTED
        if fault.remedy is not Remedy.RETRY:
            return AttemptState.DROPPED
        has_retries = len(self.failed_on.get(slot, [])) < MAX_RETRIES
        return AttemptState.RETRIED if has_retries else AttemptState.LOST

    def record(self, attempt: Attempt, fault: Fault | None) -> None:
        """Count an attempt that has ended, now or before a restart."""
        slot = attempt.slot
        if fault is None:
            self._results[slot.case, slot.arm] += 1
            self._arm_results[slot.arm] += 1
            self.failed_on.pop(slot, None)
            return
        self.errors += is_infrastructure(fault.kind)
        if attempt.state is AttemptState.RETRIED:
            self.failed_on[slot].append(attempt.worker)
        elif attempt.state is AttemptState.LOST:
            self.lost[slot] = fault

    def react(self, attempt: Attempt, fault: Fault) -> None:
        """Act on a fault that has just been recorded."""
        if fault.remedy is Remedy.OTHER_WORKER:
            self.barred[attempt.worker, attempt.slot.arm] = fault
        elif fault.remedy is Remedy.END_RUN or self._provider_stays_down(attempt.slot, fault):
            self.fatal = self.fatal or fault.message
        elif attempt.state is AttemptState.LOST and (scope := self._never_runs(attempt.slot)):
            self.fatal = self.fatal or (
                f"no trial of {scope} could be run, in {MAX_RETRIES + 1} attempts: {fault.message}"
            )

    def _provider_stays_down(self, slot: Slot, fault: Fault) -> bool:
        """Each such attempt has waited a minute, so two with no result between them are enough."""
        if fault.kind is not FaultKind.PROVIDER_DOWN:
            return False
        results_then = self._provider_was_down.get(slot)
        self._provider_was_down[slot] = self._arm_results[slot.arm]
        return results_then == self._arm_results[slot.arm]

    def _never_runs(self, slot: Slot) -> str | None:
        if not self._arm_results[slot.arm]:
            return f"the {slot.arm}"
        losses = sum((lost.case, lost.arm) == (slot.case, slot.arm) for lost in self.lost)
        if losses >= 2 and not self._results[slot.case, slot.arm]:
            return f"{slot.case} on the {slot.arm}"
        return None

    def lost_too_many(self, case: str) -> bool:
        lost = sum(slot.case == case for slot in self.lost)
        finished = sum(self._results[case, arm] for arm in Arm)
        return lost > 0 and lost >= TOLERABLE_LOSS * (lost + finished)

    def bars(self) -> list[str]:
        return [
            f"The worker {worker} was left out of the {arm}: {fault.message}"
            for (worker, arm), fault in self.barred.items()
        ]

    def losses(self) -> str | None:
        """The trials lost for good, in words."""
        if not self.lost:
            return None
        slot, fault = next(reversed(self.lost.items()))
        count = "1 trial was" if len(self.lost) == 1 else f"{len(self.lost)} trials were"
        return (
            f"{count} lost to infrastructure after {MAX_RETRIES} retries "
            f"({slot.case} on the {slot.arm}: {fault.message})"
        )
