import json

import pytest
from typer.testing import CliRunner

from hermes_trials.app import build_app
from tests.support.recorded import answers, asks, session
from trials_shared.errors import InputError


@pytest.fixture
def promote(tmp_path, monkeypatch):
    sessions = [
        session(asks("Hi \x1b[2J[red] 2 + 2?"), answers("It is 4.0"), id="old", started_at=86_400),
        session(asks("My password is hunter2"), id="new", started_at=172_800),
    ]
    (tmp_path / "export").write_text("\n".join(map(json.dumps, sessions)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    return lambda *more: CliRunner().invoke(build_app(), ["promote", "export", *more])


def test_the_list_is_newest_first_masked_and_plain_text(promote):
    rows = [" ".join(line.split()) for line in promote().stdout.splitlines()[1:]]
    assert rows == [
        "new 1970-01-03 00:00 1 yes My password is ${REDACTED}",
        r"old 1970-01-02 00:00 1 Hi \x1b[2J[red] 2 + 2?",
    ]
    assert "--limit lists more than these 1" in promote("--limit", "1").stderr


@pytest.mark.parametrize(
    ("choice", "cause"), [([], "choose one with"), (["--conversation", "x"], "has no conversation")]
)
def test_nothing_is_added_without_a_choice(promote, choice, cause, tmp_path):
    error = promote("--into", "suite.yaml", *choice).exception
    assert isinstance(error, InputError)
    assert cause in str(error)
    assert not (tmp_path / "suite.yaml").exists()


def test_without_a_suite_the_case_is_printed(promote):
    assert "- id: sum\n" in promote("--conversation", "old", "--id", "sum").stdout


def test_the_summary_names_checks_masks_and_gaps(promote):
    summary = promote("--conversation", "new", "--into", "suite.jsonl").stdout
    assert summary.startswith("Added my-password-is-redacted to suite.jsonl\n")
    assert "Secrets are masked in 1 place." in summary
    assert r"answer_matches /\S/  (fixed)" in summary
    assert "Turn 1 has no recorded answer" in summary
