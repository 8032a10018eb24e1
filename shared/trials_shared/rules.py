"""The gate's rules, which are frozen into a plan, and its caps, which `resume` may raise."""

from enum import StrEnum

from pydantic import Field, PositiveFloat, PositiveInt

from trials_shared.model import Spec


class Level(StrEnum):
    SMOKE = "smoke"
    RELEASE = "release"
    STRICT = "strict"


class Budgets(Spec):
    """The most that candidate ÷ baseline may be."""

    tokens: PositiveFloat | None = None
    cost: PositiveFloat | None = None
    latency: PositiveFloat | None = None


class GateSpec(Spec):
    """A suite's `gate` key."""

    level: Level = Level.SMOKE
    case_margin: float | None = Field(None, gt=0, lt=1)
    suite_margin: float | None = Field(None, gt=0, lt=1)
    budgets: Budgets = Budgets()


class Rules(Spec):
    level: Level = Level.SMOKE
    case_margin: float = Field(0.5, gt=0, lt=1)
    suite_margin: float | None = Field(None, gt=0, lt=1)
    budgets: Budgets = Budgets()
    min_trials: int = Field(0, ge=0)
    keep_going: bool = False
    false_block_rate: float = Field(0.05, gt=0, lt=1)
    """The most often that the statistics may block an unchanged agent."""
    measure_only: bool = False
    """Run the trials that are owed and test no pass rate, as `ablate` does."""


class Caps(Spec):
    max_trials: PositiveInt = 100
    """For each case and arm."""
    max_cost: PositiveFloat | None = None
    """USD, over every attempt."""
