"""A case's failed trials, grouped by what went wrong first."""

from collections import Counter
from typing import NamedTuple

from trials_shared.outcome import CheckState, Ending, Outcome
from trials_shared.plan import Arm, Slot
from trials_shared.verdict import Failure


class _Kind(NamedTuple):
    arm: Arm
    ending: Ending
    check: str | None


class _Example(NamedTuple):
    number: int
    reason: str
    tool_error: str | None


class Failures:
    def __init__(self) -> None:
        self._counts: Counter[_Kind] = Counter()
        self._examples: dict[_Kind, _Example] = {}

    def add(self, slot: Slot, outcome: Outcome) -> None:
        if outcome.ending is Ending.COMPLETED:
            check = next(check for check in outcome.checks if check.state is not CheckState.HELD)
            label, reason = check.label, check.reason
        else:
            label, reason = None, outcome.ending_reason or outcome.ending.replace("_", " ")
        kind = _Kind(slot.arm, outcome.ending, label)
        self._counts[kind] += 1
        if kind not in self._examples or slot.number < self._examples[kind].number:
            self._examples[kind] = _Example(slot.number, reason, outcome.first_tool_error)

    def grouped(self) -> list[Failure]:
        groups = [
            Failure(
                arm=kind.arm,
                count=self._counts[kind],
                check=kind.check,
                ending=kind.ending,
                reason=example.reason,
                tool_error=example.tool_error,
                example=example.number,
            )
            for kind, example in self._examples.items()
        ]
        return sorted(groups, key=lambda one: (one.arm is Arm.BASELINE, -one.count, one.example))
