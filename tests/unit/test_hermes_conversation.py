import json
import sqlite3

import pytest

from trials_shared.trajectory import Message, Role, ToolCall
from trials_worker.hermes.conversation import join, messages_in
from trials_worker.hermes.state_db import Session, State, read_state, row
from trials_worker.hermes.tool_results import error_in, interpret


def call(call_id, name="terminal", **arguments):
    return [{"id": call_id, "function": {"name": name, "arguments": json.dumps(arguments)}}]


def state(*rows, sessions=()):
    """Each row is (role, content, calls or the id of the call that it answers, session)."""
    made = []
    for number, (role, content, *rest) in enumerate(rows, 1):
        detail, session = [*rest, None, None][0], [*rest[1:], "main"][0]
        answers, calls = (detail, None) if role == "tool" else (None, detail)
        made.append(row(number, session, role, content, answers, calls, None))
    return State(
        [Session(name, "cli", "m", parent, end, 0, 0) for name, parent, end in sessions], made
    )


def outline(messages):
    return [(m.turn, m.text, *((c.id, c.result) for c in m.calls)) for m in messages]


def said(text="", *calls, turn=1):
    return Message(role=Role.ASSISTANT, turn=turn, text=text, calls=list(calls))


ASKED = Message(role=Role.USER, text="go")


def test_copies_made_by_compression_are_dropped_and_repeated_words_are_not():
    first = [
        ("user", "yes"),
        ("assistant", "", call("a")),
        ("tool", "1", "a"),
        ("assistant", "Done."),
    ]
    summary = ("assistant", "[CONTEXT COMPACTION — REFERENCE ONLY] …")
    rows = state(*first, ("user", "yes"), summary, *first, ("assistant", "Done."))
    assert outline(messages_in(rows, [4])) == [
        (1, "yes"), (1, "", ("a", "1")), (1, "Done."), (2, "yes"), (2, "Done."),
    ]  # fmt: skip


def test_calls_that_share_an_id_keep_their_own_results():
    rows = state(
        ("assistant", "", call("0", n=1)), ("tool", "one", "0"),
        ("assistant", "", call("0", n=2)), ("tool", "two", "0"),
    )  # fmt: skip
    assert outline(messages_in(rows, [])) == [(1, "", ("0", "one")), (1, "", ("0", "two"))]


def test_a_session_after_compression_is_no_subagent():
    sessions = [("main", None, "compression"), ("next", "main", None), ("child", "next", None)]
    rows = state(
        ("assistant", "a", None, "next"), ("assistant", "b", None, "child"), sessions=sessions
    )
    assert [message.child_session for message in messages_in(rows, [])] == [None, "child"]


def test_the_wire_overrules_a_call_that_was_edited_in_the_database():
    edited = ToolCall(id="a", name="read_file", arguments={"path": "x"}, result="ok")
    made = ToolCall(id="a", name="terminal", arguments={"command": "rm -r x"})
    joined = join([ASKED, said("", edited)], [said("", made)], ["terminal"])
    assert joined[1].calls == [made.model_copy(update={"result": "ok"})]


def test_a_name_that_hermes_repaired_stays_repaired():
    stored, sent = ToolCall(id="a", name="write_file"), ToolCall(id="a", name="Write-File")
    assert join([ASKED, said("", stored)], [said("", sent)], ["write_file"])[1].calls == [stored]


def test_what_only_the_wire_has_lands_in_its_place():
    lost, kept = ToolCall(id="lost", name="t"), ToolCall(id="kept", name="t")
    stored = [ASKED, said("", kept), said("Hi."), Message(role=Role.USER, turn=2, text="more")]
    wire = [said("", lost), said("", kept), said("<think>hm</think>Hi."), said("Bye.", turn=2)]
    assert outline(join(stored, wire, ["t"])) == [
        (1, "go"), (1, "", ("lost", None)), (1, "", ("kept", None)), (1, "Hi."),
        (2, "more"), (2, "Bye."),
    ]  # fmt: skip


def test_a_database_without_end_is_an_error(tmp_path):
    with sqlite3.connect(tmp_path / "state.db") as database:
        database.executescript("""
            CREATE TABLE sessions
                (id, source, model, parent_session_id, end_reason, input_tokens, output_tokens);
            CREATE VIEW messages
                (id, session_id, role, content, tool_call_id, tool_calls, reasoning) AS
                WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n)
                SELECT id, 1, 1, 1, 1, 1, 1 FROM n WHERE id < 0;
        """)
    with pytest.raises(sqlite3.OperationalError, match="interrupted"):
        read_state(tmp_path / "state.db")


@pytest.mark.parametrize(
    ("result", "error"),
    [
        ('{"output": "", "exit_code": 0, "error": null}', None),
        ('{"output": "", "exit_code": 1, "exit_code_meaning": "No matches"}', None),
        ('{"content": "{\\"error\\": \\"only a file\\"}"}', None),
        ('The page says that it returns {"error": "x"} on failure', None),
        ('{"output": "boom\\n", "exit_code": 2}\n\n[a note]', "exit code 2: boom"),
        (
            '<untrusted_tool_result>\n{"error": "No such order."}\n</untrusted_tool_result>',
            "No such order.",
        ),
        ('{"success": false, "message": "full"}', "full"),
        ('{"status": "error"}', "the tool reported a failure"),
        ('{"error": "half a pair \\ud800"}', "half a pair ?"),
        ("Tool 'fly' does not exist. Available tools: terminal", "Tool 'fly' does not exist."),
    ],
)
def test_which_results_are_errors(result, error):
    assert error_in(result) == error


def test_a_call_through_the_bridge_is_the_real_call():
    bridged = ToolCall(
        id="a", name="tool_call", arguments={"name": "mcp__shop__refund", "arguments": '{"n": 1}'}
    )
    assert interpret(bridged) == ToolCall(id="a", name="mcp__shop__refund", arguments={"n": 1})


def test_the_same_call_twice_under_one_id_counts_twice():
    rows = state(*[("assistant", "", call("0", "refund")), ("tool", "ok", "0")] * 2)
    again = said("", ToolCall(id="0", name="refund"))
    assert len(join(messages_in(rows, []), [again, again], ["refund"])) == 2


def test_a_call_without_an_id_counts_once():
    stored, sent = ToolCall(id="made-up", name="t", result="ok"), ToolCall(id="", name="t")
    assert join([ASKED, said("", stored)], [said("", sent)], ["t"]) == [ASKED, said("", stored)]
