"""Suites whose true pass rates are known, so that each verdict is known to be right or wrong."""

from dataclasses import dataclass, replace
from statistics import fmean

from trials_scheduler.gate.levels import LEVELS, settle
from trials_shared.plan import Arm, Plan, Slot
from trials_shared.rules import Caps, GateSpec, Level
from trials_shared.suite import Case, Suite
from trials_shared.verdict import Verdict
from trials_shared.version import Version

Rates = tuple[tuple[float, float], ...]
"""For each case, the baseline's pass rate and the candidate's."""


@dataclass(frozen=True)
class Scenario:
    name: str
    rates: Rates
    target_trials: int | None = None
    """The mean trials that the method was designed to need."""
    level: Level = Level.RELEASE
    workers: int = 2
    failure_slowdown: float = 1

    @property
    def wrong_verdict(self) -> Verdict:
        """The verdict that the gate promises to give in at most 5% of such runs."""
        drops = [round(baseline - candidate, 9) for baseline, candidate in self.rates]
        margins = LEVELS[self.level]
        if max(drops) <= 0:
            return Verdict.BLOCK
        if max(drops) >= margins.case_margin or round(fmean(drops), 9) >= (
            margins.suite_margin or 1
        ):
            return Verdict.PASS
        raise ValueError(f"{self.name}: the gate promises nothing about a drop within its margins")

    def plan(self) -> tuple[Plan, Caps]:
        suite = Suite(name=self.name, cases=[Case(id=str(n)) for n in range(len(self.rates))])
        rules, caps = settle(GateSpec(level=self.level), suite, alone=False)
        baseline, candidate = Version(name="baseline"), Version(name="candidate")
        return Plan(suite=suite, baseline=baseline, candidate=candidate, rules=rules), caps

    def pass_rate(self, slot: Slot) -> float:
        return self.rates[int(slot.case)][slot.arm is Arm.CANDIDATE]


def _one(
    before: float, after: float, cases: int, others: tuple[float, float] = (0.98, 0.98)
) -> Rates:
    """The odd case is in the middle, so that it gains nothing from the order of starting."""
    return (*[others] * (cases // 2), (before, after), *[others] * ((cases - 1) // 2))


def _spread(cases: int) -> Rates:
    return tuple((0.5 + 0.5 * n / (cases - 1),) * 2 for n in range(cases))


def _hardest(cases: int) -> list[Scenario]:
    """A flaky suite that did not change, and drops exactly at each margin."""
    return [
        Scenario("unchanged, 0.5 to 1.0", _spread(cases)),
        Scenario("one case 0.95→0.55", _one(0.95, 0.55, cases)),
        Scenario("all 0.95→0.85", ((0.95, 0.85),) * cases),
    ]


SCENARIOS = {
    "20 cases": [
        Scenario("unchanged, all 0.98", ((0.98, 0.98),) * 20, 318),
        Scenario("unchanged, 0.5 to 1.0", _spread(20), 833),
        Scenario("one case 0.95→0.15", _one(0.95, 0.15, 20), 127),
        Scenario("one case 0.95→0.55", _one(0.95, 0.55, 20), 268),
        Scenario("all 0.95→0.85", ((0.95, 0.85),) * 20, 478),
        Scenario("one 0.95→0.15, rest 0.8→0.9", _one(0.95, 0.15, 20, (0.8, 0.9)), 132),
    ],
    "3 cases": _hardest(3),
    "100 cases": _hardest(100),
    "20 cases, 32 workers": [replace(one, workers=32) for one in _hardest(20)],
    "20 cases, 32 workers, failures five times slower": [
        replace(one, workers=32, failure_slowdown=5) for one in _hardest(20)
    ],
    "20 cases, smoke level": [
        Scenario("unchanged, all 0.98", ((0.98, 0.98),) * 20, level=Level.SMOKE),
        Scenario("unchanged, 0.5 to 1.0", _spread(20), level=Level.SMOKE),
        Scenario("one case 0.95→0.45", _one(0.95, 0.45, 20), level=Level.SMOKE),
    ],
}
