"""The control loop, the same for a fleet and for a local run.

All that it holds in memory follows from the store. After an error, make a new loop.
"""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from trials_scheduler.control.capacity import Capacity
from trials_scheduler.control.ledger import Ledger
from trials_scheduler.control.live_run import LiveRun
from trials_scheduler.control.results import broken_result, final_result
from trials_scheduler.dispatch.dispatcher import Dispatcher
from trials_scheduler.store.database import DatabaseError
from trials_scheduler.store.records import Attempt, AttemptState, Batch, StoredRun
from trials_scheduler.store.store import Store
from trials_shared.blobs import Blobs
from trials_shared.faults import Fault, FaultKind
from trials_shared.jobs import Job, TrialResult
from trials_shared.offer import Offer
from trials_shared.plan import Plan
from trials_shared.settings import Settings

log = logging.getLogger(__name__)

TICK_SECONDS = 0.2
"""The longest wait for a result, and the shortest time between two writes of progress."""

_STOPPED = Fault(kind=FaultKind.CANCELLED, message="the run stopped before this attempt ended")


class _Stopping(NamedTuple):
    """A cancelled attempt, which fills its slot until it reports or its time is up."""

    worker: str
    providers: set[str]
    until: float


class ControlLoop:
    def __init__(
        self,
        store: Store,
        blobs: Blobs,
        dispatcher: Dispatcher,
        settings: Settings,
        *,
        local_run: str | None = None,
        provider_limits: Mapping[str, int] | None = None,
    ) -> None:
        """Drives the one `local_run`, or else every fleet run."""
        self._store = store
        self._blobs = blobs
        self._dispatcher = dispatcher
        self._settings = settings
        self._local_run = local_run
        self._provider_limits = provider_limits or {}
        self.runs: dict[str, LiveRun] = {}
        self._stopping: dict[str, _Stopping] = {}
        self._batch = Batch()
        self._next_report = 0.0

    def step(self) -> Batch:
        adopted = self._adopt()
        self._collect(wait=0 if adopted else TICK_SECONDS)
        self._reconcile()
        offers = self._dispatcher.offers()
        self._conclude(offers)
        jobs = self._allocate(self._capacity(offers))
        self._report()
        batch = self._commit()
        self._dispatcher.send(jobs)
        return batch

    def stop(self, wait: float) -> None:
        """Leave the runs open, stop their attempts and wait to hear what those have spent."""
        self._collect(wait=0)
        for run in list(self.runs.values()):
            self._release(run)
        self._commit()
        deadline = time.monotonic() + wait
        while self._stopping and time.monotonic() < deadline:
            self._collect(wait=TICK_SECONDS)
            self._commit()

    def _adopt(self) -> bool:
        """Follow submits, resumes and cancels. True if a run was taken up."""
        wanted = self._store.running(self._local_run)
        for run in [run for run in self.runs.values() if run.id not in wanted]:
            self._release(run)
        known = {(run.id, run.stored.revision) for run in self.runs.values()}
        fresh = [self._store.run(run) for run, rev in wanted.items() if (run, rev) not in known]
        for stored in fresh:
            with self._contained(stored):
                plan = Plan.model_validate_json(self._blobs.get(stored.plan))
                ledger = Ledger(plan, stored.caps, self._store.attempts(stored.id))
                self.runs[stored.id] = LiveRun(stored, ledger)
                self._next_report = 0
        return bool(fresh)

    def _collect(self, wait: float) -> None:
        for result in self._dispatcher.collect(wait):
            self._stopping.pop(result.attempt, None)
            if run := self._run_of(result.attempt):
                with self._contained(run.stored):
                    self._batch.ended[result.attempt] = run.ledger.end(result)
            else:
                self._collect_late(result)

    def _run_of(self, attempt: str) -> LiveRun | None:
        return next((run for run in self.runs.values() if attempt in run.ledger.running), None)

    def _collect_late(self, result: TrialResult) -> None:
        """It never counts, as letting the first result win would favour quick outcomes."""
        attempt = self._batch.ended.get(result.attempt) or self._store.attempt(result.attempt)
        if attempt is None or attempt.reported:
            return
        if attempt.result is None:
            attempt = _dropped(attempt)
        elif attempt.id not in self._batch.ended:
            self._batch.late.add(attempt.id)
        fault = attempt.result and attempt.result.fault
        attempt = replace(attempt, result=result.model_copy(update={"fault": fault}), reported=True)
        self._batch.ended[attempt.id] = attempt
        if run := self.runs.get(attempt.run):
            with self._contained(run.stored):
                run.ledger.amend(attempt)

    def _reconcile(self) -> None:
        workers = {a.id: a.worker for r in self.runs.values() for a in r.ledger.running.values()}
        for name, fault in self._dispatcher.lost(workers).items():
            result = TrialResult(attempt=name, worker=workers[name], fault=fault)
            never_started = fault.kind is FaultKind.CANCELLED
            if run := self._run_of(name):
                with self._contained(run.stored):
                    self._batch.ended[name] = run.ledger.end(result, reported=never_started)

    def _conclude(self, offers: list[Offer]) -> None:
        for run in list(self.runs.values()):
            with self._contained(run.stored):
                run.survey(offers, self._dispatcher.outage, self._settings.worker_wait_seconds)
                if run.is_over():
                    self._batch.finished.append((run.stored, final_result(run.stored, run.ledger)))
                    self._release(run)

    def _capacity(self, offers: list[Offer]) -> Capacity:
        capacity = Capacity(offers, self._provider_limits)
        now = time.monotonic()
        self._stopping = {name: held for name, held in self._stopping.items() if held.until > now}
        for worker, providers, _ in self._stopping.values():
            capacity.take(worker, providers)
        for run in self.runs.values():
            for attempt in run.ledger.running.values():
                capacity.take(attempt.worker, run.providers[attempt.slot.arm])
        return capacity

    def _allocate(self, capacity: Capacity) -> list[tuple[str, Job]]:
        """Give each free slot to the run that has the fewest, or else has waited longest."""
        jobs = []
        asking = list(self.runs.values())
        while asking:
            run = min(asking, key=lambda run: (len(run.ledger.running), run.last_start))
            asking.remove(run)
            with self._contained(run.stored):
                if started := run.start_next(capacity):
                    attempt, job = started
                    self._batch.started.append(attempt)
                    jobs.append((attempt.worker, job))
                    asking.append(run)
        return jobs

    def _report(self) -> None:
        if time.monotonic() >= self._next_report:
            self._next_report = time.monotonic() + TICK_SECONDS
            for run in list(self.runs.values()):
                with self._contained(run.stored):
                    if news := run.news():
                        self._batch.progressed.append(news)

    def _commit(self) -> Batch:
        batch, self._batch = self._batch, Batch()
        if batch:
            self._store.commit(batch)
        self._dispatcher.acknowledge()
        return batch

    def _release(self, run: LiveRun) -> None:
        self._withdraw(run)
        self._batch.progressed.append(run.snapshot())

    def _withdraw(self, run: LiveRun) -> None:
        if self.runs.pop(run.id, None) is None:
            return
        self._dispatcher.cancel(run.ledger.running)
        until = time.monotonic() + self._settings.lease_seconds
        for attempt in run.ledger.running.values():
            self._batch.ended[attempt.id] = _dropped(attempt)
            providers = run.providers[attempt.slot.arm]
            self._stopping[attempt.id] = _Stopping(attempt.worker, providers, until)

    @contextmanager
    def _contained(self, stored: StoredRun) -> Iterator[None]:
        """Ends a run that the loop cannot handle, so that it does not take the others with it."""
        try:
            yield
        except DatabaseError:
            raise
        except Exception as error:
            log.exception("run %s cannot go on", stored.id)
            cause = f"the scheduler failed on this run: {error!r}"
            self._batch.finished.append((stored, broken_result(stored, cause)))
            if run := self.runs.get(stored.id):
                self._withdraw(run)


def _dropped(attempt: Attempt) -> Attempt:
    result = TrialResult(attempt=attempt.id, worker=attempt.worker, fault=_STOPPED)
    return replace(attempt, state=AttemptState.DROPPED, result=result)
