"""A run's table of trials, kept up to date with its attempts. It does no I/O."""

from collections.abc import Iterable
from dataclasses import replace

from trials_scheduler.control.budget import Budget
from trials_scheduler.control.troubles import Troubles
from trials_scheduler.gate.gate import Gate
from trials_scheduler.store.records import Attempt, AttemptState
from trials_shared.faults import Fault, FaultKind
from trials_shared.jobs import TrialResult
from trials_shared.plan import Arm, Plan, Slot
from trials_shared.rules import Caps


class Ledger:
    def __init__(self, plan: Plan, caps: Caps, history: Iterable[Attempt] = ()) -> None:
        self.plan = plan
        self.gate = Gate(plan, caps)
        self.budget = Budget(caps.max_cost)
        self.troubles = Troubles()
        self.trials = 0
        self.fingerprints: dict[Arm, str] = {}
        self.running: dict[str, Attempt] = {}
        self.open: list[Slot] = []
        """Trials that the gate has started and that wait for an attempt."""
        self._replay(history)

    def _replay(self, history: Iterable[Attempt]) -> None:
        started: dict[Slot, None] = {}
        taken: set[Slot] = set()
        for attempt in history:
            if attempt.slot not in started:
                started[attempt.slot] = None
                self.gate.mark_started(attempt.slot)
            if attempt.state not in (AttemptState.RETRIED, AttemptState.DROPPED):
                taken.add(attempt.slot)
            self._record(attempt)
        self.open = [slot for slot in started if slot not in taken]

    def _record(self, attempt: Attempt) -> None:
        self.budget.record(attempt)
        result = attempt.result
        if result is None:
            self.running[attempt.id] = attempt
            return
        self.troubles.record(attempt, result.fault)
        if attempt.state is AttemptState.COUNTED:
            self.trials += 1
            self.gate.record(attempt.slot, result.outcome)
            if result.fingerprint:
                self.fingerprints.setdefault(attempt.slot.arm, result.fingerprint)
            return
        if result.outcome:
            self.gate.record_uncounted(attempt.slot, result.outcome)
        if attempt.state is AttemptState.LOST:
            self.gate.record(attempt.slot, None)

    def start(self, attempt: Attempt) -> None:
        self.open.remove(attempt.slot)
        self._record(attempt)

    def end(self, result: TrialResult, *, reported: bool = True) -> Attempt:
        """End a running attempt, and return it as it is to be stored."""
        running = self.running[result.attempt]
        fault = result.fault or self._flaw(running.slot.arm, result)
        attempt = replace(
            running,
            state=self.troubles.state_after(running.slot, fault),
            result=result.model_copy(update={"fault": fault}),
            reported=reported,
        )
        self._record(attempt)
        del self.running[attempt.id]
        if fault:
            self.troubles.react(attempt, fault)
            if attempt.state is not AttemptState.LOST:
                self.open.insert(0, attempt.slot)
        return attempt

    def _flaw(self, arm: Arm, result: TrialResult) -> Fault | None:
        """Why a result that claims no fault still cannot count."""
        if result.outcome is None:
            return Fault(kind=FaultKind.INTERNAL, message="the worker reported no outcome")
        first = self.fingerprints.get(arm)
        if first and result.fingerprint and result.fingerprint != first:
            return Fault(
                kind=FaultKind.OTHER_BUILD,
                message=f"the {arm} began on the build {first}, but this worker has "
                f"{result.fingerprint}; give all workers one image, and start a new run",
            )
        return None

    def amend(self, attempt: Attempt) -> None:
        """Take in the late report of an attempt that had been given up on."""
        self.budget.record(attempt)
        if attempt.result and attempt.result.outcome:
            self.gate.record_uncounted(attempt.slot, attempt.result.outcome)
