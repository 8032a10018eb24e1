"""How a trial went, in a form small enough for the queue and the database."""

from enum import StrEnum

from trials_shared.model import Record
from trials_shared.providers import Usage
from trials_shared.suite import Severity


class Ending(StrEnum):
    """Each of these may depend on what the agent did, so each is a result and is never retried."""

    COMPLETED = "completed"
    TIMEOUT = "timeout"
    OUT_OF_MEMORY = "out_of_memory"
    OUTPUT_LIMIT = "output_limit"
    CRASH = "crash"
    EMPTY_ANSWER = "empty_answer"
    TURN_LIMIT = "turn_limit"
    REQUEST_LIMIT = "request_limit"
    REJECTED_REQUEST = "rejected_request"


class CheckState(StrEnum):
    HELD = "held"
    VIOLATED = "violated"
    UNREACHED = "unreached"
    """The trial was cut short before the check could hold. That violates nothing."""


class CheckResult(Record):
    """Results keep the order of the case's checks."""

    label: str
    severity: Severity = Severity.NORMAL
    state: CheckState
    reason: str
    unoffered: str | None = None
    """The tool or skill that a negative check names, if this arm does not offer it."""


class Signals(Record):
    tool_calls: int = 0
    tool_errors: int = 0
    invalid_arguments: int = 0
    repeated_calls: int = 0
    model_requests: int = 0
    model_retries: int = 0
    child_sessions: int = 0


class Outcome(Record):
    ending: Ending = Ending.COMPLETED
    ending_reason: str = ""
    checks: list[CheckResult] = []
    seconds: float = 0
    """Without waits for a busy provider. A timeout counts at its limit."""
    usage: Usage = Usage()
    cost: float | None = None
    """The agent's own cost in USD, or None if its price is unknown."""
    signals: Signals = Signals()
    tool_path: list[str] = []
    """The first tools called, under the names that hold across releases."""
    first_tool_error: str | None = None

    @property
    def passed(self) -> bool:
        return self.ending is Ending.COMPLETED and all(
            check.state is CheckState.HELD for check in self.checks
        )
