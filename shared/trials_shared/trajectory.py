"""What an agent did in one attempt, and what its model was shown."""

from enum import StrEnum

from pydantic import JsonValue

from trials_shared.model import Record


class Role(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"


class ToolCall(Record):
    id: str
    name: str
    """As this release spells it; `tool_names` compares across releases."""
    arguments: dict[str, JsonValue] = {}
    malformed_arguments: str | None = None
    """What the model sent, if that was no JSON object."""
    result: str | None = None
    """None if the call never returned."""
    error: str | None = None
    """The tool's own words, if it failed."""


class Message(Record):
    role: Role
    turn: int = 1
    text: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = []
    child_session: str | None = None
    """Set in the messages of a subagent."""


class OfferedTool(Record):
    name: str
    description: str = ""
    parameters: dict[str, JsonValue] = {}


class Prompt(Record):
    """The agent's first request, with dates, ports and the sandbox's paths normalised."""

    system: str = ""
    tools: list[OfferedTool] = []
    parameters: dict[str, JsonValue] = {}


class Trajectory(Record):
    messages: list[Message] = []
    prompt: Prompt | None = None
    """None if no request passed the gateway."""
    tools_offered: list[str] = []
    """In any request, and those that wait behind `tool_search`."""
    skills_offered: list[str] = []
    skills_loaded: list[str] = []
    """Preloaded, or read with `skill_view`."""
    exit_code: int | None = None

    def calls(self, turn: int | None = None) -> list[ToolCall]:
        """Every tool call in order, subagents' too."""
        return [
            call
            for message in self.messages
            if turn in (None, message.turn)
            for call in message.calls
        ]

    def replies(self, turn: int | None = None) -> list[str]:
        """All that the agent said to the user."""
        return [
            message.text
            for message in self.messages
            if message.role is Role.ASSISTANT
            and message.text
            and message.child_session is None
            and turn in (None, message.turn)
        ]

    def answer(self, turn: int | None = None) -> str:
        replies = self.replies(turn)
        return replies[-1] if replies else ""
