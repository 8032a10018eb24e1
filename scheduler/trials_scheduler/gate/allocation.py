"""Which pair to start next. The choice costs or saves trials; it never affects validity."""

import heapq

from trials_scheduler.gate.lane import Lane
from trials_scheduler.gate.rounds import MIN_ROUNDS
from trials_scheduler.gate.table import Table

LOOKAHEAD = 4
"""A case with this many pairs past its finished prefix goes behind the others in its line."""

_Rank = tuple[bool, int, int]
"""Whether the case is at its lookahead, its pairs started, and its place in the suite."""


class _Line:
    """Cases in order of rank. An entry that is out of date is dropped when it reaches the front."""

    def __init__(self) -> None:
        self._ranks: dict[int, _Rank] = {}
        self._heap: list[_Rank] = []

    def update(self, rank: _Rank, *, belongs: bool) -> None:
        place = rank[-1]
        if not belongs:
            self._ranks.pop(place, None)
        elif self._ranks.get(place) != rank:
            self._ranks[place] = rank
            heapq.heappush(self._heap, rank)

    def first(self) -> _Rank | None:
        while self._heap and self._ranks.get(self._heap[0][-1]) != self._heap[0]:
            heapq.heappop(self._heap)
        return self._heap[0] if self._heap else None


class Allocation:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._lanes = list(table.lanes.values())
        self._places = {lane: place for place, lane in enumerate(self._lanes)}
        self._owed, self._suspects = _Line(), _Line()
        self._for_suite, self._uncleared = _Line(), _Line()
        for lane in self._lanes:
            self.review(lane)

    def review(self, lane: Lane) -> None:
        """Call this whenever a pair of the lane has started or finished."""
        rank = (lane.started - len(lane.prefix) >= LOOKAHEAD, lane.started, self._places[lane])
        is_open = lane.started < lane.cap and not lane.regressed
        uncleared = is_open and lane.needs_more()
        self._owed.update(rank, belongs=lane.started < lane.owed)
        self._suspects.update(rank, belongs=uncleared and lane.suspect)
        self._for_suite.update(rank, belongs=is_open and self._suite_wants(lane))
        self._uncleared.update(rank, belongs=uncleared)

    def choose(self) -> Lane | None:
        wanted, owed = self._most_wanted(), self._owed.first()
        rank = min(wanted, owed) if wanted and owed else wanted or owed
        return self._lanes[rank[-1]] if rank else None

    def _most_wanted(self) -> _Rank | None:
        table = self._table
        if table.blocked and not table.plan.rules.keep_going:
            return None
        if suspect := self._suspects.first():
            return suspect
        uncleared = self._uncleared.first()
        for_suite = None if table.blocked or table.suite_cleared else self._for_suite.first()
        return min(uncleared, for_suite) if uncleared and for_suite else uncleared or for_suite

    def _suite_wants(self, lane: Lane) -> bool:
        rounds = self._table.rounds
        if rounds is None or lane.case.deterministic:
            return False
        return rounds.margin is not None or lane.started < MIN_ROUNDS
