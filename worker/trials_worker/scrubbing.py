"""Keeps keys and passed variables out of all that leaves the worker or enters the sandbox."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pydantic import BaseModel

MASK = "[secret]"
# Shorter values, such as `1` or `true`, are switches, and masking them would garble the evidence.
MIN_SECRET_LENGTH = 6
MIN_FRAGMENT_LENGTH = 10
M = TypeVar("M", bound=BaseModel)


class Scrubber:
    def __init__(self, secrets: Iterable[str | None]) -> None:
        forms = set()
        for secret in secrets:
            if secret and len(secret) >= MIN_SECRET_LENGTH:
                # A tool's result is JSON inside JSON, and some encoders escape slashes.
                escaped = json.dumps(secret)[1:-1]
                forms |= {secret, escaped, json.dumps(escaped)[1:-1], escaped.replace("/", "\\/")}
        self._forms = sorted(forms, key=len, reverse=True)

    def text(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, MASK)
        return text

    def content(self, content: bytes) -> bytes:
        for form in self._forms:
            content = content.replace(form.encode(errors="surrogateescape"), MASK.encode())
        return content

    def excerpt(self, text: str) -> str:
        """For short text that was cut from a longer one, perhaps in the middle of a secret."""
        text, size = self.text(text), MIN_FRAGMENT_LENGTH
        hidden = bytearray(len(text))
        for start in range(len(text) - size + 1):
            if any(text[start : start + size] in form for form in self._forms):
                hidden[start : start + size] = b"\1" * size
        for run in reversed(list(re.finditer(b"\1+", hidden))):
            text = text[: run.start()] + MASK + text[run.end() :]
        return text

    def model(self, model: M, mask: Callable[[str], str] | None = None) -> M:
        masked: M = _masked(model, mask or self.text) if self._forms else model
        return masked


def _masked(data: Any, mask: Callable[[str], str]) -> Any:
    if type(data) is str:  # An enum is ours, and stays.
        return mask(data)
    if isinstance(data, BaseModel):
        return data.model_copy(update={name: _masked(value, mask) for name, value in data})
    if isinstance(data, dict):
        return {mask(key): _masked(value, mask) for key, value in data.items()}
    return [_masked(item, mask) for item in data] if isinstance(data, list) else data
