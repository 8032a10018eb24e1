"""The result of a run, as `--json` prints it. Keys may be added, never renamed or removed."""

from enum import StrEnum

from pydantic import Field

from trials_shared.model import Record
from trials_shared.outcome import Ending, Signals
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


class Measure(StrEnum):
    LATENCY = "latency"
    """Seconds."""
    TOKENS = "tokens"
    CACHE_HIT_RATE = "cache_hit_rate"
    COST = "cost"
    """USD."""
    RETRIES = "retries"
    TOOL_ERRORS = "tool_errors"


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


class Interval(Record):
    """At 95% confidence."""

    low: float
    high: float


class Failure(Record):
    """Trials of one case and arm that failed the same check, or were cut short the same way.

    `reason` and `tool_error` are those of the `example`.
    """

    arm: Arm
    count: int
    check: str | None = None
    """The label of the first check that failed; None if the turn did not complete."""
    reason: str
    tool_error: str | None = None
    example: int
    """The number of one such trial."""
    ending: Ending = Ending.COMPLETED


class CaseResult(Record):
    id: str
    status: CaseStatus
    baseline: Tally | None = None
    candidate: Tally
    tags: list[str] = []
    drop: float | None = None
    """Baseline minus candidate pass rate, as observed."""
    drop_upper_bound: float | None = None
    """At 95% confidence. None for a deterministic case and for one version alone."""
    failures: list[Failure] = []
    """The candidate's first, and the commonest first."""
    pass_rates: dict[Arm, Interval] = {}
    """Wilson intervals. They describe; unlike the bounds they do not allow for early stopping."""
    floor: float | None = None
    deterministic: bool = False
    lost: int = 0
    """Trials lost to infrastructure for good."""


class SuiteResult(Record):
    """The mean over the cases that are not deterministic, from whole rounds."""

    status: CaseStatus
    cases: int
    rounds: int
    drop: float | None = None
    drop_upper_bound: float = 1
    margin: float | None = None


class Slice(Record):
    """The cases that share a tag."""

    tag: str
    status: CaseStatus
    cases: list[str]
    regressed: list[str] = []
    baseline: Tally | None = None
    candidate: Tally
    drop: float | None = None
    """The mean of the cases' drops."""


class CriticalCheck(Record):
    case: str
    check: str
    exercised: int
    """Candidate trials that completed their turn under this check."""
    violations: dict[Arm, int]


class Distribution(Record):
    count: int
    mean: float
    min: float
    p25: float
    median: float
    p75: float
    p95: float
    max: float


class ArmResult(Record):
    tally: Tally
    lost: int = 0
    pass_k: dict[int, float] = {}
    """For each k, the chance that a case passes k times in a row."""
    distributions: dict[Measure, Distribution] = {}
    """Over all trials, failures included. A measure that is unknown is left out."""
    endings: dict[Ending, int] = {}
    signals: Signals = Signals()
    """Summed over all trials."""
    passed_with_tool_errors: int = 0


class Ratio(Record):
    """Candidate ÷ baseline, of the means over whole rounds."""

    measure: Measure
    value: float
    limits: Interval | None = None
    """None with fewer than two rounds."""
    budget: float | None = None
    over_budget: bool = False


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
    complete: bool = False
    """Whether the gate got every trial that it wanted and its cap allowed."""
    case_margin: float | None = None
    """None for one version alone."""
    overall: SuiteResult | None = None
    """None for one version alone, and when every case is deterministic."""
    slices: list[Slice] = []
    critical_checks: list[CriticalCheck] = []
    arms: dict[Arm, ArmResult] = {}
    ratios: list[Ratio] = []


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
