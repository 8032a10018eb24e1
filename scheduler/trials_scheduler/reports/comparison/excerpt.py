"""As much of two aligned trajectories as there is room for, ready to be laid out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from trials_scheduler.reports.comparison.alignment import Difference, Row, parting
from trials_scheduler.reports.comparison.spans import Span, contrasted, unmarked
from trials_scheduler.reports.comparison.steps import Kind, Step
from trials_shared.text import clipped

_NOTHING = Step(Kind.REPLY, turn=0)
_LEAST_FIELD = 80
_LONGEST_NAME = 80


class Room(NamedTuple):
    rows: int
    characters: int
    """For a step's words, for its arguments and for its result, each."""


class Field(NamedTuple):
    name: str
    spans: list[Span]


@dataclass(frozen=True)
class Cell:
    kind: Kind
    title: str
    text: list[Span]
    reasoning: list[Span]
    arguments: list[Field]
    result: list[Field] | None
    error: list[Span]


@dataclass(frozen=True)
class Line:
    number: int
    left: Cell | None
    right: Cell | None
    differs: bool
    parts: bool
    """Whether this is where the two part."""
    skipped: int
    """How many rows before this one were left out."""


def excerpt(rows: Sequence[Row], room: Room) -> list[Line]:
    """The first row, the last, and those around the parting."""
    parted = parting(rows)
    around = max(1, room.rows - 2)
    centre = parted.number - 1 if parted else len(rows)
    start = max(1, min(centre - around // 3, len(rows) - 1 - around))
    shown = [
        row
        for index, row in enumerate(rows)
        if index in (0, len(rows) - 1) or start <= index < start + around
    ]
    numbers_before = [0, *(row.number for row in shown)]
    return [
        Line(
            row.number,
            *cells(row, room.characters),
            differs=row.difference is not None,
            parts=row is parted,
            skipped=row.number - before - 1,
        )
        for row, before in zip(shown, numbers_before, strict=False)
    ]


def cells(row: Row, room: int) -> tuple[Cell | None, Cell | None]:
    left, right = row.left or _NOTHING, row.right or _NOTHING
    marks = row.difference not in (None, Difference.ACTION)
    texts = _pair(left.text, right.text, room, marks=row.difference is Difference.WORDING)
    arguments = _fields(left.arguments, right.arguments, room, marks=marks)
    results = _fields(_beside_error(left), _beside_error(right), room, marks=marks)
    errors = _pair(left.error or "", right.error or "", room, marks=marks)

    def cell(step: Step, side: int) -> Cell:
        return Cell(
            kind=step.kind,
            title=clipped(step.title, _LONGEST_NAME),
            text=texts[side],
            reasoning=unmarked(step.reasoning, room),
            arguments=arguments[side],
            result=None if step.result is None else results[side],
            error=errors[side],
        )

    return cell(left, 0) if row.left else None, cell(right, 1) if row.right else None


def _beside_error(step: Step) -> dict[str, str]:
    """The result without the field that the error repeats."""
    return {name: value for name, value in (step.result or {}).items() if value != step.error}


def _pair(left: str, right: str, room: int, *, marks: bool) -> tuple[list[Span], list[Span]]:
    return contrasted(left, right, room) if marks else (unmarked(left, room), unmarked(right, room))


def _fields(
    left: Mapping[str, str], right: Mapping[str, str], room: int, *, marks: bool
) -> tuple[list[Field], list[Field]]:
    both = {**left, **right}
    most = max(6, room // _LEAST_FIELD)
    # If some must go, those that differ stay.
    kept = set(sorted(both, key=lambda name: left.get(name) == right.get(name))[:most])
    long = sum(max(len(left.get(n, "")), len(right.get(n, ""))) > _LEAST_FIELD for n in kept)
    each = max(min(room, _LEAST_FIELD), room // max(1, long))
    spans = {n: _pair(left.get(n, ""), right.get(n, ""), each, marks=marks) for n in kept}

    def side(values: Mapping[str, str], index: int) -> list[Field]:
        names = [name for name in both if name in values and name in kept]
        fields = [Field(clipped(name, _LONGEST_NAME), spans[name][index]) for name in names]
        if more := len(values) - len(fields):
            fields.append(Field("…", [Span(f"{more:,} more")]))
        return fields

    return side(left, 0), side(right, 1)
