"""Hermes as the agent of an attempt."""

import signal
from collections.abc import Collection, Mapping

import yaml

from trials_shared.faults import FaultError, FaultKind
from trials_shared.outcome import Ending
from trials_shared.providers import Usage
from trials_shared.trajectory import Role, Trajectory
from trials_shared.version import ModelMode
from trials_worker.agents.agent import COMPLETED, Ended
from trials_worker.hermes import cron, invocation
from trials_worker.hermes.configuration import configuration, environment
from trials_worker.hermes.recorder import HERMES_HOME, Recorder
from trials_worker.sandboxes.sandbox import Execution, Upload
from trials_worker.stage import Stage, last_line

_SEGFAULT = 128 + signal.SIGSEGV


class HermesAgent:
    def __init__(self, stage: Stage, flags: Collection[str]) -> None:
        """`flags` are those that this build's `hermes chat --help` lists."""
        self._stage, self._flags = stage, flags
        self._recorder = Recorder(stage)
        self._session: str | None = None
        case = stage.case
        self._toolsets = stage.version.toolsets if case.toolsets is None else case.toolsets

    def install(self) -> Mapping[str, str]:
        stage, version, route = self._stage, self._stage.version, self._stage.main_route
        config = yaml.safe_dump(configuration(version, stage.gateway), sort_keys=False)
        uploads = [Upload(f"{HERMES_HOME}/config.yaml", config.encode())]
        if version.cron_jobs:
            jobs = cron.jobs_file(
                version.cron_jobs,
                stage.case.cron,
                scripted=version.model is ModelMode.SCRIPTED,
                readdressed=route is not None and route.url == route.local_url,
            )
            uploads.append(Upload(f"{HERMES_HOME}/{cron.JOBS_FILE}", jobs))
        stage.upload(HERMES_HOME, version.profile)
        stage.sandbox.write(uploads)
        home = {"HERMES_HOME": f"{stage.sandbox.root}/{HERMES_HOME}"}
        return environment(version, stage.gateway) | home

    def take_turn(self, text: str) -> Ended:
        stage = self._stage
        # A mocked server is a toolset of its own, and a case that mocks one wants it on.
        toolsets = self._toolsets and list(dict.fromkeys([*self._toolsets, *stage.case.mock_tools]))
        argv = [*invocation.chat(stage.version, toolsets, self._session), self._query(text)]
        execution = self._perform(argv)
        self._session = invocation.session_in(execution.stderr) or self._session
        self._recorder.record_turn(text)
        if unknown := invocation.unknown_toolsets(execution.stdout, self._toolsets or ()):
            message = f"the Hermes of {stage.version.name} has no toolset {', '.join(unknown)}"
            raise FaultError(FaultKind.BAD_VERSION, message)
        return stage.cut_short(execution) or self._ending(execution)

    def run_cron(self, name: str) -> Ended:
        stage = self._stage
        if name not in stage.version.cron_jobs:
            return Ended(Ending.CRASH, f"the profile has no cron job {name!r}")
        job = stage.version.cron_jobs[name]
        job_id = str(job["id"])
        execution = self._perform(["hermes", "cron", "run", job_id])
        if not stage.cut_short(execution) and not cron.has_run(self._jobs(), job_id):
            execution = self._perform(["hermes", "cron", "tick"])
        self._recorder.record_cron(str(job.get("prompt") or name), job_id)
        if ended := stage.cut_short(execution) or self._turn_limit():
            return ended
        if failure := cron.failure(self._jobs(), job_id):
            return stage.rejected() or Ended(Ending.CRASH, f"the cron job failed: {failure}")
        return COMPLETED

    def trajectory(self) -> Trajectory:
        return self._recorder.trajectory()

    def evidence(self) -> Mapping[str, bytes]:
        return self._recorder.evidence()

    def usage(self) -> Usage:
        return self._recorder.usage()

    def _perform(self, argv: list[str]) -> Execution:
        stage, exchanges = self._stage, self._stage.gateway.wire.exchanges
        requests_before = len(exchanges)
        execution = stage.perform(argv)
        # Hermes now and then dies in libc while its start-up threads race. Before its first
        # request that is nothing the agent did. Without a wire, its database has to tell.
        if execution.exit_code == _SEGFAULT and not (
            exchanges[requests_before:] if stage.main_route else self._recorder.has_new_messages()
        ):
            raise FaultError(FaultKind.SANDBOX_LOST, "Hermes crashed with SIGSEGV as it started")
        return execution

    def _jobs(self) -> bytes:
        return self._stage.sandbox.read(HERMES_HOME, cron.JOBS_FILE, 2**24).content or b""

    def _query(self, text: str) -> str:
        if len(text.encode()) <= invocation.MAX_ARGUMENT_BYTES:
            return f"--query={text}"
        if invocation.QUERY_FILE not in self._flags:
            raise FaultError(
                FaultKind.BAD_VERSION,
                f"case {self._stage.case.id} has a message too long for a command line, and this "
                f"Hermes has no {invocation.QUERY_FILE}; put the text in a file of the workspace",
            )
        self._stage.sandbox.write([Upload("query.txt", text.encode())])
        return f"{invocation.QUERY_FILE}={self._stage.sandbox.root}/query.txt"

    def _ending(self, execution: Execution) -> Ended:
        """Exit code 0 is no success: Hermes also gives it when it gives up."""
        words = last_line(invocation.without_session(execution.stderr)) or last_line(
            execution.stdout
        )
        if ended := self._turn_limit() or self._stage.crashed(execution, words):
            return ended
        last = [message for message in self.trajectory().messages if not message.child_session][-1]
        answered = last.role is Role.ASSISTANT and not last.calls
        if answered and last.text.strip() not in ("", invocation.EMPTY_REPLY):
            return COMPLETED
        return self._stage.rejected() or Ended(Ending.EMPTY_ANSWER, "the turn ended with no answer")

    def _turn_limit(self) -> Ended | None:
        if self._recorder.reached_turn_limit():
            return Ended(Ending.TURN_LIMIT, "the agent reached its limit of tool-calling turns")
        return None
