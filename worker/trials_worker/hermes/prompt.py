"""What Hermes's system prompt tells us, and the parts of it that differ in every trial."""

import re

from trials_shared.trajectory import Prompt

_SKILL_INDEX = re.compile(r"<available_skills>\n(.*?)</available_skills>", re.DOTALL)
_INDEXED = re.compile(r"^    - (.+?)(?:: .*)?$|^  .* \[names only\]: (.*)$", re.MULTILINE)
_PRELOADED = re.compile(
    r'The user (?:launched this CLI session with|has invoked) the "([^"]+)" skill'
)
_STARTED = re.compile(r"^(Conversation started|Session ID): .*$", re.MULTILINE)
_PER_SESSION = ("prompt_cache_key", "session_id")


def indexed_skills(system: str) -> list[str]:
    index = "".join(_SKILL_INDEX.findall(system))
    return [
        name
        for one, many in _INDEXED.findall(index)
        for name in ([one] if one else many.split(", "))
    ]


def preloaded_skills(text: str) -> list[str]:
    """From the system prompt, or from the message that starts a cron job."""
    return _PRELOADED.findall(text)


def normalise(prompt: Prompt, root: str, origin: str) -> Prompt:
    system = prompt.system.replace(root, "/trial").replace(origin, "http://gateway")
    parameters = {key: value for key, value in prompt.parameters.items() if key not in _PER_SESSION}
    return Prompt(system=_STARTED.sub(r"\1: …", system), tools=prompt.tools, parameters=parameters)
