"""Hermes's command line, and what it prints besides the answer."""

import re
from collections.abc import Sequence

from trials_shared.version import Approvals, Version

# The kernel refuses an argument over 128 KiB, and no release on PyPI reads a query from a file.
MAX_ARGUMENT_BYTES = 120 * 2**10
QUERY_FILE = "--query-file"
TURN_LIMIT_NOTICE = "You've reached the maximum number of tool-calling iterations"
EMPTY_REPLY = "(empty)"
_SESSION = re.compile(r"^(?:session_id|Session): *(\S+) *$", re.MULTILINE)
_UNKNOWN_TOOLSETS = re.compile(r"Warning: Unknown toolsets: (.+)")


def chat(version: Version, toolsets: Sequence[str] | None, session: str | None) -> list[str]:
    """Without the query. Values are joined with `=`, or a leading `-` would read as a flag."""
    return [
        *("hermes", "chat", "-Q"),
        *(["--yolo"] if version.approvals is Approvals.BYPASS else []),
        *([f"--toolsets={','.join(toolsets)}"] if toolsets else []),
        *(f"--skills={skill}" for skill in version.skills),
        *([f"--resume={session}"] if session else []),
    ]


def session_in(stderr: str) -> str | None:
    return next(reversed(_SESSION.findall(stderr)), None)


def without_session(stderr: str) -> str:
    return _SESSION.sub("", stderr)


def unknown_toolsets(stdout: str, asked: Sequence[str]) -> list[str]:
    """Hermes only warns about these, and goes on without their tools."""
    warning = _UNKNOWN_TOOLSETS.search(stdout[:2000])
    return [name for name in warning[1].strip().split(", ") if name in asked] if warning else []
