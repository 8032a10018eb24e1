"""One case's part of the table of trials."""

from collections import Counter

from trials_scheduler.gate.failures import Failures
from trials_scheduler.gate.guards import FIXED_PROOF, Guard
from trials_scheduler.gate.levels import cap_of, floor_of, trials_owed
from trials_scheduler.gate.pairs import Pair, Trial
from trials_scheduler.gate.questions import Census, questions_for
from trials_shared.outcome import Outcome
from trials_shared.plan import Arm, Plan, Slot
from trials_shared.rules import Caps
from trials_shared.suite import Case, Severity
from trials_shared.verdict import CaseStatus, Tally

LOST_PAIRS_TO_GIVE_UP = 3
_BOTH_PASS = Pair(True, True)


class Lane:
    """Trials arrive in any order, but only the gap-free prefix of finished pairs is evidence.

    Reading them as they arrive would favour whichever outcome finishes sooner.
    """

    def __init__(self, case: Case, plan: Plan, caps: Caps, census: Census) -> None:
        self.case = case
        self.alone = plan.baseline is None
        self.owed = trials_owed(case, plan.rules)
        self.cap = cap_of(case, plan.rules, caps)
        self.floor = floor_of(case, plan.rules, alone=self.alone)
        self.questions = questions_for(case, plan, census)
        self.guards = {
            position: Guard(check, alone=self.alone)
            for position, check in enumerate(case.checks)
            if check.severity is not Severity.NORMAL and not plan.rules.measure_only
        }
        self.started = 0
        self.trials: dict[Arm, dict[int, Trial | None]] = {arm: {} for arm in plan.arms}
        self.prefix: list[Pair] = []
        self.failures = Failures()
        self.lost: Counter[Arm] = Counter()
        self.passed_with_tool_errors: Counter[Arm] = Counter()
        self._passed: Counter[Arm] = Counter()
        self._lost_in_a_row = 0
        self.candidate_tools: set[str] = set()
        self.given_up = False
        self.regressed = False
        self.cleared = False
        self.suspect = False
        self.stalled = False

    def record(self, slot: Slot, outcome: Outcome | None) -> None:
        trial = self.trials[slot.arm][slot.number] = Trial.of(outcome) if outcome else None
        if outcome is None or trial is None:
            self.lost[slot.arm] += 1
        else:
            if slot.arm is Arm.CANDIDATE:
                self.candidate_tools.update(outcome.tool_path)
            if trial.passed:
                self._passed[slot.arm] += 1
                self.passed_with_tool_errors[slot.arm] += trial.signals.tool_errors > 0
            else:
                self.failures.add(slot, outcome)
            for position, guard in self.guards.items():
                if position < len(outcome.checks):
                    guard.record(slot, outcome.ending, outcome.checks[position])
        while pair := self._pair(len(self.prefix)):
            self._extend(pair)
        self.regressed = self.regressed or any(guard.blocks for guard in self.guards.values())

    def record_uncounted(self, slot: Slot, outcome: Outcome) -> None:
        for position, guard in self.guards.items():
            if guard.critical and position < len(outcome.checks):
                guard.note_violation(slot, outcome.checks[position])
                self.regressed |= guard.blocks

    def needs_more(self) -> bool:
        """Whether the case would stay uncleared even if its unfinished pairs all passed."""
        if self.started < FIXED_PROOF and any(one.awaits_proof for one in self.guards.values()):
            return True
        if self.cleared or self.stalled:
            return False
        if self.started == len(self.prefix):
            return True
        unfinished = range(len(self.prefix), self.started)
        return not all(
            question.would_clear(self._pair(number) or _BOTH_PASS for number in unfinished)
            for question in self.questions
            if question.must_clear
        )

    @property
    def status(self) -> CaseStatus:
        if self.regressed:
            return CaseStatus.REGRESSED
        if not self.cleared or not self.questions:
            return CaseStatus.UNDECIDED
        return CaseStatus.CLEARED if self._passed.total() else CaseStatus.FAILING_IN_BOTH

    def tally(self, arm: Arm) -> Tally:
        return Tally(passed=self._passed[arm], trials=len(self.trials[arm]) - self.lost[arm])

    @property
    def baseline_tally(self) -> Tally | None:
        return None if self.alone else self.tally(Arm.BASELINE)

    def _pair(self, number: int) -> Pair | None:
        """The pair, if it is finished. One version alone has a baseline that always passes."""
        passed: list[bool | None] = [True] if self.alone else []
        for trials in self.trials.values():
            if number not in trials:
                return None
            trial = trials[number]
            passed.append(trial.passed if trial else None)
        return Pair(*passed)

    def _extend(self, pair: Pair) -> None:
        self.prefix.append(pair)
        self._lost_in_a_row = self._lost_in_a_row + 1 if None in pair else 0
        self.given_up |= self._lost_in_a_row == LOST_PAIRS_TO_GIVE_UP
        self.cleared, self.suspect, self.stalled = True, False, False
        for question in self.questions:
            question.add(pair)
            self.regressed |= question.regressed
            self.cleared &= question.cleared or not question.must_clear
            self.suspect |= question.suspect
            self.stalled |= question.stalled
