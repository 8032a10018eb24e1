"""Records to rows and back."""

import time
from typing import Any

from trials_scheduler.store.records import Attempt, AttemptState, StoredRun
from trials_scheduler.store.tables import AttemptRow, RunRow
from trials_shared.jobs import TrialResult
from trials_shared.plan import Arm, Slot
from trials_shared.rules import Caps
from trials_shared.runs import Progress, RunState
from trials_shared.verdict import Verdict


def of_run(run: StoredRun) -> dict[str, Any]:
    created = run.progress.created.timestamp()
    return {
        "id": run.id,
        "plan": run.plan,
        "caps": run.caps.model_dump_json(),
        "local": run.local,
        "state": run.progress.state,
        "revision": run.revision,
        "created": created,
        "updated": created,
        "seconds": run.seconds,
        "progress": run.progress.model_dump_json(),
    }


def to_run(row: RunRow) -> StoredRun:
    # The loop writes `progress`, while the columns also follow cancels and resumes.
    standing = {
        "state": RunState(row.state),
        "verdict": Verdict(row.verdict) if row.verdict else None,
    }
    return StoredRun(
        id=row.id,
        plan=row.plan,
        caps=Caps.model_validate_json(row.caps),
        local=row.local,
        revision=row.revision,
        seconds=row.seconds,
        progress=Progress.model_validate_json(row.progress).model_copy(update=standing),
    )


def of_ending(attempt: Attempt) -> dict[str, Any]:
    """The columns that change when an attempt ends, and its key."""
    result = attempt.result
    return {
        "id": attempt.id,
        "state": attempt.state,
        "reported": attempt.reported,
        "fault": result.fault.kind if result and result.fault else None,
        "spent": result.spent if result else 0,
        "grader_cost": result.grader_cost if result else 0,
        "result": result.model_dump_json() if result else None,
    }


def of_attempt(attempt: Attempt) -> dict[str, Any]:
    return of_ending(attempt) | {
        "run": attempt.run,
        "case_id": attempt.slot.case,
        "arm": attempt.slot.arm,
        "number": attempt.slot.number,
        "worker": attempt.worker,
        "allowance": attempt.allowance,
        "started": time.time(),
    }


def to_attempt(row: AttemptRow) -> Attempt:
    return Attempt(
        id=row.id,
        run=row.run,
        slot=Slot(row.case_id, Arm(row.arm), row.number),
        worker=row.worker,
        allowance=row.allowance,
        state=AttemptState(row.state),
        result=TrialResult.model_validate_json(row.result) if row.result else None,
        reported=row.reported,
    )
