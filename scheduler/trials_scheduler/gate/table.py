"""The table of trials. The verdict is a function of it alone, not of the order that filled it."""

from trials_scheduler.gate.guards import Offers
from trials_scheduler.gate.lane import Lane
from trials_scheduler.gate.questions import Census
from trials_scheduler.gate.rounds import Rounds
from trials_shared.outcome import Outcome
from trials_shared.plan import Plan, Slot
from trials_shared.rules import Caps


class Table:
    def __init__(self, plan: Plan, caps: Caps) -> None:
        census = Census.of(plan)
        self.plan = plan
        self.caps = caps
        self.lanes = {case.id: Lane(case, plan, caps, census) for case in plan.suite.cases}
        self.rounds = Rounds(census.drops, plan.rules) if census.drops else None
        self.offers = Offers(plan)
        # These spare a walk over every case for each result.
        self.owing = {lane for lane in self.lanes.values() if lane.owed}
        self._case_regressed = False
        self._case_given_up = False

    def has(self, slot: Slot) -> bool:
        return slot.number in self.lanes[slot.case].trials[slot.arm]

    def record(self, slot: Slot, outcome: Outcome | None) -> None:
        lane = self.lanes[slot.case]
        known = len(lane.prefix)
        lane.record(slot, outcome)
        if outcome:
            self.offers.record(slot, lane.case.checks, outcome)
        if self.rounds and not lane.case.deterministic:
            for number in range(known, len(lane.prefix)):
                self.rounds.add(number, lane.prefix[number])
        if len(lane.prefix) >= lane.owed:
            self.owing.discard(lane)
        self._case_regressed |= lane.regressed
        self._case_given_up |= lane.given_up

    def record_uncounted(self, slot: Slot, outcome: Outcome) -> None:
        lane = self.lanes[slot.case]
        lane.record_uncounted(slot, outcome)
        self._case_regressed |= lane.regressed

    @property
    def blocked(self) -> bool:
        return self._case_regressed or (self.rounds is not None and self.rounds.regressed)

    @property
    def broken(self) -> bool:
        """Whether more trials would be wasted, since the run can no longer pass."""
        return self._case_given_up or self.offers.critical_is_idle

    @property
    def suite_cleared(self) -> bool:
        return self.rounds is None or self.rounds.cleared
