"""Refuses, before anything runs, a suite and versions that are each fine but cannot go together."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from trials_shared.errors import InputError
from trials_shared.plan import Plan
from trials_shared.suite import Case, Suite
from trials_shared.version import GitSource, ImageSource, ModelMode, Version
from trials_worker.hermes.invocation import MAX_ARGUMENT_BYTES


def require_fit(suite: Suite, versions: Sequence[Version], path: Path) -> None:
    problems = [
        f"{_place([path], case.id)}: case {case.id} {problem}"
        for case in suite.cases
        for problem in dict.fromkeys(_misfits(case, versions))
    ]
    if problems:
        raise InputError("\n".join(problems))


def variables_needed(plan: Plan) -> dict[str, str]:
    """The variables that a run on this machine reads, each with what it is for."""
    needed: dict[str, str] = {}
    for arm, version in plan.arms.items():
        needed |= dict.fromkeys(version.sandbox.pass_env, f"passed to {version.name}")
        for provider in plan.providers(arm):
            if provider.api_key_env:
                needed[provider.api_key_env] = f"the key for {provider.base_url}"
    return needed


def require_variables(plan: Plan, files: Sequence[Path] = ()) -> None:
    """`files` are those that may name the variables."""
    problems = []
    for name, purpose in variables_needed(plan).items():
        if not os.environ.get(name, "").strip():
            place = _place(files, name) if files else "this run"
            problems.append(f"{place}: {name} is not set; it is {purpose}")
    if problems:
        raise InputError("\n".join(problems))


def _misfits(case: Case, versions: Sequence[Version]) -> Iterator[str]:
    if case.cron and not any(case.cron in version.cron_jobs for version in versions):
        known = ", ".join(sorted({name for version in versions for name in version.cron_jobs}))
        yield f"runs the cron job {case.cron!r}, but the profile has {known or 'none'}"
    longest = max(len(text.encode()) for text in [*case.turns, case.run or ""])
    for version in versions:
        # A later Hermes may read its query from a file. The worker asks it.
        may_take_files = isinstance(version.hermes, GitSource | ImageSource) and not case.run
        if longest > MAX_ARGUMENT_BYTES and not may_take_files:
            yield (
                f"has a message of {longest >> 10} KiB, but {version.name} takes it as an "
                f"argument, which holds {MAX_ARGUMENT_BYTES >> 10} KiB; put the text in a file "
                "of the workspace"
            )
        if version.hermes and not all(text.strip() for text in case.turns):
            yield "has an empty message, to which Hermes would only open its prompt"
        if version.command and (case.cron or case.mock_tools):
            yield f"has {'cron' if case.cron else 'mock_tools'}, which needs Hermes, not a command"
        if version.hermes and version.model is ModelMode.SCRIPTED and not (case.script or case.run):
            yield f"has no `script`, but {version.name} has `model: scripted`"
        if any(check.kind == "max_cost" for check in case.checks) and not _is_priced(version):
            yield f"checks max_cost, but {version.name}'s model has no known price; set `price`"


def _is_priced(version: Version) -> bool:
    direct = version.model is ModelMode.DIRECT
    return not direct and all(provider.price for provider in version.all_providers)


def _place(files: Sequence[Path], word: str) -> str:
    """The first line that has `word` as a value, or else the first file."""
    value = re.compile(rb"(?<![\w-])%b(?![\w-])" % re.escape(word.encode()))
    for path in files:
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            if value.search(line.partition(b"#")[0]):
                return f"{path}:{number}"
    return str(files[0])
