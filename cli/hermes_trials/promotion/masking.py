"""Removes secrets from a conversation before any of it is shown or written."""

import json
import re
from pathlib import Path
from typing import Any

from hermes_trials.inputs.homes import FolderHome
from hermes_trials.inputs.profiles import own_secrets
from hermes_trials.inputs.scrubbing import Scrubber
from hermes_trials.promotion.conversation import Conversation, is_mcp, map_texts
from trials_shared.trajectory import ToolCall
from trials_worker.hermes.home import Role, role_of
from trials_worker.hermes.tool_results import result_object
from trials_worker.lenient_json import as_text

MASK = "${REDACTED"
"""How every mask starts; the name of what was masked may follow."""

# People type these into chats, and they are too short and plain to be known by their looks.
_PASSWORD = re.compile(
    r"(?i)pass(?:word|wd|phrase|code)[\"']?(?: is:? | ?[=:] ?)[\"']?"
    r"(?P<secret>(?=[^\s\"']{0,200}\d)[^\s\"'$(\[]{3,200}[^\s\"'$(\[.,;)])(?![\w(\[])"
)
_VARIABLE = re.compile(r"(?m)^(?:export )?[A-Z_0-9]+=.*")


def is_secret_file(path: str) -> bool:
    return role_of(f"workspace/{path}") is Role.SECRET


class Masker:
    """Remembers the secrets that it has met, and finds them again in any later text."""

    def __init__(self) -> None:
        self._scrubber = Scrubber(wary=False)

    def learn_from(self, home: Path) -> None:
        """The keys of the Hermes that held the conversation, whatever they look like."""
        for _, value in own_secrets(FolderHome(home)):
            self._scrubber.learn("REDACTED", value)

    def conversation(self, conversation: Conversation) -> Conversation:
        # Twice, so that a secret is also found in the text before the place that gives it away.
        return conversation.with_calls(self._call).rewritten(self.text).rewritten(self.text)

    def text(self, text: str) -> str:
        return self._scrubber.text(_PASSWORD.sub(self._password, text), "conversation")

    def _password(self, found: re.Match[str]) -> str:
        self._scrubber.learn("REDACTED", found["secret"])
        return f"{found[0].removesuffix(found['secret'])}{MASK}}}"

    def _call(self, call: ToolCall) -> ToolCall:
        """In these calls a name gives a secret away. In prose and code it does not: `key=len`."""
        result = result_object(call.result or "")
        if is_mcp(call) and result:
            call = call.model_copy(update={"result": json.dumps(self._settings(result))})
        elif call.name == "terminal":
            self._settings(_VARIABLE.findall(as_text(result.get("output"))))
        elif is_secret_file(as_text(call.arguments.get("path"))):
            map_texts(result, self._settings)
        elif not is_mcp(call):
            return call
        return call.model_copy(update={"arguments": self._settings(call.arguments)})

    def _settings(self, data: Any) -> Any:
        # The scrubber names a mask after the keys above it.
        return self._scrubber.config({"redacted": data})["redacted"]
