"""The suite's test. A round is the pairs of one number from every case, and counts only whole."""

from trials_scheduler.gate.evidence import (
    CLEARING_EVIDENCE,
    SUITE_GRID,
    Wager,
    drop_above_zero,
    drop_below,
)
from trials_scheduler.gate.pairs import Pair, Reading, read
from trials_scheduler.gate.questions import blocking_evidence
from trials_shared.rules import Rules
from trials_shared.verdict import CaseStatus

MIN_ROUNDS = 5


class Rounds:
    def __init__(self, cases: int, rules: Rules) -> None:
        self.cases = cases
        self.margin = rules.suite_margin
        self.whole: list[Reading] = []
        self._partial: dict[int, list[Reading]] = {}
        self._harm = Wager(drop_above_zero(SUITE_GRID), blocking_evidence(rules))
        self._safety = Wager(drop_below(SUITE_GRID, self.margin or 0), CLEARING_EVIDENCE)

    def add(self, number: int, pair: Pair) -> None:
        """Each case gives its pairs in order, so rounds become whole in order."""
        readings = self._partial.setdefault(number, [])
        readings.append(read(*pair))
        if len(readings) == self.cases:
            total = Reading.total(self._partial.pop(number))
            self.whole.append(total)
            self._harm.add(total.for_blocking)
            self._safety.add(total.for_clearing)

    @property
    def regressed(self) -> bool:
        return self._harm.won

    @property
    def cleared(self) -> bool:
        return len(self.whole) >= MIN_ROUNDS and (self.margin is None or self._safety.won)

    @property
    def status(self) -> CaseStatus:
        if self.regressed:
            return CaseStatus.REGRESSED
        return CaseStatus.CLEARED if self.cleared else CaseStatus.UNDECIDED
