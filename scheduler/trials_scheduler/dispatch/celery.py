"""The dispatcher of a fleet: jobs go out through Celery, and results come back on a stream."""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

from celery import Celery
from kombu.exceptions import OperationalError
from pydantic import ValidationError
from redis import Redis, RedisError

from trials_shared.faults import Fault, FaultKind
from trials_shared.jobs import Job, TrialResult
from trials_shared.offer import Offer
from trials_shared.queue.connection import TASK, job_queue
from trials_shared.queue.epoch import Epoch
from trials_shared.queue.leases import DAY_MS, Entry, Leases, Loss
from trials_shared.queue.presence import Presence

log = logging.getLogger(__name__)

REFRESH_SECONDS = 0.2
"""The least time between two looks at the workers, and between two at the leases."""


class CeleryDispatcher:
    def __init__(self, redis: Redis, app: Celery, lease_seconds: float) -> None:
        self.outage: str | None = None
        self._redis = redis
        self._app = app
        self._leases = Leases(redis, lease_seconds)
        self._presence = Presence(redis)
        self._epoch = Epoch(redis, lease_seconds)
        self._offers: list[Offer] = []
        self._collected: list[Entry] = []
        self._unsent: dict[str, tuple[str, Job]] = {}
        self._unrevoked: set[str] = set()
        self._next_roll_call = self._next_expiry = 0.0

    @contextmanager
    def _outlasting(self) -> Iterator[None]:
        try:
            yield
        except (RedisError, OperationalError) as error:
            if self.outage is None:
                log.warning("Redis failed, so nothing is dispatched for now: %s", error)
            self.outage = f"the server cannot use Redis: {error}"
            self._offers = []
            self._epoch.doubt()

    def offers(self) -> list[Offer]:
        if time.monotonic() >= self._next_roll_call:
            self._next_roll_call = time.monotonic() + REFRESH_SECONDS
            with self._outlasting():
                self._epoch.trusted()  # A write, which fails also on a Redis that is full.
                self._offers = self._presence.offers()
                if self.outage:
                    log.info("Redis is back")
                self.outage = None
        return self._offers

    def send(self, jobs: Iterable[tuple[str, Job]]) -> None:
        self._unsent |= {job.attempt: (worker, job) for worker, job in jobs}
        if self.outage is None:
            with self._outlasting():
                self._revoke()
                self._publish()

    def _publish(self) -> None:
        if not self._unsent:
            return
        self._leases.queue(self._unsent)
        queues = {job_queue(worker) for worker, _ in self._unsent.values()}
        with self._app.producer_or_acquire() as producer:
            for worker, job in list(self._unsent.values()):
                case, arm, number = job.slot
                message = self._app.amqp.create_task_message(
                    job.attempt,
                    TASK,
                    [job.model_dump_json()],
                    argsrepr=f"{job.run} {case} {arm} #{number}",
                    ignore_result=True,
                )
                # Straight onto the list: the bindings of an exchange would not survive a flush.
                producer.publish(
                    message.body,
                    exchange="",
                    routing_key=job_queue(worker),
                    headers=message.headers,
                    serializer="json",
                    **message.properties,
                )
                del self._unsent[job.attempt]
        with self._redis.pipeline(transaction=False) as pipeline:
            for queue in queues:  # That of a worker that has died is never read again.
                pipeline.pexpire(queue, DAY_MS)
            pipeline.execute()

    def collect(self, wait: float) -> list[TrialResult]:
        self._collected = []
        with self._outlasting():
            self._collected = self._leases.results(wait)
            return [result for entry in self._collected if (result := _parse(entry))]
        time.sleep(wait)
        return []

    def acknowledge(self) -> None:
        collected, self._collected = self._collected, []
        if collected:
            with self._outlasting():
                self._leases.forget(collected)

    def lost(self, workers: Mapping[str, str]) -> dict[str, Fault]:
        if not workers or self.outage or time.monotonic() < self._next_expiry:
            return {}
        self._next_expiry = time.monotonic() + REFRESH_SECONDS
        with self._outlasting():
            if epoch := self._epoch.trusted():
                taking_jobs = {offer.worker for offer in self.offers() if not offer.draining}
                losses = self._leases.expire(workers, taking_jobs, epoch)
                return {name: _fault(loss, workers[name]) for name, loss in losses.items()}
        return {}

    def cancel(self, attempts: Iterable[str]) -> None:
        self._unrevoked.update(attempts)
        with self._outlasting():
            self._revoke()

    def _revoke(self) -> None:
        if self._unrevoked:
            self._leases.revoke(self._unrevoked)
            self._unrevoked.clear()


def _parse(entry: Entry) -> TrialResult | None:
    """A malformed entry is forgotten with its lease, so that its attempt is then found lost."""
    with suppress(ValidationError):
        result = TrialResult.model_validate_json(entry.result)
        if result.attempt == entry.attempt and result.attempt.isprintable():
            return result
    log.warning("dropped the malformed result %s, of attempt %.40r", entry.id, entry.attempt)
    return None


def _fault(loss: Loss, worker: str) -> Fault:
    if loss is Loss.UNSTARTED:
        return Fault(kind=FaultKind.CANCELLED, message=f"{worker} left before it began the trial")
    return Fault(kind=FaultKind.WORKER_LOST, message=f"no result came from the worker {worker}")
