"""Which workers may run a run's trials, and why none can."""

import time

from trials_scheduler.control.ledger import Ledger
from trials_shared.faults import MAX_RETRIES
from trials_shared.offer import Offer
from trials_shared.plan import Arm, Slot


class Routing:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.servers: dict[Arm, list[str]] = {}
        self.waiting: str | None = None
        """Why some arm has no worker."""
        self._offers: list[Offer] | None = None
        self._bars = 0
        self._unserved: str | None = None
        self._last_served = time.monotonic()

    def survey(self, offers: list[Offer], outage: str | None, patience: float) -> str | None:
        """Take in the workers that are up. Returns the reason to give the run up, if any."""
        barred = self._ledger.troubles.barred
        newly_barred = len(barred) > self._bars
        if newly_barred or offers != self._offers:
            self._offers, self._bars = offers, len(barred)
            self._match(offers)
        self.waiting = self._unserved and (outage or self._unserved)
        if self.waiting and newly_barred:
            return next(reversed(barred.values())).message
        # A draining worker serves nothing new, but what it is finishing is worth the wait.
        present = {offer.worker for offer in offers}
        if not self.waiting or any(a.worker in present for a in self._ledger.running.values()):
            self._last_served = time.monotonic()
        elif time.monotonic() - self._last_served > patience:
            return f"{self.waiting} (waited {patience:g} s)"
        return None

    def _match(self, offers: list[Offer]) -> None:
        self._unserved = None
        for arm in self._ledger.plan.arms:
            refusals = {offer.worker: self._refusal(offer, arm) for offer in offers}
            self.servers[arm] = [worker for worker, refusal in refusals.items() if not refusal]
            if not offers:
                self._unserved = "no worker is up; start one with `hermes-trials worker`"
            elif not self.servers[arm]:
                examples = {refusal: worker for worker, refusal in refusals.items()}
                reasons = "; ".join(f"{worker}: {refusal}" for refusal, worker in examples.items())
                self._unserved = f"no worker can run the {arm} ({reasons})"

    def _refusal(self, offer: Offer, arm: Arm) -> str | None:
        if fault := self._ledger.troubles.barred.get((offer.worker, arm)):
            return fault.message
        return "it is shutting down" if offer.draining else offer.refusal(self._ledger.plan, arm)

    def suited(self, slot: Slot) -> list[str]:
        """A retry waits for a worker on which it has not failed, if there is one."""
        failed_on = self._ledger.troubles.failed_on
        servers, tried = self.servers[slot.arm], failed_on.get(slot, [])
        workers = [worker for worker in servers if worker not in tried] or servers
        if len(tried) < MAX_RETRIES:
            return workers
        # Last tries keep apart, or a trial that kills its worker takes its neighbour with it.
        running = self._ledger.running.values()
        risky = {each.worker for each in running if len(failed_on.get(each.slot, [])) == len(tried)}
        return [worker for worker in workers if worker not in risky]
