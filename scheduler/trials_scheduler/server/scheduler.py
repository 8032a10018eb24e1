"""Keeps the fleet's one control loop turning, through outages of the database."""

import logging
import threading
from collections.abc import Callable, Mapping

from redis import Redis

from trials_scheduler.control.loop import ControlLoop
from trials_scheduler.dispatch.celery import CeleryDispatcher
from trials_scheduler.runs import StoredRuns
from trials_scheduler.server.metrics import Metrics
from trials_scheduler.store.database import DatabaseError
from trials_scheduler.store.locks import fleet_lock
from trials_scheduler.store.records import Batch
from trials_shared.faults import is_infrastructure
from trials_shared.queue.connection import celery_app
from trials_shared.settings import Settings

log = logging.getLogger(__name__)

RETRY_SECONDS = 1


class Scheduler(threading.Thread):
    def __init__(
        self,
        runs: StoredRuns,
        redis: Redis,
        metrics: Metrics,
        settings: Settings,
        provider_limits: Mapping[str, int],
    ) -> None:
        super().__init__(name="scheduler", daemon=True)
        self._runs = runs
        self._redis = redis
        self._metrics = metrics
        self._settings = settings
        self._provider_limits = provider_limits
        self._celery = celery_app(settings)
        self._stopping = threading.Event()
        self._last_notice = ""

    def stop(self) -> None:
        """Trials go on without us, and their results wait on Redis."""
        self._stopping.set()
        self.join()
        self._celery.close()

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                with fleet_lock(self._runs.store.engine) as is_ours:
                    if is_ours():
                        self._lead(is_ours)
                    else:
                        self._notice(logging.INFO, "Another server is scheduling; standing by")
            except DatabaseError as error:
                self._notice(logging.WARNING, f"Scheduling is paused: {error}")
            except Exception:
                log.exception("The control loop failed; starting it again")
            self._stopping.wait(RETRY_SECONDS)

    def _lead(self, is_ours: Callable[[], bool]) -> None:
        self._notice(logging.INFO, "Scheduling")
        loop = ControlLoop(
            self._runs.store,
            self._runs.blobs,
            CeleryDispatcher(self._redis, self._celery, self._settings.lease_seconds),
            self._settings,
            provider_limits=self._provider_limits,
        )
        while not self._stopping.is_set() and is_ours():
            batch = loop.step()
            self._metrics.observe(batch)
            _log(batch)

    def _notice(self, level: int, message: str) -> None:
        if message != self._last_notice:
            log.log(level, "%s", message)
        self._last_notice = message


def _log(batch: Batch) -> None:
    for attempt in batch.ended.values():
        fault = attempt.result and attempt.result.fault
        if fault and is_infrastructure(fault.kind) and attempt.id not in batch.late:
            log.warning("Attempt %s met %s: %s", attempt.id, fault.kind, fault.message)
    for run, result in batch.finished:
        log.info("Run %s ended: %s", run.id, result.verdict)
