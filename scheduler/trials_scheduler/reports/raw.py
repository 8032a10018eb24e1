"""A trial's raw evidence, as files."""

from collections.abc import Sequence
from pathlib import Path

from trials_scheduler.reports.comparison.trials import Trial
from trials_shared.blobs import Blobs
from trials_shared.errors import InputError


def save_evidence(blobs: Blobs, trials: Sequence[Trial], parent: Path) -> list[Path]:
    """A new folder for each trial. None of its files is executable: an agent wrote some."""
    folders = [parent / f"{trial.slot.arm}-{trial.slot.number}" for trial in trials]
    if parent.is_file():
        raise InputError(f"--save needs a folder, and {parent} is a file")
    if taken := next(filter(Path.exists, folders), None):
        raise InputError(f"{taken} exists already; remove it, or --save to another folder")
    # Fetched first, so that a pruned file or a lost server leaves nothing half written.
    files = {
        folder / name: content
        for trial, folder in zip(trials, folders, strict=True)
        for name, content in _files(blobs, trial).items()
    }
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return folders


def _files(blobs: Blobs, trial: Trial) -> dict[str, bytes]:
    artifacts = trial.attempt.result.artifacts
    record = trial.attempt.model_dump_json(indent=2) + "\n"
    return {name: blobs.get(file.digest) for name, file in artifacts.items()} | {
        "attempt.json": record.encode()
    }
