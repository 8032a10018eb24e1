"""Two texts cut to size around their first difference, with the words that differ marked."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

_WORD = re.compile(r"\d+(?:\.\d+)+|\w+|\s+|.")
_MOST_WORDS = 2000
"""Matching is quadratic, so longer texts get no marks."""
_LEAST_LIKENESS = 0.5
"""Between texts that are less alike, marks would only pick out chance matches."""


class Span(NamedTuple):
    text: str
    marked: bool = False


def whole(spans: list[Span]) -> str:
    return "".join(span.text for span in spans)


def unmarked(text: str, room: int) -> list[Span]:
    return [Span(_window(text, 0, room))] if text else []


def contrasted(left: str, right: str, room: int) -> tuple[list[Span], list[Span]]:
    if left == right or not (left and right):
        return unmarked(left, room), unmarked(right, room)
    unequal = (at for at, pair in enumerate(zip(left, right, strict=False)) if pair[0] != pair[1])
    same = next(unequal, min(len(left), len(right)))
    start = max(0, same - room // 4) if max(len(left), len(right)) > room else 0
    left, right = _window(left, start, room), _window(right, start, room)
    old, new = _WORD.findall(left), _WORD.findall(right)
    if max(len(old), len(new)) > _MOST_WORDS:
        return [Span(left)], [Span(right)]
    blocks = SequenceMatcher(None, old, new).get_opcodes()
    before = [Span("".join(old[i:j]), tag != "equal") for tag, i, j, _, _ in blocks if i < j]
    after = [Span("".join(new[i:j]), tag != "equal") for tag, _, _, i, j in blocks if i < j]
    kept = sum(len(span.text) for span in before if not span.marked)
    if kept < _LEAST_LIKENESS * min(len(left), len(right)):
        return [Span(left)], [Span(right)]
    return before, after


def _window(text: str, start: int, room: int) -> str:
    rest = len(text) - start - room
    more = f"… ({rest:,} more characters)" if rest > 0 else ""
    return f"{'…' * bool(start)}{text[start : start + room]}{more}"
