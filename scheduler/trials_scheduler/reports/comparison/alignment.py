"""Two trajectories step by step, and the first step where they part."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from enum import Enum, auto
from itertools import takewhile, zip_longest

from trials_scheduler.reports.comparison.noise import respelled, steady_arguments, steady_result
from trials_scheduler.reports.comparison.steps import Kind, Step


class Difference(Enum):
    ACTION = auto()
    """Another tool, or a step that only one side took."""
    ARGUMENTS = auto()
    FAILURE = auto()
    """The same call worked on one side only."""
    RESULT = auto()
    RESULT_FIELDS = auto()
    """The results agree in the fields that both have."""
    WORDING = auto()


# A live model words every reply anew, and a release may add a field to every result. Were these
# to count like the others, the mark would always be on the first step.
_SLIGHT = (Difference.RESULT_FIELDS, Difference.WORDING)


@dataclass(frozen=True)
class Row:
    number: int
    """From 1."""
    left: Step | None
    right: Step | None
    difference: Difference | None


def align(left: Sequence[Step], right: Sequence[Step]) -> list[Row]:
    return [
        Row(number, one, other, _difference(one, other))
        for number, (one, other) in enumerate(_paired(left, right), 1)
    ]


def parting(rows: Sequence[Row]) -> Row | None:
    """The first row that differs in what was done; failing that, the first that differs at all."""
    differing = [row for row in rows if row.difference]
    return min(differing, key=lambda row: row.difference in _SLIGHT, default=None)


def _paired(
    left: Sequence[Step], right: Sequence[Step]
) -> Iterator[tuple[Step | None, Step | None]]:
    # The matcher starts from the longest match anywhere, and would tear a common start apart.
    start = list(
        takewhile(lambda pair: pair[0].place == pair[1].place, zip(left, right, strict=False))
    )
    yield from start
    left, right = left[len(start) :], right[len(start) :]
    matcher = SequenceMatcher(None, [step.place for step in left], [step.place for step in right])
    for _, left_from, left_to, right_from, right_to in matcher.get_opcodes():
        yield from zip_longest(left[left_from:left_to], right[right_from:right_to])


def _difference(left: Step | None, right: Step | None) -> Difference | None:
    if left is None or right is None or left.place != right.place:
        return Difference.ACTION
    if left.kind is not Kind.CALL:
        return None if respelled(left.text) == respelled(right.text) else Difference.WORDING
    if steady_arguments(left.arguments) != steady_arguments(right.arguments):
        return Difference.ARGUMENTS
    if worked(left) != worked(right):
        return Difference.FAILURE
    one, other = steady_result(left.result or {}), steady_result(right.result or {})
    if one == other:
        return None
    shared = one.keys() & other.keys()
    agree = shared and all(one[name] == other[name] for name in shared)
    return Difference.RESULT_FIELDS if agree else Difference.RESULT


def worked(call: Step) -> bool:
    return call.result is not None and call.error is None


def describe(row: Row, left: str, right: str) -> str:
    """How the two sides, which go by these names, differ in this row."""
    step = row.right or row.left
    if row.difference is Difference.ACTION or not (step and row.left):
        return _contrast(row, left, right)
    match row.difference:
        case Difference.ARGUMENTS:
            return f"Both call `{step.tool}`, with different arguments."
        case Difference.FAILURE:
            good, bad, broken = (right, left, row.left) if worked(step) else (left, right, step)
            how = "fails" if broken.error else "never returns"
            return f"The same call of `{step.tool}` works for {good} and {how} for {bad}."
        case Difference.RESULT | Difference.RESULT_FIELDS:
            return f"The same call of `{step.tool}` returns something else."
    if step.kind is Kind.USER:
        return "The user says something else."
    return "They act alike, and reply differently."


def _contrast(row: Row, left: str, right: str) -> str:
    if row.left and row.right:
        return f"Where {left} {_deed(row.left)}, {right} {_deed(row.right)}."
    name, step = (left, row.left) if row.left else (right, row.right)
    assert step
    return f"Only {name} {_deed(step)}."


def _deed(step: Step) -> str:
    deeds = {Kind.USER: "gets a message", Kind.CALL: f"calls `{step.tool}`", Kind.REPLY: "replies"}
    return deeds[step.kind] + " in a subagent" * step.by_subagent
