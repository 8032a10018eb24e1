"""A run that the loop is driving: what it starts next, and when it is over."""

import random
import secrets
import time
from dataclasses import replace

from trials_scheduler.control.capacity import Capacity
from trials_scheduler.control.ledger import Ledger
from trials_scheduler.control.routing import Routing
from trials_scheduler.store.records import Attempt, StoredRun
from trials_shared.jobs import Job
from trials_shared.offer import Offer
from trials_shared.plan import Slot


class LiveRun:
    def __init__(self, stored: StoredRun, ledger: Ledger) -> None:
        self.id = stored.id
        self.stored = stored
        self.ledger = ledger
        self.providers = {
            arm: {provider.base_url for provider in ledger.plan.providers(arm)}
            for arm in ledger.plan.arms
        }
        self.last_start = 0.0
        self._adopted = time.monotonic()
        self._routing = Routing(ledger)
        self._coin = random.Random(ledger.plan.seed)
        self._last: Attempt | None = None
        self._reported: object = None

    def survey(self, offers: list[Offer], outage: str | None, patience: float) -> None:
        troubles = self.ledger.troubles
        troubles.fatal = troubles.fatal or self._routing.survey(offers, outage, patience)

    def is_over(self) -> bool:
        ledger = self.ledger
        out_of_money = not ledger.running and not ledger.budget.affords_another()
        return bool(ledger.troubles.fatal) or out_of_money or ledger.gate.verdict() is not None

    def start_next(self, capacity: Capacity) -> tuple[Attempt, Job] | None:
        """Start one more attempt, if there is a trial, a worker and money for it."""
        ledger = self.ledger
        if self._routing.waiting or not ledger.budget.affords_another():
            return None
        servers = self._routing.servers
        slots = capacity.slots({worker for workers in servers.values() for worker in workers})
        attempt = self._place(capacity, slots)
        if attempt is None and self._may_open_more(slots):
            if idle := max(capacity.idle(servers[arm], self.providers[arm]) for arm in servers):
                # In a fixed order, one arm would always get the quicker host or the warm cache.
                pair = ledger.gate.next_slots(idle)
                ledger.open += self._coin.sample(pair, len(pair))
            attempt = self._place(capacity, slots)
        if attempt is None:
            return None
        ledger.start(attempt)
        capacity.take(attempt.worker, self.providers[attempt.slot.arm])
        self._last, self.last_start = attempt, time.monotonic()
        return attempt, Job(
            attempt=attempt.id,
            run=self.id,
            slot=attempt.slot,
            plan=self.stored.plan,
            allowance=attempt.allowance,
        )

    def _place(self, capacity: Capacity, slots: int) -> Attempt | None:
        for slot in self.ledger.open:
            suited = self._routing.suited(slot)
            if worker := capacity.choose(suited, self.providers[slot.arm], self._partner(slot)):
                name = f"{self.id}-{secrets.token_hex(6)}"
                return Attempt(name, self.id, slot, worker, self.ledger.budget.allowance(slots))
        return None

    def _partner(self, slot: Slot) -> str | None:
        """The worker that has just been given the other half of this pair."""
        last = self._last
        return last.worker if last and last.slot._replace(arm=slot.arm) == slot else None

    def _may_open_more(self, slots: int) -> bool:
        """Half a pair holds the next pair up. Retries that wait for a certain worker do not."""
        waiting = self.ledger.open
        return len(waiting) < slots and all(s in self.ledger.troubles.failed_on for s in waiting)

    def news(self) -> StoredRun | None:
        """A snapshot, unless the last one still holds."""
        ledger = self.ledger
        mark = (self.last_start, len(ledger.running), ledger.budget.spent, self._routing.waiting)
        unchanged, self._reported = mark == self._reported, mark
        return None if unchanged else self.snapshot()

    def snapshot(self) -> StoredRun:
        ledger = self.ledger
        progress = {
            "trials": ledger.trials,
            "running": len(ledger.running),
            "infrastructure_errors": ledger.troubles.errors,
            "spent": ledger.budget.spent,
            "waiting": self._routing.waiting,
            "cases": ledger.gate.progress(),
        }
        return replace(
            self.stored,
            seconds=self.stored.seconds + time.monotonic() - self._adopted,
            progress=self.stored.progress.model_copy(update=progress),
        )
