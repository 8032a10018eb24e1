"""What each released schema stored still opens whole. Never rewrite these folders; add one."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from hermes_trials.backends.choice import open_backend
from trials_scheduler.reports.formats import render
from trials_shared.settings import Settings

STORED = sorted((Path(__file__).parents[1] / "data").glob("schema-*"))


def within(old, new):
    """`new` without the keys that were added since `old`."""
    if isinstance(old, dict):
        return {key: within(value, new[key]) for key, value in old.items()}
    if isinstance(old, list):
        return [within(*pair) for pair in zip(old, new, strict=True)]
    return new


@pytest.mark.parametrize("stored", STORED, ids=lambda folder: folder.name)
def test_an_earlier_store_opens_whole(stored):
    settings = Settings()
    shutil.copytree(stored / "blobs", settings.home / "blobs")
    with closing(sqlite3.connect(settings.home / "trials.db")) as database:
        database.executescript((stored / "database.sql").read_text())
    printed_then = json.loads((stored / "result.json").read_text())

    with open_backend(settings) as runs:
        listed = [(run.verdict, run.trials) for run in runs.recent(10)]
        result = runs.result(printed_then["run"])
        answers = [
            runs.blobs.get(attempt.result.artifacts["stdout.txt"].digest)
            for attempt in runs.attempts(result.run)
        ]
        file = runs.plan(result.run).suite.cases[0].files["name.txt"]

        assert listed == [("pass", 6), ("block", 4)]
        assert within(printed_then, result.model_dump(mode="json")) == printed_then
        assert answers == [b"Ada", b"Ada", b"Who?\n", b"Who?\n"]
        assert runs.blobs.get(file.digest) == b"Ada"
        assert "Who?" in render("html", runs, result)
