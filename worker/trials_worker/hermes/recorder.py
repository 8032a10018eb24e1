"""Gathers what Hermes recorded of an attempt, and makes the trajectory from that and the wire."""

import json
import sqlite3
import tempfile
from pathlib import Path

from trials_shared.providers import Usage
from trials_shared.tool_names import mcp_name
from trials_shared.trajectory import Message, Role, Trajectory
from trials_worker.hermes import prompt
from trials_worker.hermes.conversation import join, messages_in
from trials_worker.hermes.invocation import TURN_LIMIT_NOTICE
from trials_worker.hermes.state_db import State, read_state
from trials_worker.hermes.tool_results import interpret
from trials_worker.sandboxes.sandbox import HOME
from trials_worker.stage import Stage

HERMES_HOME = f"{HOME}/.hermes"
MAX_FILE_BYTES = 32 * 2**20
_DATABASE = ("state.db", "state.db-wal")
_LOG = "logs/errors.log"


class Recorder:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._state = State([], [])
        self._files: dict[str, bytes] = {}
        self._inputs: list[str] = []
        self._turn_ends: list[int] = []
        self._script_output: list[Message] = []

    def record_turn(self, text: str) -> None:
        # Noted first: if the sandbox is gone, the wire alone still makes a trajectory.
        self._turn_ends += [max((row.id for row in self._state.rows), default=0)] * bool(
            self._inputs
        )
        self._inputs.append(text)
        self._state = self._latest_state()

    def has_new_messages(self) -> bool:
        """Whether Hermes has stored any since the last turn was recorded."""
        return self._latest_state().rows != self._state.rows

    def record_cron(self, text: str, job_id: str) -> None:
        self.record_turn(text)
        folder = f"cron/output/{job_id}"
        outputs = [
            f"{folder}/{name}" for name in self._stage.sandbox.walk(f"{HERMES_HOME}/{folder}")
        ]
        self._fetch(*outputs[:1])
        if outputs and not self._state.rows and not self._stage.gateway.wire.exchanges:
            # A job that is only a script has no conversation. Its output is its answer.
            text = self._files.get(outputs[0], b"").decode(errors="replace")
            self._script_output = [Message(role=Role.ASSISTANT, text=text)]

    def reached_turn_limit(self) -> bool:
        """Only the main conversation counts: a subagent's limit is just a tool's result."""
        stored = messages_in(self._state, self._turn_ends)
        texts = [m.text for m in stored if m.role is Role.USER and not m.child_session]
        texts += [exchange.last_user_text for exchange in self._stage.gateway.wire.exchanges[-1:]]
        return any(text.startswith(TURN_LIMIT_NOTICE) for text in texts)

    def usage(self) -> Usage:
        """As Hermes counted it, for a model that it reaches without the gateway."""
        return Usage(
            input_tokens=sum(session.input_tokens for session in self._state.sessions),
            output_tokens=sum(session.output_tokens for session in self._state.sessions),
        )

    def trajectory(self) -> Trajectory:
        stage, wire = self._stage, self._stage.gateway.wire
        messages = [
            message.model_copy(update={"calls": [interpret(call) for call in message.calls]})
            for message in join(self._stored(), wire.messages(), wire.tools_offered)
        ]
        system = wire.prompt.system if wire.prompt else ""
        opening = messages[0].text if messages and stage.case.cron else ""
        preloaded = (
            prompt.preloaded_skills(system + opening) if wire.prompt else stage.version.skills
        )
        viewed = [
            name.rpartition("/")[2]
            for message in messages
            for call in message.calls
            if call.name == "skill_view" and call.result and call.error is None
            if isinstance(name := call.arguments.get("name"), str)
        ]
        return Trajectory(
            messages=messages,
            prompt=wire.prompt
            and prompt.normalise(wire.prompt, stage.sandbox.root, stage.gateway.origin),
            tools_offered=sorted(wire.tools_offered | self._deferred_tools()),
            skills_offered=sorted({*prompt.indexed_skills(system), *preloaded}),
            skills_loaded=list(dict.fromkeys([*preloaded, *viewed])),
            exit_code=stage.exit_code,
        )

    def evidence(self) -> dict[str, bytes]:
        files = dict(self._files)
        if self._stage.version.sandbox.pass_env:
            # A value can lie across pages and in the search index, where no scrubbing finds it.
            files = {name: content for name, content in files.items() if name not in _DATABASE}
            rows = [
                {**row._asdict(), "calls": [dict(c) for c in row.calls]} for row in self._state.rows
            ]
            files["messages.json"] = json.dumps(rows).encode()
        return {f"hermes/{name}": content for name, content in files.items()}

    def _latest_state(self) -> State:
        self._fetch(*_DATABASE, _LOG)
        with tempfile.TemporaryDirectory() as folder:
            for name in self._files.keys() & _DATABASE:
                Path(folder, name).write_bytes(self._files[name])
            try:
                return read_state(Path(folder, "state.db"))
            except sqlite3.Error:
                return self._state  # Hermes never got to write it, or the agent broke it.

    def _fetch(self, *names: str) -> None:
        for name in names:
            self._files.pop(name, None)
            if content := self._stage.sandbox.read(HERMES_HOME, name, MAX_FILE_BYTES).content:
                self._files[name] = content

    def _stored(self) -> list[Message]:
        """The database's messages, with the opening of any turn that it has lost."""
        stored = messages_in(self._state, self._turn_ends) + self._script_output
        opened = {message.turn for message in stored if message.role is Role.USER}
        lost = [
            Message(role=Role.USER, turn=turn, text=text)
            for turn, text in enumerate(self._inputs, 1)
            if turn not in opened
        ]
        return sorted(lost + stored, key=lambda message: message.turn)

    def _deferred_tools(self) -> set[str]:
        """A large set of MCP tools hides behind `tool_search`; of the mocked ones we know."""
        gateway = self._stage.gateway
        if "tool_search" not in gateway.wire.tools_offered:
            return set()
        return {
            mcp_name(name, tool) for name, mock in gateway.mocks.items() for tool in mock.listed
        }
