"""Reads a suite file into a `Suite`."""

from pathlib import Path
from typing import NamedTuple

from hermes_trials.inputs import limits
from hermes_trials.inputs.cases import CaseReader, with_defaults
from hermes_trials.inputs.jsonl import read_jsonl
from hermes_trials.inputs.models import resolve_model
from hermes_trials.inputs.nodes import Extent, Node, each
from hermes_trials.inputs.suite_file import CaseFile, CaseLine, SuiteFile
from hermes_trials.inputs.validation import validate
from hermes_trials.inputs.version_file import ModelFile
from hermes_trials.inputs.yaml_nodes import read_yaml
from trials_shared.blobs import Blobs
from trials_shared.providers import Model
from trials_shared.rules import GateSpec
from trials_shared.suite import Case, Suite

_ROOM_FOR_VERSIONS = 8 * limits.MIB


class LoadedSuite(NamedTuple):
    suite: Suite
    gate: GateSpec


def load_suite(path: Path, blobs: Blobs) -> LoadedSuite:
    """The suite in `path`, with its defaults applied and its files stored."""
    is_jsonl = path.suffix.lower() == ".jsonl"
    node = read_jsonl(path) if is_jsonl else read_yaml(path)
    node = node.without_own_keys().without_blanks()
    _require_cases(node)
    written = validate(SuiteFile, node)
    reader = CaseReader(
        CaseLine if is_jsonl else CaseFile,
        blobs,
        has_judge=written.judge is not None,
        has_simulator=written.simulator is not None,
    )
    suite = Suite(
        name=written.name or path.stem,
        cases=_cases(node, reader),
        judge=_model(written.judge, node, "judge"),
        simulator=_model(written.simulator, node, "simulator"),
    )
    return LoadedSuite(suite, written.gate)


def _require_cases(node: Node) -> None:
    if "hermes" in node.entries and "cases" not in node.entries:
        raise node.place.error("this is a version, where a suite with `cases` was expected")
    if node.items:
        raise node.place.error("a suite is a map; put this list under `cases:`")
    if not node.value or node.entries.get("cases", node).value == []:
        raise node.at("cases").error("the suite has no cases; list at least one under `cases`")


def _cases(suite: Node, reader: CaseReader) -> list[Case]:
    defaults = suite.child("defaults") or Node({}, suite.place)
    if "id" in defaults.entries:
        raise defaults.at("id").error("id cannot be a default, since each case needs its own")
    nodes = [with_defaults(case, defaults) for case in suite.entries["cases"].items]
    Extent.around([node.extent for node in nodes]).check(suite.at("cases"))
    lines: dict[str, int | None] = {}
    room = limits.MAX_FILE_BYTES - _ROOM_FOR_VERSIONS

    def read(node: Node) -> Case:
        nonlocal room
        case = reader.read(node)
        if case.id in lines:
            cause = f"duplicate id {case.id!r}, first used on line {lines[case.id]}; rename one"
            raise node.at("id").error(cause)
        lines[case.id] = node.at("id").line
        # A run's plan, which lists every case's messages and files, is stored as one file.
        if (room := room - len(case.model_dump_json().encode())) < 0:
            raise suite.at("cases").error(
                "the cases, with their messages and lists of files, pass the limit of "
                f"{(limits.MAX_FILE_BYTES - _ROOM_FOR_VERSIONS) // limits.MIB} MiB; split the suite"
            )
        return case

    return each(read, (node for node in nodes if room >= 0))


def _model(written: ModelFile | None, suite: Node, key: str) -> Model | None:
    with suite.at(key).blamed():
        return resolve_model(written, {}) if written else None
