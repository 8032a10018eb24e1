"""Two trials on a terminal: side by side, or one above the other where it is narrow."""

import sys
from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from hermes_trials.terminal.text import plain
from hermes_trials.terminal.verdict import status_text
from trials_scheduler.reports.comparison.drift import Habit
from trials_scheduler.reports.comparison.excerpt import Cell, Field, Line, Room, excerpt
from trials_scheduler.reports.comparison.pair import Comparison, Side
from trials_scheduler.reports.comparison.spans import Span
from trials_scheduler.reports.comparison.steps import Kind
from trials_scheduler.reports.comparison.trials import Trial
from trials_scheduler.reports.evidence import CaseEvidence
from trials_shared.outcome import CheckState
from trials_shared.plan import Arm

NARROWEST_SIDE_BY_SIDE = 100

_BRIEF = Room(rows=20, characters=800)
_FULL = Room(rows=sys.maxsize, characters=sys.maxsize)
_MOST_DIFF_LINES = 6
_TRIAL_MARKS = {"passed": ("✓", "green"), "failed": ("✗", "red"), "not counted": ("·", "dim")}
_CHECK_MARKS = {
    CheckState.HELD: ("✓", "green"),
    CheckState.VIOLATED: ("✗", "red"),
    CheckState.UNREACHED: ("·", "dim"),
}


def comparison_view(case: CaseEvidence, pair: Comparison, width: int, *, full: bool) -> Group:
    layout = _Layout(pair, stacked=width < NARROWEST_SIDE_BY_SIDE)
    steps = [
        part
        for line in excerpt(pair.rows, _FULL if full else _BRIEF)
        for part in _line(line, pair, layout)
    ]
    sections = [
        Group(plain(case.id, "bold") + plain("  ") + status_text(case.result.status), _facts(case)),
        layout.row("", [_heading(side) for side in pair.sides], labelled=False),
        *([] if pair.parting else [plain(pair.account, "yellow")]),
        *steps,
        layout.row("", [_checks(side.trial) for side in pair.sides]),
        *_model_saw(pair, full=full),
        plain("--trial N picks a trial, --full shows more, --save DIR gets raw evidence.", "dim"),
    ]
    return Group(*(part for section in sections for part in (Text(), section)))


class _Layout:
    def __init__(self, pair: Comparison, *, stacked: bool) -> None:
        self.stacked = stacked
        self._labels = pair.labels

    def row(self, mark: str, cells: Sequence[RenderableType], *, labelled: bool = True) -> Table:
        table = Table.grid(expand=True, padding=(0, 2))
        table.add_column(width=4, justify="right", style="yellow" if "▶" in mark else "dim")
        for _ in cells[:1] if self.stacked else cells:
            table.add_column(ratio=1, overflow="fold")
        if not self.stacked or len(cells) == 1:
            table.add_row(mark, *cells)
            return table
        for index, (name, cell) in enumerate(zip(self._labels, cells, strict=True)):
            label = [plain(name, "cyan")] if labelled else []
            table.add_row("" if index else mark, Group(*label, cell))
        return table


def _labelled(rows: Sequence[tuple[Text, Text]], gap: int = 2) -> Table:
    table = Table.grid(padding=(0, gap))
    table.add_column(max_width=20, overflow="fold")
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table


def _facts(case: CaseEvidence) -> Table:
    rows = [("Finding", plain(finding.message)) for finding in case.findings]
    for arm, tally in zip(Arm, (case.result.baseline, case.result.candidate), strict=True):
        if tally:
            marks = (Text(*_TRIAL_MARKS[it.state]) for it in case.trials if it.slot.arm is arm)
            rows.append((arm.title(), Text.assemble(*marks, f"  {tally.passed}/{tally.trials}")))
    for failure in case.result.failures:
        what = f"{failure.count} {failure.arm}, such as trial {failure.example}: {failure.reason}"
        rows.append(("Failed", plain(what)))
    if drift := case.drift:
        rows.append(
            ("Drift", plain(f"from {_habit(drift.baseline)}\nto {_habit(drift.candidate)}"))
        )
    return _labelled([(plain(heading, "dim"), text) for heading, text in rows])


def _habit(habit: Habit) -> str:
    return f"{' → '.join(habit.calls) or 'no tools'} (in {habit.count} of {habit.trials})"


def _heading(side: Side) -> Text:
    slot, state = side.trial.slot, side.trial.state
    return Text.assemble(
        plain(f"{slot.arm.title()} trial {slot.number}", "bold"),
        plain(f"  {side.version}  ", "dim"),
        plain(state, _TRIAL_MARKS[state][1]),
    )


def _line(line: Line, pair: Comparison, layout: _Layout) -> Iterator[RenderableType]:
    if line.skipped:
        yield Rule(plain(f"{line.skipped} steps left out", "dim"), style="dim")
    once = len(pair.sides) == 1 or (layout.stacked and pair.is_pair and not line.differs)
    cells = [_cell(line.left)] if once else [_cell(line.left), _cell(line.right)]
    row = layout.row(f"{'▶ ' if line.parts else '≠ ' * line.differs}{line.number}", cells)
    if line.parts:
        title = plain(f"They part at step {line.number}", "bold yellow")
        yield Group(Rule(title, style="yellow", align="left"), plain(pair.account, "yellow"), row)
    else:
        yield row


def _cell(cell: Cell | None) -> RenderableType:
    if cell is None:
        return plain("–", "dim")
    parts: list[RenderableType] = [plain(cell.title, "bold" if cell.kind is Kind.CALL else "dim")]
    parts += [_spans(cell.reasoning, "dim italic")] if cell.reasoning else []
    parts += [_spans(cell.text)] if cell.text else []
    if cell.kind is Kind.CALL:
        error = [Span("the call never returned")] if cell.result is None else cell.error
        rows = _fields(cell.arguments, "")
        rows += [(plain("→ error", "red"), _spans(error, "red"))] if error else []
        parts.append(_labelled(rows + _fields(cell.result or [], "→ ")))
    return Group(*parts)


def _fields(fields: list[Field], lead: str) -> list[tuple[Text, Text]]:
    return [(plain(f"{lead}{name}", "dim"), _spans(spans)) for name, spans in fields]


def _spans(spans: Sequence[Span], style: str = "") -> Text:
    text = Text.assemble(*(plain(it.text, "reverse" * it.marked) for it in spans), style=style)
    text.rstrip()
    return text


def _checks(trial: Trial) -> Table:
    rows = [(plain("✗", "red"), plain(trial.cut_short))] if trial.cut_short else []
    for check in trial.checks:
        reason = "" if check.state is CheckState.HELD else f"\n{check.reason}"
        rows.append((Text(*_CHECK_MARKS[check.state]), plain(check.label) + plain(reason, "red")))
    return _labelled(rows, gap=1)


def _model_saw(pair: Comparison, *, full: bool) -> Iterator[RenderableType]:
    if pair.prompt_changes == []:
        yield plain("The model saw the same system prompt, tools, schemas and parameters.")
    for change in pair.prompt_changes or []:
        lines = change.lines if full else change.lines[:_MOST_DIFF_LINES]
        rows = [
            (plain(sign, colour), _spans(line.spans, colour))
            for line in lines
            for sign, colour in [("+", "green") if line.added else ("-", "red")]
        ]
        if more := change.more + len(change.lines) - len(lines):
            rows.append((plain("…", "dim"), plain(f"{more} more lines", "dim")))
        heading = f"What the model saw: {change.part.lower()} {change.tool or ''}"
        yield Group(plain(heading, "bold"), _labelled(rows, gap=1))
