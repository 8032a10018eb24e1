"""Tells whether a missing key means a missing worker, or only that Redis lost the key."""

import secrets
import time

from redis import Redis

EPOCH_KEY = "trials:epoch"


class Epoch:
    """After a start, an error or a flush, workers get one lease to write their keys again."""

    def __init__(self, redis: Redis, lease_seconds: float) -> None:
        self._redis = redis
        self._lease_seconds = lease_seconds
        self._seen: str | None = None
        self._trusted_from = 0.0

    def doubt(self) -> None:
        self._seen = None

    def trusted(self) -> str | None:
        """The current epoch, once it has lasted for a lease."""
        with self._redis.pipeline() as pipeline:
            pipeline.set(EPOCH_KEY, secrets.token_hex(8), nx=True)
            pipeline.get(EPOCH_KEY)
            epoch: str = pipeline.execute()[1]
        if epoch != self._seen:
            self._seen, self._trusted_from = epoch, time.monotonic() + self._lease_seconds
        return epoch if time.monotonic() >= self._trusted_from else None
