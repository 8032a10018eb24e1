"""The agent's time, which leaves out waits that are not its doing."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Stopwatch:
    """Starts paused. Pauses may overlap, and come from any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pauses = 1
        self._counted = 0.0
        self._since = 0.0

    @property
    def seconds(self) -> float:
        with self._lock:
            return self._counted + (0 if self._pauses else time.monotonic() - self._since)

    @contextmanager
    def running(self) -> Iterator[None]:
        self._shift(-1)
        try:
            yield
        finally:
            self._shift(+1)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._shift(+1)
        try:
            yield
        finally:
            self._shift(-1)

    def refund(self, seconds: float) -> None:
        """Take back time that turned out to be a wait."""
        refunded = min(seconds, self.seconds)
        with self._lock:
            self._counted -= refunded

    def _shift(self, pauses: int) -> None:
        with self._lock:
            now = time.monotonic()
            if not self._pauses:
                self._counted += now - self._since
            self._since = now
            self._pauses += pauses
