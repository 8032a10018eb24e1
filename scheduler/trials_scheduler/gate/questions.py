"""The questions asked of a case. Each reads the case's pairs in the order of their numbers."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from trials_scheduler.gate.evidence import (
    CASE_GRID,
    CLEARING_EVIDENCE,
    WORSE,
    Bet,
    Wager,
    drop_above_zero,
    drop_below,
    rate_above,
    rate_below,
    reaches,
)
from trials_scheduler.gate.levels import floor_of
from trials_scheduler.gate.pairs import Pair, Reading, read
from trials_shared.plan import Plan
from trials_shared.rules import Level, Rules
from trials_shared.suite import Case
from trials_shared.verdict import Rule

SUSPECT_EVIDENCE = 2.0
FLOOR_EVIDENCE = 40.0


def blocking_evidence(rules: Rules, tests: int = 1) -> float:
    """The suite's test has one half of the false blocks, and the cases share the other."""
    return 2 * tests / rules.false_block_rate


class Question(Protocol):
    rule: Rule
    must_clear: bool
    stalled: bool
    """Whether it is open, and more pairs are not worth running."""

    @property
    def regressed(self) -> bool: ...

    @property
    def cleared(self) -> bool: ...

    @property
    def suspect(self) -> bool: ...

    def add(self, pair: Pair) -> None: ...

    def would_clear(self, pairs: Iterable[Pair]) -> bool: ...


class _Wagers:
    """One wager that there is harm, and one that there is none to speak of."""

    stalled = False

    def __init__(self, harm: Bet, blocking: float, safety: Bet) -> None:
        self._harm = Wager(harm, blocking)
        self._safety = Wager(safety, CLEARING_EVIDENCE)

    @property
    def regressed(self) -> bool:
        return self._harm.won

    @property
    def cleared(self) -> bool:
        return self._safety.won

    def add(self, pair: Pair) -> None:
        reading = self._read(pair)
        self._harm.add(reading.for_blocking)
        self._safety.add(reading.for_clearing)

    def would_clear(self, pairs: Iterable[Pair]) -> bool:
        if self.cleared:
            return True
        counts = self._safety.counts
        for pair in pairs:
            counts = counts.plus(self._read(pair).for_clearing)
            if reaches(self._safety.bet, counts, self._safety.goal):
                return True
        return False

    def _read(self, pair: Pair) -> Reading:
        return read(*pair)


class Drop(_Wagers):
    """Does the candidate pass less often than the baseline?"""

    rule = Rule.CASE
    must_clear = True

    def __init__(self, margin: float, blocking: float) -> None:
        super().__init__(drop_above_zero(CASE_GRID), blocking, drop_below(CASE_GRID, margin))

    @property
    def suspect(self) -> bool:
        return not self.cleared and reaches(self._harm.bet, self._harm.counts, SUSPECT_EVIDENCE)


class Floor(_Wagers):
    """Does the candidate pass less often than the floor?"""

    rule = Rule.FLOOR
    suspect = False

    def __init__(self, floor: float, blocking: float, *, must_clear: bool) -> None:
        super().__init__(rate_below(floor), blocking, rate_above(floor))
        self.must_clear = must_clear

    def _read(self, pair: Pair) -> Reading:
        return read(True, pair.candidate)


class Repeat:
    """For a deterministic case: does a worse pair repeat before the candidate passes?"""

    rule = Rule.DETERMINISTIC
    must_clear = True
    suspect = False

    def __init__(self, *, must_pass: bool) -> None:
        self._must_pass = must_pass
        self._worse_in_a_row = 0
        self.regressed = False
        self.cleared = False
        self.stalled = False

    def add(self, pair: Pair) -> None:
        self.cleared = self._clears(pair)
        if self.cleared:
            self._worse_in_a_row = 0
        elif self._read(pair).for_blocking == WORSE:
            self._worse_in_a_row += 1
        self.regressed = self.regressed or self._worse_in_a_row == 2
        # A baseline that passed and now fails shows that the case is not deterministic.
        self.stalled = self._worse_in_a_row > 0 and pair.baseline is False

    def would_clear(self, pairs: Iterable[Pair]) -> bool:
        return self.cleared or any(map(self._clears, pairs))

    def _clears(self, pair: Pair) -> bool:
        """A repeat in which the baseline happens to fail too says nothing for the candidate."""
        if self._worse_in_a_row:
            return pair.candidate is True
        return self._read(pair).for_clearing != WORSE

    def _read(self, pair: Pair) -> Reading:
        return read(self._must_pass or pair.baseline, pair.candidate)


class Census(NamedTuple):
    """How many tests of each kind share the false blocks."""

    drops: int
    floors: int

    @classmethod
    def of(cls, plan: Plan) -> "Census":
        sampled = [case for case in plan.suite.cases if not case.deterministic]
        if plan.baseline is None:
            return cls(drops=0, floors=len(sampled))
        return cls(drops=len(sampled), floors=sum(case.floor is not None for case in sampled))


def questions_for(case: Case, plan: Plan, census: Census) -> list[Question]:
    rules, alone = plan.rules, plan.baseline is None
    floor = floor_of(case, rules, alone=alone)
    if rules.measure_only:
        return []
    if case.deterministic:
        return [Repeat(must_pass=floor is not None)]
    questions: list[Question] = []
    if not alone:
        questions.append(Drop(rules.case_margin, blocking_evidence(rules, census.drops)))
    if floor is not None:
        must_clear = alone or rules.level is not Level.SMOKE
        questions.append(Floor(floor, FLOOR_EVIDENCE * census.floors, must_clear=must_clear))
    return questions
