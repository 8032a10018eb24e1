"""Users' and agents' text, made fit for a label or a reason."""

import json
from collections.abc import Iterable

MAX_QUOTE = 80
MAX_LINE = 300


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def brief(value: object) -> str:
    """`value` as short JSON, which puts text in quotes."""
    if isinstance(value, str):
        return json.dumps(clip(value, MAX_QUOTE), ensure_ascii=False)
    return clip(json.dumps(value, ensure_ascii=False), MAX_QUOTE)


def one_line(text: str) -> str:
    """`text` within `MAX_LINE`, its controls and lone surrogates spelled out."""
    spelled = (char if char.isprintable() else ascii(char)[1:-1] for char in text[: MAX_LINE + 1])
    return clip("".join(spelled), MAX_LINE)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(set(names)))
