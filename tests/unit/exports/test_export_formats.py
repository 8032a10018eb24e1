import json

import atif
import pytest

from hermes_trials.exports.atif import to_atif
from hermes_trials.exports.files import write_folder, write_lines
from hermes_trials.exports.sft import to_sft
from hermes_trials.exports.sharegpt import to_sharegpt
from hermes_trials.exports.spans import to_spans
from tests.support.exported_run import CASE, exported_trials
from trials_shared.errors import InputError
from trials_shared.plan import Arm


@pytest.mark.parametrize(
    ("selection", "attempts"),
    [
        ({}, ["a1", "a2"]),
        ({"passing_only": True}, ["a1"]),
        ({"arm": Arm.CANDIDATE, "cases": [CASE]}, ["a2"]),
        ({"cases": ["idle"]}, []),
    ],
)
def test_only_chosen_attempts_that_count_are_exported(selection, attempts):
    assert [trial.attempt for trial in exported_trials(**selection)] == attempts


def test_an_unknown_case_is_refused():
    with pytest.raises(InputError, match=f"has no case nope; it has {CASE}, idle"):
        exported_trials(cases=["nope"])


@pytest.mark.parametrize("convert", [to_atif, to_sft, to_sharegpt, to_spans])
def test_reasoning_can_be_left_out(convert):
    assert "Delegate it." in str(convert(exported_trials()[0]))
    assert "Delegate it." not in str(convert(exported_trials(reasoning=False)[0]))


def test_atif_is_valid_and_keeps_subagents_apart(tmp_path):
    assert write_folder(exported_trials(), to_atif, tmp_path / "out") == 2
    _, path = sorted((tmp_path / "out").iterdir())
    document = atif.Trajectory.model_validate_json(path.read_bytes())
    assert path.name == "r1-orders%2Fr%C3%A9fund-candidate-0.json"
    assert [step.source for step in document.steps] == ["system", "user", "agent", "agent"]
    assert (document.agent.version, document.agent.model_name) == ("0.19.0", "sonnet")
    assert document.final_metrics.total_prompt_tokens == 900
    assert document.extra["hermes_trials"]["passed"] is False
    found, failed, delegated = document.steps[2].observation.results
    assert (found.content, failed.extra) == ('{"found": "é"}', {"error": "bad JSON"})
    [child] = document.subagent_trajectories
    assert delegated.subagent_trajectory_ref[0].trajectory_id == child.trajectory_id
    assert [step.message for step in child.steps] == ["Look", "Found."]


def test_sft_answers_every_call():
    example = to_sft(exported_trials()[0])
    system, _, calling, first, second, answer = example["messages"]
    assert system == {"role": "system", "content": "Be kind."}
    assert [call["function"]["arguments"] for call in calling["tool_calls"]] == [
        '{"goal": "Look"}',
        "{oops",
    ]
    assert first == {"role": "tool", "tool_call_id": "c1", "content": '{"found": "é"}'}
    assert second["tool_call_id"] == "c2"
    assert answer == {"role": "assistant", "content": "Refunded. </tool_call>\0"}
    assert example["tools"][0]["function"]["name"] == "terminal"


def test_sharegpt_has_hermes_tags_and_the_trials_signals(tmp_path):
    write_lines(exported_trials(), to_sharegpt, tmp_path / "out.jsonl")
    _, line = map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines())
    speakers = [entry["from"] for entry in line["conversations"]]
    assert speakers == ["system", "human", "gpt", "tool", "gpt"]
    assert line["conversations"][2]["value"].startswith(
        "<think>\nDelegate it.\n</think>\n<tool_call>\n"
        '{"name": "delegate_task", "arguments": {"goal": "Look"}}\n</tool_call>\n'
    )
    assert line["conversations"][3]["value"].startswith(
        '<tool_response>\n{"tool_call_id": "c1", "name": "delegate_task", '
        '"content": {"found": "é"}}\n</tool_response>\n'
    )
    assert (line["completed"], line["metadata"]["passed"]) == (True, False)
    assert line["metadata"]["signals"]["tool_errors"] == 1


def test_a_path_that_cannot_be_written_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="cannot write"):
        write_lines(exported_trials(), to_sft, tmp_path)
