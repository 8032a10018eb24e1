"""A profile's cron jobs, and how a run of one went."""

import json
from collections.abc import Mapping
from typing import Any

from trials_worker.lenient_json import as_object, as_objects, as_text, parse

JOBS_FILE = "cron/jobs.json"
_MODEL_PINS = ("model", "provider", "base_url")
_CREATED_UNDER = ("model_snapshot", "provider_snapshot")


def jobs_file(
    jobs: Mapping[str, Mapping[str, Any]], tested: str | None, *, scripted: bool, readdressed: bool
) -> bytes:
    """Hermes skips a job that was created under another model, but ours only stands in for it."""
    cleared = (
        *(_MODEL_PINS if scripted else ()),
        *(_CREATED_UNDER if scripted or readdressed else ()),
    )
    prepared = []
    for name, job in jobs.items():
        changes: dict[str, Any] = dict.fromkeys(cleared)
        if name == tested:
            # A job on its last repetition would be deleted, and its status with it.
            changes |= {"deliver": "local", "repeat": {"times": None, "completed": 0}}
        elif tested is not None:
            changes["enabled"] = False  # Before 0.18.0 we need a tick, which runs every due job.
        prepared.append({**job, **changes})
    return json.dumps({"jobs": prepared}).encode()


def has_run(jobs: bytes, job_id: str) -> bool:
    return bool(_job(jobs, job_id).get("last_status"))


def failure(jobs: bytes, job_id: str) -> str | None:
    """`hermes cron run` exits with 0 whatever became of the job."""
    job = _job(jobs, job_id)
    if job.get("last_status") == "ok":
        return None
    return as_text(job.get("last_error"))[:300] or "Hermes did not run it"


def _job(jobs: bytes, job_id: str) -> dict[str, Any]:
    listed = as_objects(as_object(parse(jobs)).get("jobs"))
    return next((job for job in listed if job.get("id") == job_id), {})
