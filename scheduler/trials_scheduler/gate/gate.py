"""The gate of one run. Recording a result and choosing a pair never look back over the run."""

from trials_scheduler.gate.allocation import Allocation
from trials_scheduler.gate.assessment import assess
from trials_scheduler.gate.conclusion import conclude
from trials_scheduler.gate.lane import Lane
from trials_scheduler.gate.table import Table
from trials_shared.outcome import Outcome
from trials_shared.plan import Arm, Plan, Slot
from trials_shared.rules import Caps
from trials_shared.runs import CaseProgress
from trials_shared.verdict import Assessment, Verdict


class Gate:
    def __init__(self, plan: Plan, caps: Caps) -> None:
        self._table = Table(plan, caps)
        self._allocation = Allocation(self._table)
        self._unfinished = 0
        self._skipped: dict[Slot, None] = {}
        """Slots of started pairs that a replay has not accounted for, in order."""
        self._conclusion: Verdict | None = None

    def next_slots(self, idle: int) -> list[Slot]:
        """The next pair to start, now marked as started, if any worker is `idle` to take it."""
        if not idle or self._over_early():
            return []
        if self._skipped:
            slot = next(iter(self._skipped))
            del self._skipped[slot]
            return [slot]
        lane = self._allocation.choose()
        return self._start_pair(lane) if lane else []

    def mark_started(self, slot: Slot) -> None:
        lane = self._table.lanes[slot.case]
        while lane.started <= slot.number:
            self._skipped |= dict.fromkeys(self._start_pair(lane))
        self._skipped.pop(slot, None)

    def record(self, slot: Slot, outcome: Outcome | None) -> None:
        """Count a trial, once. None is a trial that was lost to infrastructure for good."""
        if self._table.has(slot):
            return
        self.mark_started(slot)
        self._table.record(slot, outcome)
        self._unfinished -= 1
        self._conclusion = None
        self._allocation.review(self._table.lanes[slot.case])

    def record_uncounted(self, slot: Slot, outcome: Outcome) -> None:
        """Note a late or faulted attempt, of which only critical violations count."""
        self._table.record_uncounted(slot, outcome)
        self._conclusion = None
        self._allocation.review(self._table.lanes[slot.case])

    def verdict(self) -> Verdict | None:
        """None while the run should go on."""
        if not self._over_early() and (self._unfinished or self._allocation.choose()):
            return None
        self._conclusion = self._conclusion or conclude(self._table)
        return self._conclusion

    def progress(self) -> list[CaseProgress]:
        return [
            CaseProgress(
                id=lane.case.id,
                status=lane.status,
                baseline=lane.baseline_tally,
                candidate=lane.tally(Arm.CANDIDATE),
            )
            for lane in self._table.lanes.values()
        ]

    def assess(self) -> Assessment:
        """The evidence so far. A run that is not over has blocked already, or is inconclusive."""
        verdict = self.verdict()
        so_far = Verdict.BLOCK if self._table.blocked else Verdict.INCONCLUSIVE
        return assess(self._table, verdict or so_far, over=verdict is not None)

    def _over_early(self) -> bool:
        table = self._table
        return table.broken or (
            table.blocked and not table.owing and not table.plan.rules.keep_going
        )

    def _start_pair(self, lane: Lane) -> list[Slot]:
        slots = [Slot(lane.case.id, arm, lane.started) for arm in lane.trials]
        lane.started += 1
        self._unfinished += len(slots)
        self._allocation.review(lane)
        return slots
