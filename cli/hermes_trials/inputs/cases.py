"""Turns a case as it is written into a `Case`."""

from pathlib import Path

from hermes_trials.inputs import disk, limits
from hermes_trials.inputs.checks import read_check, why_hopeless
from hermes_trials.inputs.nodes import Node, ProblemsError, each
from hermes_trials.inputs.suite_file import TASK_KEYS, CaseFile, checked_message
from hermes_trials.inputs.validation import validate
from trials_shared.blobs import Blobs
from trials_shared.files import Tree
from trials_shared.suite import Case, SimulatedUser

_COPIED = {"id", "cron", "run", "setup", "timeout", "toolsets", "mock_tools", "collect", "trials"}
_COPIED |= {"floor", "deterministic", "script", "script_aside"}


def with_defaults(case: Node, defaults: Node) -> Node:
    """Checks and tags append, maps merge, and the rest is replaced: a task by any other task."""
    if not isinstance(case.value, dict):
        return case
    own, inherited = case.without_blanks().entries, defaults.without_blanks().entries
    if tasks := own.keys() & TASK_KEYS:
        inherited = {k: v for k, v in inherited.items() if k in tasks or k not in TASK_KEYS}
    merged = _merged(Node(inherited, case.place), Node(own, case.place)).entries
    for key in own.keys() & inherited.keys() & {"checks", "tags"}:
        merged[key] = Node(_as_list(inherited[key]) + _as_list(own[key]), own[key].place)
    return Node(merged, case.place)


def _as_list(node: Node) -> list[Node]:
    return node.value if isinstance(node.value, list) else [node]


def _merged(below: Node, above: Node) -> Node:
    if not (isinstance(below.value, dict) and isinstance(above.value, dict)):
        return above
    shared = {
        key: _merged(below.value[key], it) for key, it in above.value.items() if key in below.value
    }
    return Node(below.value | above.value | shared, above.place)


class CaseReader:
    """Reads the cases of one suite, and each folder that they share only once."""

    def __init__(
        self, form: type[CaseFile], blobs: Blobs, *, has_judge: bool, has_simulator: bool
    ) -> None:
        self._form = form
        self._blobs = blobs
        self._has_judge = has_judge
        self._has_simulator = has_simulator
        self._workspaces: dict[Path, Tree] = {}

    def read(self, node: Node) -> Case:
        written = validate(self._form, node)
        self._require_one_task(written, node)
        check_nodes = _check_nodes(node)
        if not check_nodes:
            raise node.place.error(f"the case {written.id!r} has no checks, so it could not fail")
        case = Case(
            **written.model_dump(include=_COPIED),
            tags=list(dict.fromkeys(written.tags)),
            turns=_turns(written, node),
            user=written.user and SimulatedUser(**dict(written.user)),
            checks=each(read_check, check_nodes),
            files=self._files(written, node),
        )
        if problems := [
            f"{check_node.at('turn')}: {cause}"
            for check, check_node in zip(case.checks, check_nodes, strict=True)
            if (cause := why_hopeless(check, case, has_judge=self._has_judge))
        ]:
            raise ProblemsError(problems)
        return case

    def _require_one_task(self, written: CaseFile, node: Node) -> None:
        match [key for key in node.entries if key in TASK_KEYS]:
            case []:
                cause = f"the case {written.id!r} needs a task: one of {', '.join(TASK_KEYS)}"
                raise node.place.error(cause)
            case [first, second, *_]:
                raise node.at(second).error(f"a case has one task; drop {first} or {second}")
            case ["user"] if not self._has_simulator:
                cause = "user needs a model under the suite's top-level `simulator` key"
                raise node.at("user").error(cause)

    def _files(self, written: CaseFile, node: Node) -> Tree:
        files = disk.store(disk.inline(written.files), self._blobs)
        if written.workspace is not None:
            folder = disk.locate(node.place.folder, written.workspace)
            if folder not in self._workspaces:
                with node.at("workspace").blamed():
                    self._workspaces[folder] = disk.store(disk.walk(folder), self._blobs)
            files = self._workspaces[folder] | files
        if written.files and (clash := disk.file_and_folder(files)):
            raise node.at("files").error(f"{clash} cannot be both a file and a folder")
        return files


def _check_nodes(case: Node) -> list[Node]:
    nodes = list(case.entries["checks"].items) if "checks" in case.entries else []
    if allowed := case.child("allowed_tools"):
        names = Node(_as_list(allowed), allowed.place)
        nodes.append(Node({"allowed_tools": names}, allowed.place))
    return nodes


def _turns(written: CaseFile, node: Node) -> list[str]:
    if written.input_file is None:
        return written.turns or ([] if written.input is None else [written.input])
    path = disk.locate(node.place.folder, written.input_file)
    with node.at("input_file").blamed():
        text = disk.read_text(path, limits.MAX_TURN_BYTES).rstrip()
    try:
        return [checked_message(text)]
    except ValueError as error:
        raise node.at("input_file").error(f"{path} {error}") from None
