"""Runs on this machine: the fleet's loop, store and attempt in one process."""

import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

from hermes_trials.backends.backend import POLL_SECONDS, OnProgress, watch
from trials_scheduler.control.loop import ControlLoop
from trials_scheduler.dispatch.dispatcher import Dispatcher
from trials_scheduler.dispatch.threads import LOCAL_WORKER, ThreadDispatcher
from trials_scheduler.runs import StoredRuns
from trials_scheduler.store.database import open_database
from trials_scheduler.store.store import Store
from trials_shared.plan import Plan
from trials_shared.rules import Caps
from trials_shared.settings import Settings
from trials_shared.verdict import RunResult

STOP_SECONDS = 10
"""How long cancelled attempts get to report. Their containers are removed either way."""


class LocalBackend(StoredRuns):
    def __init__(self, settings: Settings, jobs: int | None, sandbox: str) -> None:
        super().__init__(Store(open_database(settings.home)), settings.home, local=True)
        self._settings = settings
        self._jobs = jobs or os.cpu_count() or 1
        self._sandbox = sandbox

    def close(self) -> None:
        self.store.engine.dispose()

    def submit(self, plan: Plan, caps: Caps, key: str | None = None) -> str:
        return super().submit(plan.model_copy(update={"sandbox": self._sandbox}), caps, key)

    def drive(self, run: str, on_progress: OnProgress, timeout: float | None = None) -> RunResult:
        if self.store.running(self.store.run(run).id):
            with self.locks.hold(run) as ours:
                if ours:
                    with self._dispatcher(run) as dispatcher:
                        self._drive(run, dispatcher, on_progress, timeout)
                    timeout = 0
        return watch(self, run, on_progress, timeout)

    @contextmanager
    def _dispatcher(self, run: str) -> Iterator[Dispatcher]:
        # Imported late, as commands that only read runs need no sandbox.
        from trials_worker.runner import Runner, key_from_environment
        from trials_worker.sandboxes.choice import open_sandboxes

        settings, kind = self._settings, self.plan(run).sandbox
        deployment = f"local-{self.store.deployment()}"
        with open_sandboxes(kind, settings, deployment=deployment, owner=run) as sandboxes:
            sandboxes.reap(lambda owner, _: owner != run and self.locks.is_held(owner))
            runner = Runner(sandboxes, self.blobs, key_from_environment, LOCAL_WORKER, settings)
            yield ThreadDispatcher(runner.run, self._jobs)

    def _drive(
        self, run: str, dispatcher: Dispatcher, on_progress: OnProgress, timeout: float | None
    ) -> None:
        loop = ControlLoop(self.store, self.blobs, dispatcher, self._settings, local_run=run)
        stop = threading.Event()
        started, progress = time.monotonic(), self.progress(run)

        def turn() -> None:
            nonlocal progress
            while not stop.is_set():
                for news in loop.step().progressed:
                    progress = news.progress
                if not loop.runs:
                    break
            loop.stop(STOP_SECONDS)

        # On a thread of its own, the loop never meets a KeyboardInterrupt in the middle of a step.
        with ThreadPoolExecutor(1) as pool:
            try:
                turning = pool.submit(turn)
                while not wait([turning], POLL_SECONDS).done:
                    on_progress(progress)
                    if timeout is not None and time.monotonic() - started >= timeout:
                        break
            finally:
                stop.set()
        turning.result()
