"""What an agent performs on: one sandbox, its gateway, and the limits of the case."""

import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from trials_shared.blobs import Blobs
from trials_shared.faults import FaultError, FaultKind
from trials_shared.files import Tree
from trials_shared.outcome import Ending
from trials_shared.suite import Case
from trials_shared.version import ModelMode, Version
from trials_worker.agents.agent import Ended
from trials_worker.clock import Stopwatch
from trials_worker.gateway.gateway import Gateway
from trials_worker.gateway.routes import Route
from trials_worker.guest.relay import MAX_OUTPUT
from trials_worker.sandboxes.sandbox import Execution, Sandbox, Upload

# `setup` and `command` checks get the case's timeout, but no less than this.
MIN_CHORE_SECONDS = 60
# A provider that is silent for less than this is just slow, which is the version's own fault.
MIN_OUTAGE_SECONDS = 60


@dataclass
class Stage:
    case: Case
    version: Version
    sandbox: Sandbox
    gateway: Gateway
    blobs: Blobs
    stopwatch: Stopwatch
    ended: threading.Event
    """Set when the gateway ends the trial."""
    cancelled: threading.Event
    environment: dict[str, str] = field(default_factory=dict)
    executions: list[Execution] = field(default_factory=list)

    @property
    def main_route(self) -> Route | None:
        return None if self.version.model is ModelMode.DIRECT else self.gateway.routes[0]

    @property
    def exit_code(self) -> int | None:
        last = self.executions[-1] if self.executions else None
        return last.exit_code if last and not last.stopped else None

    def upload(self, folder: str, tree: Tree) -> None:
        self.sandbox.write(
            Upload(f"{folder}/{path}", self.blobs.get(file.digest), file.executable)
            for path, file in tree.items()
        )

    def perform(
        self, argv: Sequence[str], env: Mapping[str, str] | None = None, stdin: bytes = b""
    ) -> Execution:
        """Run the agent, on the case's clock."""
        with self.stopwatch.running():
            execution = self.sandbox.run(
                argv, env={**self.environment, **(env or {})}, stdin=stdin, until=self._must_stop
            )
        self.executions.append(execution)
        return execution

    def chore(self, command: str) -> Execution:
        """Run one of the case's shell commands, off the agent's clock."""
        deadline = time.monotonic() + max(self.case.timeout, MIN_CHORE_SECONDS)
        execution = self.sandbox.run(
            ["sh", "-c", command],
            env=self.environment,
            until=lambda: self.cancelled.is_set() or time.monotonic() > deadline,
        )
        self.check_cancelled()
        return execution

    def check_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise FaultError(FaultKind.CANCELLED, "the attempt was cancelled")

    def cut_short(self, execution: Execution) -> Ended | None:
        """The limit that ended `execution`, if one did. Raises what was not the agent's doing."""
        self.check_cancelled()
        if self.gateway.fault:
            raise self.gateway.fault
        if self.gateway.limit_reached:
            return Ended(Ending.REQUEST_LIMIT, self.gateway.limit_reached)
        if execution.out_of_memory:
            limit = self.version.sandbox.memory.human_readable()
            return Ended(Ending.OUT_OF_MEMORY, f"a process was killed at the memory limit, {limit}")
        if execution.flooded:
            return Ended(Ending.OUTPUT_LIMIT, f"the agent printed over {MAX_OUTPUT >> 20} MiB")
        if execution.stopped:
            if self.gateway.wire.silence > max(MIN_OUTAGE_SECONDS, self.case.timeout / 2):
                url = self.gateway.wire.exchanges[-1].provider.base_url
                raise FaultError(
                    FaultKind.PROVIDER_DOWN, f"{url} took a request and never answered"
                )
            return Ended(Ending.TIMEOUT, f"the agent was killed after {self.case.timeout:g} s")
        return None

    def crashed(self, execution: Execution, last_words: str | None = None) -> Ended | None:
        if execution.exit_code == 0:
            return None
        words = last_line(execution.stderr) if last_words is None else last_words
        reason = f"the agent exited with {execution.exit_code}{': ' if words else ''}{words}"
        return self.rejected() or Ended(Ending.CRASH, reason)

    def rejected(self) -> Ended | None:
        exchanges = self.gateway.wire.exchanges
        if exchanges and (rejection := exchanges[-1].rejection):
            return Ended(Ending.REJECTED_REQUEST, f"the provider refused a request: {rejection}")
        return None

    def _must_stop(self) -> bool:
        out_of_time = self.stopwatch.seconds >= self.case.timeout
        return out_of_time or self.ended.is_set() or self.cancelled.is_set()


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2].strip()[:300]
