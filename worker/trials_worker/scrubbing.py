"""Keeps keys and passed variables out of all that leaves the worker or enters the sandbox."""

import json
from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import BaseModel

MASK = "[secret]"
# Shorter values, such as `1` or `true`, are switches, and masking them would garble the evidence.
MIN_SECRET_LENGTH = 6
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

    def model(self, model: M) -> M:
        return model.model_validate(self._data(model.model_dump())) if self._forms else model

    def _data(self, data: Any) -> Any:
        if type(data) is str:  # An enum is ours, and stays.
            return self.text(data)
        if isinstance(data, dict):
            return {self._data(key): self._data(value) for key, value in data.items()}
        return [self._data(item) for item in data] if isinstance(data, list) else data
