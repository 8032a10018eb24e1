"""A run that the loop is driving: who can serve it, what it starts next and when it is over."""

import secrets
import time
from dataclasses import replace

from trials_scheduler.control.capacity import Capacity
from trials_scheduler.control.ledger import Ledger
from trials_scheduler.store.records import Attempt, StoredRun
from trials_shared.faults import MAX_RETRIES
from trials_shared.jobs import Job
from trials_shared.offer import Offer
from trials_shared.plan import Arm, Slot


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
        self._offers: list[Offer] | None = None
        self._bars = 0
        self._servers: dict[Arm, list[str]] = {}
        self._unserved: str | None = None
        self._waiting: str | None = None
        self._last_served = self._adopted
        self._reported: object = None

    def survey(self, offers: list[Offer], outage: str | None, patience: float) -> None:
        """Find the workers that can serve each arm, and give up if there are none for too long."""
        troubles = self.ledger.troubles
        newly_barred = len(troubles.barred) > self._bars
        if newly_barred or offers != self._offers:
            self._offers, self._bars = offers, len(troubles.barred)
            self._match(offers)
        self._waiting = self._unserved and (outage or self._unserved)
        present = {offer.worker for offer in offers}
        busy = any(attempt.worker in present for attempt in self.ledger.running.values())
        if self._unserved and newly_barred:
            troubles.fatal = troubles.fatal or next(reversed(troubles.barred.values())).message
        elif not self._unserved or busy:
            self._last_served = time.monotonic()
        elif time.monotonic() - self._last_served > patience:
            troubles.fatal = troubles.fatal or f"{self._waiting} (waited {patience:g} s)"

    def _match(self, offers: list[Offer]) -> None:
        self._unserved = None
        for arm in self.ledger.plan.arms:
            refusals = {offer.worker: self._refusal(offer, arm) for offer in offers}
            self._servers[arm] = [worker for worker, refusal in refusals.items() if not refusal]
            if not offers:
                self._unserved = "no worker is up; start one with `hermes-trials worker`"
            elif not self._servers[arm]:
                examples = {refusal: worker for worker, refusal in refusals.items()}
                reasons = "; ".join(f"{worker}: {refusal}" for refusal, worker in examples.items())
                self._unserved = f"no worker can run the {arm} ({reasons})"

    def _refusal(self, offer: Offer, arm: Arm) -> str | None:
        if fault := self.ledger.troubles.barred.get(offer.worker):
            return fault.message
        return "it is shutting down" if offer.draining else offer.refusal(self.ledger.plan, arm)

    def is_over(self) -> bool:
        ledger = self.ledger
        out_of_money = not ledger.running and not ledger.budget.affords_another()
        return bool(ledger.troubles.fatal) or out_of_money or ledger.gate.verdict() is not None

    def start_next(self, capacity: Capacity) -> tuple[Attempt, Job] | None:
        """Start one more attempt, if there is a trial, a worker and money for it."""
        ledger = self.ledger
        if self._unserved or not ledger.budget.affords_another():
            return None
        servers = {worker for workers in self._servers.values() for worker in workers}
        slots = capacity.slots(servers)
        # A retry may wait for a certain worker; only the other half of a pair holds the next up.
        only_retries = all(slot in ledger.troubles.failed_on for slot in ledger.open)
        attempt = self._place(capacity, slots)
        if attempt is None and only_retries and len(ledger.open) < slots:
            if idle := max(
                capacity.idle(self._servers[a], self.providers[a]) for a in self._servers
            ):
                ledger.open += ledger.gate.next_slots(idle)
            attempt = self._place(capacity, slots)
        if attempt is None:
            return None
        ledger.start(attempt)
        capacity.take(attempt.worker, self.providers[attempt.slot.arm])
        self.last_start = time.monotonic()
        return attempt, Job(
            attempt=attempt.id,
            run=self.id,
            slot=attempt.slot,
            plan=self.stored.plan,
            allowance=attempt.allowance,
        )

    def _place(self, capacity: Capacity, slots: int) -> Attempt | None:
        for slot in self.ledger.open:
            if worker := capacity.choose(self._suited(slot), self.providers[slot.arm]):
                name = f"{self.id}-{secrets.token_hex(6)}"
                return Attempt(name, self.id, slot, worker, self.ledger.budget.allowance(slots))
        return None

    def _suited(self, slot: Slot) -> list[str]:
        """A retry waits for a worker on which it has not failed, if there is one."""
        failed_on = self.ledger.troubles.failed_on
        servers, tried = self._servers[slot.arm], failed_on.get(slot, [])
        workers = [worker for worker in servers if worker not in tried] or servers
        if len(tried) < MAX_RETRIES:
            return workers
        # Last tries keep apart, or a trial that kills its worker takes its neighbour with it.
        running = self.ledger.running.values()
        risky = {each.worker for each in running if len(failed_on.get(each.slot, [])) == len(tried)}
        return [worker for worker in workers if worker not in risky]

    def news(self) -> StoredRun | None:
        """A snapshot, unless the last one still holds."""
        mark = (self.last_start, len(self.ledger.running), self.ledger.budget.spent, self._waiting)
        unchanged, self._reported = mark == self._reported, mark
        return None if unchanged else self.snapshot()

    def snapshot(self) -> StoredRun:
        ledger = self.ledger
        progress = {
            "trials": ledger.trials,
            "running": len(ledger.running),
            "infrastructure_errors": ledger.troubles.errors,
            "spent": ledger.budget.spent,
            "waiting": self._waiting,
            "cases": ledger.gate.progress(),
        }
        return replace(
            self.stored,
            seconds=self.stored.seconds + time.monotonic() - self._adopted,
            progress=self.stored.progress.model_copy(update=progress),
        )
