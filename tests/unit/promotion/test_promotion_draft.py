import json

import pytest

from hermes_trials.promotion.masking import Masker
from hermes_trials.promotion.rendering import as_yaml
from tests.support.recorded import answers, asks, drafted, reads, uses

KEY = "sk-or-v1-" + "3f9a8b7c6d5e4f3a" * 2
DONE = answers("Done.")


def test_a_tool_error_that_ended_the_turn_gives_fixed_checks():
    write = {"path": "tsconfig.json", "content": "// why\n{}"}
    parts = (
        asks("Configure it"),
        uses("terminal", {"command": "cat old"}, exit_code=1),
        uses("search_files", {"pattern": "x"}),
        uses("write_file", write, error="Refusing to write"),
        uses("write_file", write, error="Refusing to write"),
        DONE,
    )
    draft = drafted(*parts)
    assert draft.origin == "From conversation s1: write_file failed in turn 1."
    assert draft.case["checks"] == [
        {"file_exists": "tsconfig.json", "severity": "fixed"},
        {"max_tool_errors": 1, "severity": "fixed"},
    ]
    assert drafted(*parts, failed=False).case["checks"] == [
        {"tool_called": "search_files"},
        {"max_tool_errors": 3},
    ]


def test_a_file_that_never_got_written_is_a_failure_whatever_came_after():
    refused = uses("write_file", {"path": "a.json", "content": "//"}, error="Refusing to write")
    gave_up = drafted(asks("Go"), refused, uses("todo", {}), DONE)
    assert gave_up.case["checks"][0] == {"file_exists": "a.json", "severity": "fixed"}
    mended = drafted(asks("Go"), refused, uses("write_file", {"path": "a.json"}), DONE)
    assert mended.case["checks"][0] == {"file_exists": "a.json"}


def test_a_turn_without_an_answer_is_a_failure_and_does_not_run_into_the_next():
    draft = drafted(asks("One"), uses("todo", {}), answers("(empty)"), asks("Two"), DONE)
    assert draft.case["checks"] == [{"answer_matches": r"\S", "turn": 1, "severity": "fixed"}]
    assert [next(iter(step)) for step in draft.case["script"]] == ["call", "say", "say"]
    assert draft.gaps == ["Turn 1 has no recorded answer; the script has a stand-in."]


def test_a_wrong_answer_is_forbidden():
    draft = drafted(asks("Refund?"), answers("\nOf course, twice!\nBye"), failed=True)
    assert draft.case["checks"] == [{"answer_excludes": "Of course, twice!", "severity": "fixed"}]
    assert "use a real model" in draft.gaps[0]


def test_files_are_recovered_as_they_were_before_any_change():
    draft = drafted(
        asks("Fix /srv/app/a.py, not /srv/apple/b"),
        reads("/srv/app/a.py", "x = 1\ny = 2\n"),
        uses("patch", {"path": "./a.py", "old_string": "1", "new_string": "x = 1\nz = 3"}),
        reads("a.py", "changed"),
        reads("big.log", "middle", first_line=500),
        reads("/etc/hosts", "localhost"),
        uses("patch", {"path": "unseen.py", "new_string": "z"}),
        uses("write_file", {"path": "scratch.txt", "content": "x"}),
        uses("terminal", {"command": "cd /srv/app && rm scratch.txt"}),
        uses("skill_view", {"name": "style"}),
        DONE,
        cwd="/srv/app",
    )
    assert draft.case["input"] == "Fix a.py, not /srv/apple/b"
    assert draft.case["files"] == {"a.py": "x = 1\ny = 2\n", "big.log": "middle"}
    assert draft.case["script"][-3]["call"]["args"] == {"command": "cd . && rm scratch.txt"}
    assert draft.case["checks"][0] == {"file_contains": {"path": "a.py", "text": "z = 3"}}
    assert {"file_exists": "scratch.txt"} not in draft.case["checks"]
    assert {"skill_loaded": "style"} in draft.case["checks"]
    assert [gap.split(",")[0].split(":")[0] for gap in draft.gaps] == [
        "Only a part of big.log was read",
        "/etc/hosts is outside the agent's folder",
        "unseen.py was changed but never read",
        "Recorded commands run again in each trial",
    ]


def test_mock_replies_go_from_the_most_specific():
    draft = drafted(
        asks("Orders"),
        uses("mcp_shop_list", {}, result="all"),
        uses("mcp_shop_list", {"limit": 1}, result="one"),
        uses("mcp_shop_list", {"limit": 1}, result="another"),
        uses("mcp_shop_list", {"limit": 0}, error="down"),
        DONE,
    )
    assert draft.case["mock_tools"]["shop"]["list"] == {
        "schema": {"type": "object", "properties": {"limit": {"type": "number"}}},
        "replies": [
            {"args": {"limit": 1}, "result": "one"},
            {"args": {"limit": 0}, "error": "down"},
            {"args": {}, "result": "all"},
        ],
    }
    assert draft.case["checks"] == [{"tool_called": "list"}, {"max_tool_errors": 1}]
    assert "different results" in draft.gaps[1]


PEM = "-----BEGIN PRIVATE KEY-----\n" + "MIIEvQIBADANBg\n" * 5 + "-----END PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("secret", "parts"),
    [
        ("3f9a8b7c", [asks(f"{KEY} is mine"), answers(f"Got {KEY}")]),
        ("hunter2", [asks("My password is hunter2."), DONE]),
        ("3f9a8b7c", [asks("Go"), reads("notes", f"key:\t{KEY}\t{KEY}"), DONE]),
        ("MIIEvQ", [asks("Go"), reads("notes", PEM), DONE]),
        ("swordfish", [asks("Go"), uses("terminal", {"command": "DB_PASS=swordfish psql"})]),
        ("swordfish", [asks("Go"), uses("mcp__a__in", {"password": "swordfish"}, result="ok")]),
        (
            "swordfish",
            [asks("Go"), uses("mcp__a__b", {}, result=json.dumps({"api_token": "swordfish"}))],
        ),
        (
            "swordfish",
            [asks("Go"), uses("write_file", {"path": ".env", "content": "DB_PASS=swordfish\n"})],
        ),
        ("open-sesame", [asks("Try open-sesame"), reads(".env", "DB_PASS=open-sesame"), DONE]),
        (
            "open-sesame",
            [
                asks("Go"),
                uses("terminal", {"command": "env"}, output="HOME=/\nSHOP_TOKEN=open-sesame"),
                answers("It is open-sesame"),
            ],
        ),
    ],
)
def test_secrets_are_masked_wherever_they_stand(secret, parts):
    draft = drafted(*parts)
    assert secret not in as_yaml(draft)
    assert draft.masks > 0


def test_code_and_ids_are_not_secrets():
    code = "sorted(users, key=len)\npassword = read_password2()\npassword = fields[1]\n"
    order = {"order_id": "3f9a8b7c-6d5e-4f3a-2b1c-0d9e8f7a6b5c"}
    draft = drafted(asks("Go"), reads("a.py", code), uses("mcp__a__b", order, result="ok"), DONE)
    assert draft.case["files"] == {"a.py": code}
    assert draft.masks == 0


def test_the_homes_own_keys_are_masked_whatever_they_look_like(tmp_path):
    (tmp_path / ".env").write_text("SHOP_TOKEN='open-sesame'\nREGION=eu-central\n")
    (tmp_path / "auth.json").write_text('{"nous": {"refresh_token": "from-the-login"}}')
    masker = Masker()
    masker.learn_from(tmp_path)
    assert masker.text("from-the-login") == "${REDACTED}"
    assert masker.text("open-sesame in eu-central") == "${REDACTED} in eu-central"
