"""The result of a run, as `--json` prints it. Keys may be added, never renamed or removed."""

from enum import StrEnum

from pydantic import Field

from trials_shared.model import Record
from trials_shared.plan import Arm
from trials_shared.rules import Level


class Verdict(StrEnum):
    PASS = "pass"
    BLOCK = "block"
    INCONCLUSIVE = "inconclusive"
    ERROR = "error"
    HOLD = "hold"


class Rule(StrEnum):
    CRITICAL = "critical"
    FIXED = "fixed"
    CASE = "case"
    SUITE = "suite"
    FLOOR = "floor"
    DETERMINISTIC = "deterministic"
    BUDGET = "budget"
    INFRASTRUCTURE = "infrastructure"


class CaseStatus(StrEnum):
    CLEARED = "cleared"
    REGRESSED = "regressed"
    UNDECIDED = "undecided"
    FAILING_IN_BOTH = "failing_in_both"


class Finding(Record):
    """A reason for a verdict other than pass."""

    rule: Rule
    case: str | None = None
    message: str


class Change(Record):
    surface: str
    baseline: str | None
    """A short value, or a hash for files. None where the arm lacks the surface."""
    candidate: str | None
    tested: bool = True
    """False if the harness's overlay masks the change."""


class Tally(Record):
    passed: int = 0
    trials: int = 0


class Failure(Record):
    """Failed trials of one case and arm that share a reason."""

    arm: Arm
    count: int
    check: str | None = None
    """The label of the first check that failed; None if the turn did not complete."""
    reason: str
    tool_error: str | None = None
    example: int
    """The number of one such trial."""


class CaseResult(Record):
    id: str
    status: CaseStatus
    baseline: Tally | None = None
    candidate: Tally
    tags: list[str] = []
    drop: float | None = None
    """Baseline minus candidate pass rate, as observed."""
    drop_upper_bound: float | None = None
    failures: list[Failure] = []


class Totals(Record):
    trials: int = 0
    attempts: int = 0
    infrastructure_errors: int = 0
    cost: float | None = None
    """USD over every attempt, or None if a price is unknown."""
    grader_cost: float = 0
    seconds: float = 0


class Assessment(Record):
    """What the gate makes of the table of trials."""

    verdict: Verdict
    level: Level
    summary: str
    """The reason for the verdict, in one sentence."""
    ruled_out: list[str] = []
    not_ruled_out: list[str] = []
    next_step: str = ""
    findings: list[Finding] = []
    warnings: list[str] = []
    cases: list[CaseResult] = []


class RunResult(Assessment):
    schema_version: int = Field(1, alias="schema")
    run: str
    suite: str
    versions: dict[Arm, str]
    """Each arm's name."""
    manifests: dict[Arm, dict[str, str]] = {}
    """Each arm's hash for each surface."""
    fingerprints: dict[Arm, str] = {}
    changes: list[Change] = []
    labels: dict[str, str] = {}
    totals: Totals = Totals()
