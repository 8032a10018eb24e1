"""Any program as the agent: the input on stdin, the answer on stdout."""

from collections.abc import Mapping, Sequence

from trials_shared.outcome import Ending
from trials_shared.providers import Model
from trials_shared.trajectory import Message, Role, Trajectory
from trials_worker.agents.agent import COMPLETED, Ended
from trials_worker.gateway.gateway import STAND_IN_KEY
from trials_worker.guest.relay import KEPT_OUTPUT
from trials_worker.hermes.tool_results import interpret
from trials_worker.sandboxes.sandbox import WORKSPACE
from trials_worker.stage import Stage

TOO_LONG = Ended(Ending.OUTPUT_LIMIT, f"the answer is longer than {KEPT_OUTPUT >> 20} MiB")


class CommandAgent:
    def __init__(self, stage: Stage, argv: Sequence[str]) -> None:
        self._stage, self._argv = stage, argv
        self._turns: list[tuple[str, str]] = []

    def install(self) -> Mapping[str, str]:
        stage = self._stage
        stage.upload(WORKSPACE, stage.version.files)
        route = stage.main_route
        if route is None or not isinstance(route.provider, Model):
            return {}
        # Not every program honours a proxy, so these name the gateway itself.
        return {
            "OPENAI_BASE_URL": route.local_url,
            "OPENAI_API_KEY": STAND_IN_KEY,
            "OPENAI_MODEL": route.provider.name,
            "ANTHROPIC_BASE_URL": route.local_url.removesuffix("/v1"),
            "ANTHROPIC_API_KEY": STAND_IN_KEY,
        }

    def take_turn(self, text: str) -> Ended:
        stage = self._stage
        variables = {"AGENT_EVAL_CASE_ID": stage.case.id, "AGENT_EVAL_INPUT": text}
        execution = stage.perform(self._argv, variables, text.encode())
        self._turns.append((text, execution.stdout))
        exit_is_checked = any(check.kind == "exit_code" for check in stage.case.checks)
        return (
            stage.cut_short(execution)
            or (TOO_LONG if execution.stdout_cut else None)
            or (None if exit_is_checked else stage.crashed(execution))
            or COMPLETED
        )

    def trajectory(self) -> Trajectory:
        wire = self._stage.gateway.wire
        messages = []
        for turn, (text, answer) in enumerate(self._turns, 1):
            messages.append(Message(role=Role.USER, turn=turn, text=text))
            # The model's own words went to the program, not to the user.
            messages += [
                message.model_copy(
                    update={"text": "", "calls": list(map(interpret, message.calls))}
                )
                for message in wire.messages()
                if message.turn == turn and message.calls
            ]
            messages.append(Message(role=Role.ASSISTANT, turn=turn, text=answer))
        return Trajectory(
            messages=messages,
            prompt=wire.prompt,
            tools_offered=sorted(wire.tools_offered),
            exit_code=self._stage.exit_code,
        )

    def evidence(self) -> Mapping[str, bytes]:
        return {}
