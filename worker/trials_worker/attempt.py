"""One attempt at a trial: set the stage, let the agent perform, then judge what it did."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import certifi

from trials_shared.errors import InfrastructureError
from trials_shared.faults import FaultError, FaultKind
from trials_shared.outcome import CheckResult, Ending, Outcome
from trials_shared.providers import Usage
from trials_shared.tool_names import canonical
from trials_shared.trajectory import Trajectory
from trials_shared.version import ModelMode
from trials_worker.agents.agent import COMPLETED, Agent, Ended
from trials_worker.agents.command import CommandAgent
from trials_worker.artifacts import Artifacts
from trials_worker.checks.context import Context
from trials_worker.checks.grading import GradingError, grade
from trials_worker.gateway.lines import ModelLines
from trials_worker.hermes.agent import HermesAgent
from trials_worker.probe import Build
from trials_worker.sandboxes.sandbox import WORKSPACE, Upload
from trials_worker.signals import signals_of
from trials_worker.simulated_user import user_turns
from trials_worker.stage import Stage, last_line
from trials_worker.workspace import SandboxWorkspace

CERTIFICATES = "certificates.pem"
TOOL_PATH_LENGTH = 50


@dataclass
class Attempt:
    stage: Stage
    build: Build
    lines: ModelLines
    passed_variables: Mapping[str, str]
    artifacts: Artifacts

    def run(self) -> tuple[Outcome, Exception | None]:
        """A fault once the agent has started comes with what is known of the outcome."""
        stage = self.stage
        agent = self._set_stage()
        files_before = self._run_setup()
        fault: Exception | None = None
        try:
            ended = self._perform(agent)
        except FaultError as error:
            ended, fault = Ended(Ending.CRASH, str(error)), error
        stage.ended.set()
        stage.gateway.wire.finish_all()
        trajectory = agent.trajectory()
        try:
            self._keep_evidence(agent, trajectory)
            # Nothing about the checks enters the sandbox before the agent's last process has ended.
            stage.sandbox.stop()
            self._collect()
        except (FaultError, InfrastructureError) as error:
            fault = fault or error  # A critical violation in the trajectory still counts.
        context = self._context(agent, trajectory, ended, files_before, may_judge=fault is None)
        try:
            checks = grade(stage.case.checks, context)
        except GradingError as error:
            checks, fault = error.results, fault or error
        return self._outcome(ended, checks, context), fault

    def _set_stage(self) -> Agent:
        stage, version = self.stage, self.stage.version
        trusted = stage.gateway.proxy.certificate
        if version.sandbox.network:
            trusted += certifi.contents().encode()
            stage.sandbox.tunnel_all_but(sorted(stage.gateway.proxy.hosts))
        stage.sandbox.write([Upload(CERTIFICATES, trusted)])
        stage.sandbox.serve_port(stage.gateway.proxy.serve)
        agent: Agent = (
            CommandAgent(stage, version.command)
            if version.command
            else HermesAgent(stage, self.build.flags)
        )
        stage.environment = {
            **stage.gateway.environment(f"{stage.sandbox.root}/{CERTIFICATES}"),
            **agent.install(),
            **self.passed_variables,
        }
        stage.upload(WORKSPACE, stage.case.files)
        return CommandAgent(stage, ["sh", "-c", stage.case.run]) if stage.case.run else agent

    def _run_setup(self) -> dict[str, str]:
        """Returns the digests of the files that the agent starts with."""
        stage = self.stage
        if stage.case.setup is None:
            files = stage.version.files | stage.case.files
            return {path: file.digest for path, file in files.items()}
        done = stage.chore(stage.case.setup)
        self.artifacts.keep("setup.txt", (done.stdout + done.stderr).encode())
        if done.exit_code:
            how = "ran out of time" if done.stopped else f"exited with {done.exit_code}"
            message = f"the setup of {stage.case.id} {how}: {last_line(done.stderr)}"
            raise FaultError(FaultKind.SETUP_FAILED, message.removesuffix(": "))
        return stage.sandbox.walk(WORKSPACE, hashed=True)

    def _perform(self, agent: Agent) -> Ended:
        case = self.stage.case
        if case.cron:
            if not isinstance(agent, HermesAgent):
                raise FaultError(FaultKind.BAD_VERSION, f"{case.id} needs Hermes for its cron job")
            return agent.run_cron(case.cron)
        turns: Iterable[str] = [case.run] if case.run else case.turns
        if case.user:
            turns = user_turns(
                case.user,
                self.lines.ask_simulator,
                lambda: agent.trajectory().answer(),
            )
        for turn, text in enumerate(turns, 1):
            self.stage.gateway.wire.turn = turn
            if (ended := agent.take_turn(text)) != COMPLETED:
                return ended
        return COMPLETED

    def _keep_evidence(self, agent: Agent, trajectory: Trajectory) -> None:
        stage, keep = self.stage, self.artifacts.keep
        self.artifacts.keep_trajectory(trajectory)
        keep("stdout.txt", "".join(done.stdout for done in stage.executions).encode())
        keep("stderr.txt", "".join(done.stderr for done in stage.executions).encode())
        for name, content in agent.evidence().items():
            keep(name, content)

    def _collect(self) -> None:
        if patterns := self.stage.case.collect:
            for name, content in SandboxWorkspace(self.stage).collect(patterns):
                self.artifacts.keep(name, content)

    def _context(
        self,
        agent: Agent,
        trajectory: Trajectory,
        ended: Ended,
        files_before: Mapping[str, str],
        *,
        may_judge: bool,
    ) -> Context:
        stage, wire = self.stage, self.stage.gateway.wire
        is_direct = stage.version.model is ModelMode.DIRECT
        usage: Usage = agent.usage() if is_direct and isinstance(agent, HermesAgent) else wire.usage
        servers = stage.version.effective_config.get("mcp_servers") or {}
        return Context(
            trajectory=trajectory,
            workspace=SandboxWorkspace(stage),
            files_before=files_before,
            ending=ended.ending,
            seconds=min(stage.stopwatch.seconds, stage.case.timeout),
            usage=usage,
            cost=None if is_direct else wire.cost,
            mcp_servers=(*servers, *stage.case.mock_tools),
            ask_judge=self.lines.ask_judge if may_judge else None,
        )

    def _outcome(self, ended: Ended, checks: list[CheckResult], context: Context) -> Outcome:
        calls = context.trajectory.calls()
        return Outcome(
            ending=ended.ending,
            ending_reason=ended.reason,
            checks=checks,
            seconds=context.seconds,
            usage=context.usage,
            cost=context.cost,
            signals=signals_of(context.trajectory, self.stage.gateway),
            tool_path=[canonical(call.name)[:100] for call in calls[:TOOL_PATH_LENGTH]],
            first_tool_error=next((call.error for call in calls if call.error), None),
        )
