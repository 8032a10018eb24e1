"""What a command needs of the place where runs live."""

import time
from collections.abc import Callable
from typing import Protocol

from trials_shared.runs import Progress, Runs, RunState
from trials_shared.verdict import RunResult

OnProgress = Callable[[Progress], None]

POLL_SECONDS = 0.4


class Backend(Runs, Protocol):
    def drive(self, run: str, on_progress: OnProgress, timeout: float | None = None) -> RunResult:
        """See a run to its end, or for `timeout` seconds, and return its result by then.

        After a timeout or a KeyboardInterrupt a local run waits for `resume`, and one on a server
        goes on.
        """


def watch(runs: Runs, run: str, on_progress: OnProgress, timeout: float | None) -> RunResult:
    """`drive` for a run that another process drives."""
    started = time.monotonic()
    while True:
        progress = runs.progress(run)
        on_progress(progress)
        timed_out = timeout is not None and time.monotonic() - started >= timeout
        if progress.state is not RunState.RUNNING or timed_out:
            return runs.result(run)
        time.sleep(POLL_SECONDS)
