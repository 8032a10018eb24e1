"""Trials side by side, with all that can be said about how they differ."""

from dataclasses import dataclass
from functools import cached_property

from trials_scheduler.reports.comparison.alignment import Row, align, describe, parting
from trials_scheduler.reports.comparison.prompts import PromptChange, prompt_changes
from trials_scheduler.reports.comparison.steps import steps_of
from trials_scheduler.reports.comparison.trials import Trial
from trials_shared.trajectory import Trajectory


@dataclass(frozen=True)
class Side:
    trial: Trial
    version: str
    trajectory: Trajectory | None
    """None if the attempt left none, or it is no longer stored."""


@dataclass(frozen=True)
class Comparison:
    sides: list[Side]
    """One or two. Of two, the first is the one to compare with."""

    @cached_property
    def is_pair(self) -> bool:
        return len(self.sides) == 2 and all(side.trajectory for side in self.sides)

    @cached_property
    def rows(self) -> list[Row]:
        steps = [steps_of(side.trajectory) if side.trajectory else [] for side in self.sides]
        rows = align(steps[0], steps[1] if steps[1:] else [])
        if self.is_pair:
            return rows
        return [Row(row.number, row.left, row.right, None) for row in rows]

    @cached_property
    def parting(self) -> Row | None:
        return parting(self.rows)

    @property
    def labels(self) -> list[str]:
        """What tells the sides apart."""
        slots = [side.trial.slot for side in self.sides]
        return [slot.arm if self._spans_arms else f"trial {slot.number}" for slot in slots]

    @property
    def account(self) -> str:
        """In a sentence: how the two part, or why no step is marked."""
        if self.parting:
            return describe(self.parting, *("the " * self._spans_arms + it for it in self.labels))
        if missing := [side.trial.slot for side in self.sides if side.trajectory is None]:
            return f"No trajectory of {missing[0].arm} trial {missing[0].number} can be read."
        if not self.is_pair:
            return "There is no other trial to compare this one with."
        return "Both take the same steps and get the same results."

    @cached_property
    def prompt_changes(self) -> list[PromptChange] | None:
        """None unless a request of each arm was seen."""
        trajectories = [side.trajectory for side in self.sides if side.trajectory]
        return prompt_changes(*trajectories) if self.is_pair and self._spans_arms else None

    @property
    def _spans_arms(self) -> bool:
        return len({side.trial.slot.arm for side in self.sides}) == 2
