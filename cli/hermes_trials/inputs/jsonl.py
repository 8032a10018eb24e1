"""A suite with one case to a line, in our keys or in those of the agent-eval-harness skill."""

import difflib
from itertools import islice
from pathlib import Path

from hermes_trials.inputs import limits
from hermes_trials.inputs.disk import read_text
from hermes_trials.inputs.json_nodes import parse_json
from hermes_trials.inputs.nodes import Node, Place, each
from hermes_trials.inputs.suite_file import TASK_KEYS, CaseFile
from hermes_trials.inputs.validation import unknown

_HARNESS_CHECKS = {
    "expected_exit_code": "exit_code",
    "expected_contains": "answer_contains",
    "forbidden_contains": "answer_excludes",
    "expected_regex": "answer_matches",
}
_KEYS = [*CaseFile.model_fields, *_HARNESS_CHECKS]
_GUARD_KEYS = ["checks", "allowed_tools", *_HARNESS_CHECKS]


def read_jsonl(path: Path) -> Node:
    place = Place.of(path)
    # Not `splitlines`: JSON text may hold U+2028.
    lines = enumerate((line.strip() for line in read_text(path).split("\n")), 1)
    filled = ((line, place.on(number)) for number, line in lines if line and line[0] != "#")
    # One more than the limit is enough to have the suite refused.
    written = list(islice(filled, limits.MAX_CASES + 1))
    if written and written[0][0] in ("[", "{"):
        raise written[0][1].error("a .jsonl suite has each whole case on one line, and no list")
    cases = each(lambda it: _case(parse_json(*it)), written)
    return Node({"cases": Node(cases, place.on(1))}, place.on(1))


def _case(line: Node) -> Node:
    place = line.place
    if not isinstance(line.value, dict):
        raise place.error('each line must be one case, such as {"id": "a", "input": "…", …}')
    given = {"id": Node(f"line-{place.line}", place)} | line.without_blanks().entries
    # The harness ignores other keys, so its files carry notes. A misspelt guard is no note.
    for key in given:
        if key not in _KEYS and difflib.get_close_matches(key.lower(), _GUARD_KEYS, cutoff=0.8):
            raise place.error(unknown("key", key, _GUARD_KEYS))
    if not given.keys() & _HARNESS_CHECKS:
        return Node(given, place)
    checks = _listed(given.get("checks", Node([], place)))
    for key, kind in _HARNESS_CHECKS.items():
        for expected in _listed(given.get(key, Node([], place))):
            if expected.value != "" or key == "forbidden_contains":
                checks.append(Node({kind: _as_the_harness_means(key, expected)}, place))
    return Node(_case_keys(given, place) | {"checks": Node(checks, place)}, place)


def _case_keys(given: dict[str, Node], place: Place) -> dict[str, Node]:
    """Beside `input`, a `user` or a `run` is a note. An unknown key may be a misnamed input."""
    if given.keys() <= {"id", *_HARNESS_CHECKS}:
        return {"id": given["id"], "input": Node("", place)}
    notes = set(TASK_KEYS) - {"input"} if "input" in given else set()
    return {k: v for k, v in given.items() if k in CaseFile.model_fields and k not in notes}


def _as_the_harness_means(key: str, expected: Node) -> Node:
    """There ^ and $ match at every line."""
    text = expected.value
    if key == "expected_regex" and isinstance(text, str) and ("^" in text or "$" in text):
        return Node(f"(?m){text}", expected.place)
    return expected


def _listed(node: Node) -> list[Node]:
    return list(node.value) if isinstance(node.value, list) else [node]
