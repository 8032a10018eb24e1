"""A plan: all that is fixed before a run's first trial."""

from enum import StrEnum
from typing import Literal, NamedTuple

from trials_shared.model import Spec
from trials_shared.providers import Provider
from trials_shared.rules import Rules
from trials_shared.suite import Case, Suite
from trials_shared.version import Version


class Arm(StrEnum):
    BASELINE = "baseline"
    CANDIDATE = "candidate"


class Slot(NamedTuple):
    """One trial's place in the table. `number` counts from 0."""

    case: str
    arm: Arm
    number: int


class Plan(Spec):
    format: Literal[1] = 1
    suite: Suite
    baseline: Version | None = None
    """None when one version is tested alone."""
    candidate: Version
    rules: Rules = Rules()
    seed: int = 0
    """Seeds the scripted model's `choose` steps."""
    labels: dict[str, str] = {}
    sandbox: str = "docker"
    """The kind that a local run was started in, and so resumes in. Workers choose their own."""

    @property
    def arms(self) -> dict[Arm, Version]:
        if self.baseline is None:
            return {Arm.CANDIDATE: self.candidate}
        return {Arm.BASELINE: self.baseline, Arm.CANDIDATE: self.candidate}

    def case(self, case_id: str) -> Case:
        return next(case for case in self.suite.cases if case.id == case_id)

    def providers(self, arm: Arm) -> list[Provider]:
        """Every provider that a trial on this arm may call, judge and simulator included."""
        graders = [model for model in (self.suite.judge, self.suite.simulator) if model]
        return [*self.arms[arm].all_providers, *graders]

    def digests(self) -> set[str]:
        """The blobs that a worker needs to run this plan."""
        trees = [case.files for case in self.suite.cases]
        for version in self.arms.values():
            trees += [version.profile, version.files]
        return {file.digest for tree in trees for file in tree.values()}
