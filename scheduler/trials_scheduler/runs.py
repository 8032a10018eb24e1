"""`Runs` over the store, for the local commands and for the HTTP API."""

import secrets
from datetime import UTC, datetime
from pathlib import Path

from trials_scheduler.control.budget import unpriced
from trials_scheduler.control.ledger import Ledger
from trials_scheduler.control.results import result_so_far
from trials_scheduler.store.locks import RunLocks
from trials_scheduler.store.records import AttemptState, StoredRun
from trials_scheduler.store.store import Store
from trials_shared.blobs import MAX_BLOB_BYTES, BlobFolder
from trials_shared.errors import InputError
from trials_shared.plan import Plan
from trials_shared.rules import Caps
from trials_shared.runs import AttemptRecord, Progress, RunState
from trials_shared.verdict import RunResult, Verdict

_FINAL = (Verdict.PASS, Verdict.BLOCK, Verdict.HOLD)


def _new_id() -> str:
    """Without letters that look like digits, and never a number to YAML or a spreadsheet."""
    letters = "abcdfghjkmnpqrstuvwxyz"
    rest = (secrets.choice(letters + "23456789") for _ in range(5))
    return secrets.choice(letters) + "".join(rest)


def _check_cost_cap(plan: Plan, caps: Caps) -> None:
    if caps.max_cost is not None and (unknown := unpriced(plan)):
        raise InputError(
            f"--max-cost cannot hold, as the price of {' and of '.join(unknown)} is unknown; "
            "give each model a `price`, or leave --max-cost out"
        )


class StoredRuns:
    def __init__(self, store: Store, home: Path, *, local: bool) -> None:
        """What is submitted or resumed here is driven by a command if `local`, else by a server."""
        self.store = store
        # A folder for each database, so that pruning one cannot take what another refers to.
        self.blobs = BlobFolder(home / "blobs" / store.deployment())
        self.locks = RunLocks(home)
        self._local = local

    def submit(self, plan: Plan, caps: Caps, key: str | None = None) -> str:
        _check_cost_cap(plan, caps)
        content = plan.model_dump_json().encode()
        if len(content) > MAX_BLOB_BYTES:
            raise InputError(f"the plan is over {MAX_BLOB_BYTES >> 20} MiB; split the suite")
        if not all(case.id.isprintable() for case in plan.suite.cases):
            raise InputError("a case's id must be printable text")
        if missing := self.blobs.missing(plan.digests()):
            raise InputError(f"{len(missing)} of the plan's files have not been stored")
        digest = self.blobs.put(content)
        stored = None
        while stored is None:
            run = _new_id()
            progress = Progress(
                run=run,
                suite=plan.suite.name,
                created=datetime.now(UTC),
                state=RunState.RUNNING,
                labels=plan.labels,
            )
            stored = self.store.add(StoredRun(run, digest, caps, self._local, 0, 0, progress), key)
        if stored.plan != digest:
            raise InputError(f"that idempotency key belongs to {stored.id}, which has another plan")
        return stored.id

    def resume(self, run: str, max_trials: int | None, max_cost: float | None) -> None:
        while (stored := self.store.run(run)).progress.verdict not in _FINAL:
            old = stored.caps
            if max_trials is not None and max_trials < old.max_trials:
                raise InputError(f"--max-trials can only be raised, and it is {old.max_trials}")
            if max_cost is not None and not 0 < max_cost < float("inf"):
                raise InputError("--max-cost must be an amount above 0")
            caps = Caps(max_trials=max_trials or old.max_trials, max_cost=max_cost or old.max_cost)
            _check_cost_cap(self.plan(run), caps)
            is_driven = self._state(stored) is RunState.RUNNING
            if self.store.reopen(stored, caps, local=stored.local if is_driven else self._local):
                return

    def cancel(self, run: str) -> None:
        self.store.cancel(self.store.run(run).id)

    def recent(self, limit: int) -> list[Progress]:
        return [self._progress(stored) for stored in self.store.runs(limit)]

    def progress(self, run: str) -> Progress:
        return self._progress(self.store.run(run))

    def _state(self, stored: StoredRun) -> RunState:
        state = stored.progress.state
        if state is RunState.RUNNING and stored.local and not self.locks.is_held(stored.id):
            return RunState.INTERRUPTED
        return state

    def _progress(self, stored: StoredRun) -> Progress:
        state = self._state(stored)
        if state is RunState.RUNNING:
            return stored.progress
        totals = self.store.totals(stored.id)
        at_rest = {"running": 0, "waiting": None, "trials": totals.trials, "spent": totals.cost}
        return stored.progress.model_copy(update={"state": state, **at_rest})

    def result(self, run: str) -> RunResult:
        stored = self.store.run(run)
        result = self.store.result(run) or result_so_far(
            stored, Ledger(self.plan(run), stored.caps, self.store.attempts(run))
        )
        totals = self.store.totals(run)
        cost = None if result.totals.cost is None else totals.cost
        totals = totals.model_copy(update={"cost": cost, "seconds": round(stored.seconds, 3)})
        return result.model_copy(update={"totals": totals})

    def plan(self, run: str) -> Plan:
        return Plan.model_validate_json(self.blobs.get(self.store.run(run).plan))

    def attempts(self, run: str, case: str | None = None) -> list[AttemptRecord]:
        places = {each.id: place for place, each in enumerate(self.plan(run).suite.cases)}
        if case is not None and case not in places:
            return []
        records = [
            AttemptRecord(slot=each.slot, counts=each.state is AttemptState.COUNTED, result=result)
            for each in self.store.attempts(run, case)
            if (result := each.result)
        ]
        return sorted(records, key=lambda record: (places[record.slot.case], *record.slot[1:]))
