"""One Redis key for each attempt says who has it.

    queued ──claim──▶ held:WORKER ──finish──▶ done ──▶ deleted, once the result is stored
       └───────────────────┴──revoke──▶ revoked

`queued` and `held` expire unless renewed, so a missing key is a lost attempt. `revoked` is a
tombstone: a worker that wakes from a pause finds it, and stops.
"""

from collections.abc import Collection, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from redis import Redis

from trials_shared.queue.epoch import EPOCH_KEY

RESULTS_KEY = "trials:results"
DAY_MS = 86_400_000
QUEUE_GRACE_SECONDS = 3
BATCH = 500

_CLAIM = """
local state = redis.call('GET', KEYS[1])
if state == 'queued' or state == ARGV[1] then
  redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
  return 'ours'
end
return (not state or state == 'revoked') and 'withdrawn' or 'duplicate'
"""

# A key that is missing, or queued again, was lost by Redis: the scheduler leaves tombstones.
_RENEW = """
local revoked = {}
for i, key in ipairs(KEYS) do
  local state = redis.call('GET', key)
  if state == 'revoked' then
    revoked[#revoked + 1] = i
  elseif state ~= 'done' then
    redis.call('SET', key, ARGV[1], 'PX', ARGV[2])
  end
end
return revoked
"""

_FINISH = """
redis.call('XADD', KEYS[2], '*', 'attempt', ARGV[1], 'result', ARGV[2])
if redis.call('GET', KEYS[1]) ~= 'revoked' then
  redis.call('SET', KEYS[1], 'done', 'PX', ARGV[3])
end
"""

_EXPIRE = """
local losses = {}
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return losses end
for i = 2, #KEYS do
  local state = redis.call('GET', KEYS[i])
  local unstarted = state == 'queued' and ARGV[i + 1] == 'gone'
  if unstarted or not state or state == 'revoked' then
    redis.call('SET', KEYS[i], 'revoked', 'PX', ARGV[2])
    losses[#losses + 1] = {i - 1, unstarted and 'unstarted' or 'expired'}
  end
end
return losses
"""


class Claim(StrEnum):
    OURS = "ours"
    WITHDRAWN = "withdrawn"
    DUPLICATE = "duplicate"


class Loss(StrEnum):
    EXPIRED = "expired"
    UNSTARTED = "unstarted"


class Entry(NamedTuple):
    """One of the result stream's, which anything with access to Redis may have written."""

    id: str
    attempt: str
    result: str


def lease_key(attempt: str) -> str:
    return f"trials:lease:{attempt}"


class Leases:
    def __init__(self, redis: Redis, seconds: float) -> None:
        self._redis = redis
        self._ms = round(seconds * 1000)
        self._claim, self._renew, self._finish, self._expire = map(
            redis.register_script, (_CLAIM, _RENEW, _FINISH, _EXPIRE)
        )

    # The worker's side

    def claim(self, attempt: str, worker: str) -> Claim:
        return Claim(self._claim([lease_key(attempt)], [f"held:{worker}", self._ms]))

    def renew(self, attempts: list[str], worker: str) -> list[str]:
        """Returns those that were revoked."""
        places = self._renew(list(map(lease_key, attempts)), [f"held:{worker}", self._ms])
        return [attempts[place - 1] for place in places]

    def finish(self, attempt: str, result: str) -> None:
        """A revoked attempt reports too: it will not count, but it may have spent money."""
        self._finish([lease_key(attempt), RESULTS_KEY], [attempt, result, DAY_MS])

    def is_held(self, attempt: str, worker: str) -> bool:
        return bool(self._redis.get(lease_key(attempt)) == f"held:{worker}")

    # The scheduler's side

    def queue(self, attempts: Collection[str]) -> None:
        with self._redis.pipeline(transaction=False) as pipeline:
            for attempt in attempts:
                lifetime = self._ms + QUEUE_GRACE_SECONDS * 1000
                pipeline.set(lease_key(attempt), "queued", px=lifetime, nx=True)
            pipeline.execute()

    def revoke(self, attempts: Collection[str]) -> None:
        with self._redis.pipeline(transaction=False) as pipeline:
            for attempt in attempts:
                pipeline.set(lease_key(attempt), "revoked", px=DAY_MS)
            pipeline.execute()

    def expire(
        self, workers: Mapping[str, str], taking_jobs: Collection[str], epoch: str
    ) -> dict[str, Loss]:
        """Revoke the attempts that no worker holds or will claim, unless Redis was flushed."""
        attempts = list(workers)
        standing = ["up" if worker in taking_jobs else "gone" for worker in workers.values()]
        losses = self._expire([EPOCH_KEY, *map(lease_key, attempts)], [epoch, DAY_MS, *standing])
        return {attempts[place - 1]: Loss(loss) for place, loss in losses}

    def results(self, wait: float) -> list[Entry]:
        block = round(wait * 1000) or None
        reply: Any = self._redis.xread({RESULTS_KEY: "0"}, count=BATCH, block=block)
        return [
            Entry(entry, fields.get("attempt", ""), fields.get("result", ""))
            for _, entries in reply
            for entry, fields in entries
        ]

    def forget(self, entries: Collection[Entry]) -> None:
        with self._redis.pipeline() as pipeline:
            pipeline.xdel(RESULTS_KEY, *(entry.id for entry in entries))
            pipeline.delete(*(lease_key(entry.attempt) for entry in entries))
            pipeline.execute()
