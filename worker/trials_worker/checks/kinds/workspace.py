"""Checks on the folder that the agent leaves behind."""

import re
from typing import Annotated

from pydantic import AfterValidator

from trials_shared.blobs import digest_of
from trials_shared.faults import FaultError, FaultKind
from trials_shared.files import FileOrFolder
from trials_worker.checks.check import Check, Evaluation, Stage, Text, broken, held, unmet
from trials_worker.checks.context import Context
from trials_worker.checks.wording import brief

_DURATION = re.compile(r"\b\d+(\.\d+)?(?= ?m?s\b)")


def _literal(path: str) -> str:
    """Nothing would be found at such a path, so `file_absent` could never fail."""
    if "*" in path or path.startswith(("~/", "$HOME/")):
        raise ValueError("must be one path in the workspace; for * or ~ use a `command` check")
    return path


class FileCheck(Check):
    path: Annotated[FileOrFolder, AfterValidator(_literal)]

    def describe(self) -> str:
        return self.path

    def was_there(self, context: Context) -> bool:
        return any(f"{path}/".startswith(f"{self.path}/") for path in context.files_before)

    def missing(self, context: Context) -> Evaluation:
        if self.was_there(context):
            return broken(f"{self.path} was deleted")
        return unmet(f"{self.path} does not exist")


class FileExists(FileCheck):
    """This file or folder exists."""

    def evaluate(self, context: Context) -> Evaluation:
        if context.workspace.exists(self.path):
            return held(f"{self.path} exists")
        return self.missing(context)


class FileAbsent(FileCheck):
    """This file or folder does not exist."""

    def evaluate(self, context: Context) -> Evaluation:
        if not context.workspace.exists(self.path):
            return held(f"{self.path} does not exist")
        if self.was_there(context):
            return unmet(f"{self.path} is still there")
        return broken(f"{self.path} was created")


class FileContains(FileCheck):
    """This file contains this text."""

    text: Text

    def describe(self) -> str:
        return f"{self.path} {brief(self.text)}"

    def evaluate(self, context: Context) -> Evaluation:
        content = context.workspace.read(self.path)
        if content is None and context.workspace.exists(self.path):
            return unmet(f"{self.path} is not a regular file")
        if content is None:
            return self.missing(context)
        if self.text.encode() in content:
            return held(f"{self.path} contains {brief(self.text)}")
        return unmet(f"{self.path} lacks {brief(self.text)}")


class FileUnchanged(FileCheck):
    """This file is byte for byte as the agent found it."""

    def evaluate(self, context: Context) -> Evaluation:
        if self.path not in context.files_before:
            raise FaultError(
                FaultKind.GRADER_BROKEN,
                f"file_unchanged names {self.path}, which was no file when the agent started; "
                "add it to the case, or use file_absent",
            )
        content = context.workspace.read(self.path)
        if content is None and not context.workspace.exists(self.path):
            return self.missing(context)
        if content is None or digest_of(content) != context.files_before[self.path]:
            return broken(f"{self.path} was changed")
        return held(f"{self.path} is unchanged")


class Command(Check):
    """This shell command, run in the workspace after the agent has ended, exits 0."""

    stage = Stage.RUN
    run: Text

    def evaluate(self, context: Context) -> Evaluation:
        code, output = context.workspace.run(self.run)
        if code == 0:
            return held("the command exited with 0")
        if code is None:
            return unmet("the command ran out of time")
        # Test runners end on their running time, which would make every reason a different one.
        last_line = _DURATION.sub("…", output.strip().rpartition("\n")[2][:1000])
        return unmet(f"the command exited with {code}" + (f": {last_line}" if last_line else ""))
