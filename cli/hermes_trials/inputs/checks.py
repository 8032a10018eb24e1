"""Reads a case's checks, and refuses those that the case could never satisfy."""

from pydantic import ValidationError

from hermes_trials.inputs.limits import MIB
from hermes_trials.inputs.nodes import Node
from hermes_trials.inputs.suite_file import CheckOptions
from hermes_trials.inputs.validation import explain, unknown, validate
from trials_shared.suite import Case, CheckSpec
from trials_worker.checks.context import MAX_READ_BYTES
from trials_worker.checks.registry import check_kinds, parse_check


def read_check(node: Node) -> CheckSpec:
    beside = {key: it for key, it in node.entries.items() if key in CheckOptions.model_fields}
    kind = _kind(node, [key for key in node.entries if key not in beside])
    options = validate(CheckOptions, Node(beside, node.place))
    value = node.entries[kind]
    try:
        return parse_check(kind, value.data, options.severity, options.turn)
    except ValidationError as error:
        if misplaced := sorted(value.entries.keys() & CheckOptions.model_fields.keys()):
            cause = f"{misplaced[0]} goes beside {kind}, not inside it"
            raise value.at(misplaced[0]).error(cause) from None
        raise explain(error, value, check_kinds()[kind], [kind]) from None
    except ValueError as error:
        raise value.place.error(str(error)) from None


def _kind(node: Node, keys: list[str]) -> str:
    kinds = check_kinds()
    for key in keys:
        if key not in kinds:
            has_check = not kinds.keys().isdisjoint(keys)
            what, known = ("key", CheckOptions.model_fields) if has_check else ("check", kinds)
            raise node.at(key).error(unknown(what, key, list(known)))
    if not keys:
        raise node.place.error("a check is written like `- answer_contains: text`")
    if len(keys) > 1:
        raise node.at(keys[1]).error(f"{keys[1]} needs a dash of its own: one check to an item")
    return keys[0]


def why_hopeless(check: CheckSpec, case: Case, *, has_judge: bool) -> str | None:
    most_turns = case.user.max_turns if case.user else max(len(case.turns), 1)
    if check.turn and check.turn > most_turns:
        return f"turn {check.turn} is past the last turn of {case.id!r}, which is {most_turns}"
    if check.kind == "judge" and not has_judge:
        return "a judge check needs a model under the suite's top-level `judge` key"
    if check.kind == "file_unchanged" and isinstance(check.params, dict) and not case.setup:
        path = check.params["path"]
        if path not in case.files:
            return (
                f"file_unchanged names {path}, which is not among the files of {case.id!r}; "
                "add it, or use file_absent"
            )
        if case.files[path].size > MAX_READ_BYTES:
            return (
                f"file_unchanged reads at most {MAX_READ_BYTES // MIB} MiB, and {path} is larger; "
                "compare its sha256sum in a `command` check"
            )
    return None
