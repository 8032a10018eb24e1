"""Keeps a run within `--max-cost` by giving each attempt an allowance out of what is left."""

from trials_scheduler.store.records import Attempt, AttemptState
from trials_shared.faults import FaultKind
from trials_shared.plan import Plan
from trials_shared.version import ModelMode

HEADROOM = 2
"""An allowance is at least this many times the dearest attempt, so that few are cut short."""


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
        self.overdrawn = False
        """An attempt has used its allowance up."""
        self._dearest = 0.0
        self._cost_is_known = False
        self._reserved: dict[str, float] = {}
        self._unreported: set[str] = set()

    def record(self, attempt: Attempt) -> None:
        """Take in an attempt's start, its end or its late report."""
        if attempt.state is AttemptState.RUNNING:
            self._reserved[attempt.id] = attempt.allowance or 0
            return
        was_running = self._reserved.pop(attempt.id, None) is not None
        if not (attempt.reported and attempt.result):
            self._unreported.add(attempt.id)
            return
        self._unreported.discard(attempt.id)
        self.spent += attempt.result.spent
        self._dearest = max(self._dearest, attempt.result.spent)
        self._cost_is_known |= attempt.state is AttemptState.COUNTED
        if was_running and attempt.result.fault:
            self.overdrawn |= attempt.result.fault.kind is FaultKind.OUT_OF_BUDGET

    def affords_another(self) -> bool:
        return self.cap is None or self.allowance(slots=1) is not None

    def allowance(self, slots: int) -> float | None:
        """For one more attempt, when `slots` could run at once. None without cap or money."""
        if self.cap is None or self.overdrawn or (self._reserved and not self._cost_is_known):
            return None
        left = self.cap - self.spent - len(self._unreported) * self._dearest
        free = left - sum(self._reserved.values())
        least = HEADROOM * self._dearest
        if free <= 0 or free < least:
            return None
        return min(free, max(least, left / slots)) if self._cost_is_known else free
