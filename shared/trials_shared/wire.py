"""What only the HTTP API says, beside the models of `runs`."""

from functools import cache
from importlib.metadata import version

from pydantic import PositiveFloat, PositiveInt

from trials_shared.model import Record, Spec
from trials_shared.plan import Plan
from trials_shared.rules import Caps

API = "/api/v1"
PROTOCOL_HEADER = "Hermes-Trials-Protocol"
RELEASE_HEADER = "Hermes-Trials-Release"


@cache
def release() -> str:
    return version("hermes-trials")


class ServerInfo(Record):
    release: str
    protocol: int
    deployment: str
    lease_seconds: float


class Submission(Spec):
    plan: Plan
    caps: Caps = Caps()


class Resumption(Spec):
    max_trials: PositiveInt | None = None
    max_cost: PositiveFloat | None = None
