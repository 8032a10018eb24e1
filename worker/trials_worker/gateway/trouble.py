"""Tells a provider's trouble from a request that it rightly refuses."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from trials_shared.faults import FaultKind
from trials_worker.lenient_json import as_object, as_text, parse

# These come as 400 or 429, yet no request and no wait would fare better.
_BAD_ACCOUNT = re.compile(r"insufficient_quota|credit balance is too low|API key not valid")
# This 403 is about what the agent sent.
_MODERATED = re.compile(r"moderation|flagged|guardrail|content.policy", re.IGNORECASE)
_REQUESTS_OWN_FAULT = re.compile(r"invalid|context.length|content.filter", re.IGNORECASE)


def fault_in(status: int, text: str) -> FaultKind | None:
    """None if the agent should see this answer and live with it."""
    if status < 400:
        return None
    if status in (401, 402) or _BAD_ACCOUNT.search(text):
        return FaultKind.KEY_REJECTED
    if status == 403:
        return None if _MODERATED.search(text) else FaultKind.KEY_REJECTED
    return FaultKind.PROVIDER_DOWN if status in (408, 429) or status >= 500 else None


def is_wrong_address(status: int) -> bool:
    """To a first request, these mean that the URL or the model's name is wrong."""
    return 300 <= status < 400 or status in (404, 405)


def status_of(error: dict[str, Any]) -> int:
    """The status that an error inside a 200 reply stands for."""
    code = error.get("code")
    if isinstance(code, int) and 400 <= code <= 599:
        return code
    return 400 if _REQUESTS_OWN_FAULT.search(f"{code} {error.get('type')}") else 502


def message_in(body: bytes) -> str:
    error = as_object(parse(body)).get("error")
    message = as_text(as_object(error).get("message") or error) or body.decode(errors="replace")
    return " ".join(message.split())[:300]


def retry_after(header: str) -> float:
    if re.fullmatch(r"\d+(\.\d+)?", header):
        return float(header)
    try:
        return (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds()
    except (TypeError, ValueError):
        return 0
