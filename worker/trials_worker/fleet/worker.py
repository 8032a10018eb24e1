"""One worker's part in the protocol: what it does with a job, and with each heartbeat."""

import contextlib
import functools
import logging
import threading
from collections.abc import Callable
from typing import TypeVar

from pydantic import ValidationError
from redis import Redis, RedisError

from trials_shared.blobs import Blobs
from trials_shared.faults import Fault, FaultKind
from trials_shared.jobs import Job, TrialResult
from trials_shared.offer import Offer
from trials_shared.plan import Arm, Plan
from trials_shared.queue.epoch import Epoch
from trials_shared.queue.leases import Claim, Leases
from trials_shared.queue.presence import Presence

log = logging.getLogger(__name__)

RunAttempt = Callable[[Job, threading.Event], TrialResult]
T = TypeVar("T")


class Worker:
    def __init__(
        self, offer: Offer, redis: Redis, lease_seconds: float, blobs: Blobs, run: RunAttempt
    ) -> None:
        self.name = offer.worker
        self.offer = offer
        self.heartbeat_seconds = min(1, lease_seconds / 6)
        self.lease_seconds = lease_seconds
        self._blobs = blobs
        self._run = run
        self._leases = Leases(redis, lease_seconds)
        self._presence = Presence(redis)
        self._epoch = Epoch(redis, lease_seconds)
        self._refusal = functools.lru_cache(64)(self._find_refusal)
        self._in_hand: dict[str, threading.Event] = {}
        """Each attempt from its arrival to its delivery, with the event that cancels it."""
        self._claimed: set[str] = set()
        self._aborting = threading.Event()
        self._redis_is_away = False

    @property
    def is_idle(self) -> bool:
        return not self._in_hand

    def drain(self) -> None:
        self.offer = self.offer.model_copy(update={"draining": True})

    def abort(self) -> None:
        """Hand the running trials back, which costs them no retry."""
        self._aborting.set()
        for cancelled in list(self._in_hand.values()):
            cancelled.set()

    def take(self, job: Job) -> TrialResult | None:
        """Run a job and deliver its result. None for the second copy of a job."""
        cancelled = threading.Event()
        if self._in_hand.setdefault(job.attempt, cancelled) is not cancelled:
            return None
        try:
            claim = self._insist(lambda: self._leases.claim(job.attempt, self.name))
            if claim is Claim.DUPLICATE:
                return None
            if claim is Claim.OURS and not self.offer.draining:
                self._claimed.add(job.attempt)
                result, text = self._attempt(job, cancelled)
            else:
                if claim is Claim.OURS:
                    # Until the scheduler has heard that we drain, it would send the job back.
                    self._aborting.wait(2 * self.heartbeat_seconds)
                result = self._faulted(job, FaultKind.CANCELLED, "the trial was never begun")
                text = result.model_dump_json()
            self._insist(lambda: self._leases.finish(job.attempt, text))
            return result
        finally:
            self._claimed.discard(job.attempt)
            del self._in_hand[job.attempt]

    def _attempt(self, job: Job, cancelled: threading.Event) -> tuple[TrialResult, str]:
        try:
            if refusal := self._refusal(job.plan, job.slot.arm):
                result = self._faulted(job, FaultKind.REFUSED, f"{self.name} refused: {refusal}")
            else:
                result = self._run(job, cancelled)
            return result, result.model_dump_json()
        except Exception as error:
            log.exception("Attempt %s failed", job.attempt)
            result = self._faulted(job, FaultKind.INTERNAL, f"the worker failed: {error!a}")
            return result, result.model_dump_json()

    def _find_refusal(self, digest: str, arm: Arm) -> str | None:
        try:
            return self.offer.refusal(Plan.model_validate_json(self._blobs.get(digest)), arm)
        except ValidationError:
            return f"hermes-trials {self.offer.release} cannot read this plan; upgrade the worker"

    def _faulted(self, job: Job, kind: FaultKind, message: str) -> TrialResult:
        fault = Fault(kind=kind, message=message)
        return TrialResult(attempt=job.attempt, worker=self.name, fault=fault)

    def _insist(self, call: Callable[[], T]) -> T:
        """A result has been paid for, so it waits for Redis for as long as the worker lives."""
        while True:
            try:
                return call()
            except RedisError:
                if self._aborting.wait(self.heartbeat_seconds):
                    raise

    def beat(self) -> bool:
        """Renew the leases and the offer, and stop what was revoked. False if Redis is away."""
        try:
            for attempt in self._leases.renew(list(self._claimed.copy()), self.name):
                if cancelled := self._in_hand.get(attempt):
                    cancelled.set()
            # The scheduler has forgotten a revoked attempt, which may be slow to free its slot.
            stopping = sum(cancelled.is_set() for cancelled in list(self._in_hand.values()))
            offer = self.offer.model_copy(update={"slots": max(0, self.offer.slots - stopping)})
            self._presence.announce(offer, self.lease_seconds / 2)
            self._epoch.trusted()
        except RedisError as error:
            self._epoch.doubt()
            if not self._redis_is_away:
                log.warning("Redis failed; trials go on and their results will wait: %s", error)
            self._redis_is_away = True
        else:
            if self._redis_is_away:
                log.info("Redis is back")
            self._redis_is_away = False
        return not self._redis_is_away

    def wants(self, owner: str, attempt: str) -> bool:
        """Whether a container on this host may still be in use. In doubt, it is."""
        try:
            return (
                owner == self.name
                or self._presence.is_up(owner)
                or self._leases.is_held(attempt, owner)
                or not self._epoch.trusted()
            )
        except RedisError:
            return True

    def leave(self) -> None:
        with contextlib.suppress(RedisError):
            self._presence.leave(self.name)
