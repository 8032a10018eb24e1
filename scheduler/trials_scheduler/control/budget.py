"""Keeps a run within `--max-cost` by giving each attempt an allowance out of what is left."""

from trials_scheduler.store.records import Attempt, AttemptState
from trials_shared.faults import FaultKind
from trials_shared.plan import Plan
from trials_shared.version import ModelMode

HEADROOM = 2
"""An allowance is at least this many times the dearest attempt, so that few are cut short."""
MIN_SHARES = 8
"""A lost attempt keeps its allowance, so even a lone one gets only this share of what is left."""


def unpriced(plan: Plan) -> list[str]:
    """What this plan may spend money on without our knowing how much."""
    unknown = []
    for arm, version in plan.arms.items():
        if version.model is ModelMode.DIRECT:
            unknown.append(f"the {arm}'s `direct` model")
        elif version.model is ModelMode.SCRIPTED and version.command:
            unknown.append(f"the {arm}'s command")
        for provider in plan.providers(arm):
            if provider.price is None:
                unknown.append(getattr(provider, "name", provider.base_url))
    return list(dict.fromkeys(unknown))


class Budget:
    def __init__(self, cap: float | None) -> None:
        self.cap = cap
        self.spent = 0.0
        self._dearest = 0.0
        self._cost_is_known = False
        self._running: set[str] = set()
        self._allowances: dict[str, float] = {}
        """Of the attempts that have not reported. One that is lost may have spent all of it."""

    @property
    def reserved(self) -> float:
        return sum(self._allowances.values())

    def record(self, attempt: Attempt) -> None:
        """Take in an attempt's start, its end or its late report."""
        result = attempt.result
        if result is None:
            self._running.add(attempt.id)
        else:
            self._running.discard(attempt.id)
        if result is None or not attempt.reported:
            self._allowances[attempt.id] = attempt.allowance or 0
            return
        self._allowances.pop(attempt.id, None)
        self.spent += result.spent
        ran_out = result.fault is not None and result.fault.kind is FaultKind.OUT_OF_BUDGET
        self._dearest = max(self._dearest, result.spent, ran_out * (attempt.allowance or 0))
        self._cost_is_known |= attempt.state is AttemptState.COUNTED

    def affords_another(self) -> bool:
        return self.cap is None or self.allowance(slots=1) is not None

    def allowance(self, slots: int) -> float | None:
        """For one more attempt, when `slots` could run at once. None without cap or money."""
        if self.cap is None or (self._running and not self._cost_is_known):
            return None
        left = self.cap - self.spent
        free = left - self.reserved
        least = HEADROOM * self._dearest
        if free < max(least, self.cap * 1e-9):
            return None
        shares = max(MIN_SHARES, slots) if self._cost_is_known else MIN_SHARES
        return min(free, max(least, left / shares))
