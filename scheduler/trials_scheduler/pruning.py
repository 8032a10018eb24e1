"""Frees the runs that nobody has touched for a while, and the blobs that only they used."""

from typing import NamedTuple

from trials_scheduler.runs import StoredRuns
from trials_shared.runs import RunState


class Pruned(NamedTuple):
    runs: int
    bytes: int


def prune_runs(runs: StoredRuns, before: float) -> Pruned:
    removed = 0
    for stored in runs.store.runs(idle_since=before):
        if runs.progress(stored.id).state is not RunState.RUNNING and runs.store.remove(stored):
            runs.locks.remove(stored.id)
            removed += 1
    keep: set[str] = set()
    for stored in runs.store.runs():
        keep.add(stored.plan)
        if not runs.blobs.missing([stored.plan]):
            keep |= runs.plan(stored.id).digests()
        for attempt in runs.store.attempts(stored.id):
            if attempt.result:
                keep.update(file.digest for file in attempt.result.artifacts.values())
        if runs.progress(stored.id).state is RunState.RUNNING:
            # Its evidence arrives before the results that refer to it.
            before = min(before, stored.progress.created.timestamp())
    return Pruned(removed, runs.blobs.sweep(keep, before))
