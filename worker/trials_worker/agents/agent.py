"""The seam between an attempt and its agent."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from trials_shared.outcome import Ending
from trials_shared.trajectory import Trajectory


class Ended(NamedTuple):
    ending: Ending
    reason: str = ""


COMPLETED = Ended(Ending.COMPLETED)


class Agent(Protocol):
    def install(self) -> Mapping[str, str]:
        """Put the version's files in place, and return the agent's environment."""

    def take_turn(self, text: str) -> Ended: ...

    def trajectory(self) -> Trajectory:
        """As of the last turn that ended, however it did."""

    def evidence(self) -> Mapping[str, bytes]:
        """Raw files that the agent keeps about itself."""
