"""A run's result on a terminal: the verdict, its reason, then the detail."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from hermes_trials.terminal.text import plain
from trials_scheduler.gate.words.phrases import counted
from trials_shared.plan import Arm
from trials_shared.verdict import CaseResult, CaseStatus, Change, Ratio, RunResult, Tally, Verdict

VERDICT_COLOURS = {
    Verdict.PASS: "green",
    Verdict.BLOCK: "red",
    Verdict.INCONCLUSIVE: "yellow",
    Verdict.ERROR: "magenta",
    Verdict.HOLD: "yellow",
}
# In the order in which they need attention.
STATUS_STYLES = {
    CaseStatus.REGRESSED: ("✗", "bold red"),
    CaseStatus.FAILING_IN_BOTH: ("!", "yellow"),
    CaseStatus.UNDECIDED: ("·", "dim"),
    CaseStatus.CLEARED: ("✓", "green"),
}
MAX_CHANGES = 12
MAX_FAILURES = 3


def verdict_view(result: RunResult) -> Group:
    badge = plain(f" {result.verdict.upper()} ", f"bold reverse {VERDICT_COLOURS[result.verdict]}")
    sections = [
        _rows([(badge, plain(result.summary, "bold"))], gap=1),
        _rows(list(_changes(result))),
        _cases(result),
        *_findings(result),
        _rows(list(_conclusions(result))),
    ]
    spaced = [part for section in sections for part in (Text(), section)]
    return Group(*spaced, Text(), plain(_totals(result), "dim"))


def status_text(status: CaseStatus) -> Text:
    mark, style = STATUS_STYLES[status]
    return plain(f"{mark} {status.replace('_', ' ')}", style)


def tally_text(tally: Tally) -> Text:
    return plain(f"{tally.passed}/{tally.trials}", "" if tally.passed == tally.trials else "red")


def _rows(rows: list[tuple[Text, Text]], gap: int = 2) -> Table:
    table = Table.grid(padding=(0, gap))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table


def _listed(heading: str, lines: list[str], style: str = "") -> Iterator[tuple[Text, Text]]:
    for number, line in enumerate(lines):
        yield plain("" if number else heading, "dim"), plain(line, style)


def _changes(result: RunResult) -> Iterator[tuple[Text, Text]]:
    if Arm.BASELINE not in result.versions:
        return _listed("Tested alone", [result.versions[Arm.CANDIDATE]])
    lines = [_change(change) for change in result.changes[:MAX_CHANGES]]
    if more := len(result.changes[MAX_CHANGES:]):
        lines.append(f"and {more} more")
    return _listed("Changed", lines or ["nothing: both arms are the same version"])


def _change(change: Change) -> str:
    values = f"{change.baseline or 'none'} → {change.candidate or 'none'}"
    return f"{change.surface}  {values}{'' if change.tested else '  (not tested)'}"


def _cases(result: RunResult) -> Table:
    table = Table(box=None, header_style="dim", pad_edge=False)
    table.add_column("Case", overflow="fold")
    for arm in result.versions:
        table.add_column(arm.title(), justify="right")
    table.add_column(no_wrap=True)
    for case in sorted(result.cases, key=lambda case: list(STATUS_STYLES).index(case.status)):
        tallies = [tally_text(tally) for tally in (case.baseline, case.candidate) if tally]
        table.add_row(plain(case.id), *tallies, status_text(case.status))
    return table


def _findings(result: RunResult) -> Iterator[RenderableType]:
    for finding in result.findings:
        if finding.case is None and finding.message not in result.summary:
            yield _rows(list(_listed(finding.rule.title(), [finding.message])))
    for case in result.cases:
        messages = [finding.message for finding in result.findings if finding.case == case.id]
        if messages or (case.failures and case.status is not CaseStatus.CLEARED):
            rows = [*_listed("Finding", messages), *_failures(case)]
            yield Group(plain(case.id, "bold"), Padding(_rows(rows), (0, 0, 0, 2), expand=False))


def _failures(case: CaseResult) -> Iterator[tuple[Text, Text]]:
    candidates = [failure for failure in case.failures if failure.arm is Arm.CANDIDATE]
    for failure in (candidates or case.failures)[:MAX_FAILURES]:
        trials = counted(failure.count, f"{failure.arm} trial")
        heading = "Failed check" if failure.check else "Cut short"
        what = failure.check or failure.ending.replace("_", " ")
        yield from _listed(heading, [f"{what}  (in {trials})", failure.reason])
        if failure.tool_error:
            yield from _listed("Tool error", [failure.tool_error], "red")


def _conclusions(result: RunResult) -> Iterator[tuple[Text, Text]]:
    yield from _listed("Ruled out", result.ruled_out)
    yield from _listed("Not ruled out", result.not_ruled_out)
    yield from _listed(
        "Critical",
        [
            f"{check.case}: {check.check}, exercised by {counted(check.exercised, 'trial')}"
            for check in result.critical_checks
        ],
    )
    # One case that stops early on one arm skews every ratio, so a block shows only the budgeted.
    ratios = [r for r in result.ratios if r.budget or result.verdict is not Verdict.BLOCK]
    yield from _listed("Candidate uses", [", ".join(map(_ratio, ratios))] if ratios else [])
    yield from _listed("Warning", result.warnings, "yellow")
    regressed = [case.id for case in result.cases if case.status is CaseStatus.REGRESSED]
    yield from _listed(
        "Evidence", [f"hermes-trials show {result.run} {id}" for id in regressed[:1]]
    )
    if result.verdict is Verdict.BLOCK and len(result.changes) > 1:
        yield from _listed("Cause", [f"hermes-trials isolate {result.run}"])
    yield from _listed("Next", [result.next_step] if result.next_step else [])


def _ratio(ratio: Ratio) -> str:
    limits = f" ({ratio.limits.low:.2f}–{ratio.limits.high:.2f})" if ratio.limits else ""
    return f"{ratio.value:.2f}× {ratio.measure}{limits}"


def _totals(result: RunResult) -> str:
    totals = result.totals
    parts = [f"Run {result.run}", f"{counted(totals.trials, 'trial')} in {totals.seconds:.0f} s"]
    if totals.infrastructure_errors:
        parts.append(counted(totals.infrastructure_errors, "infrastructure error"))
    if totals.cost:
        parts.append(f"${totals.cost:.4f}" if totals.cost < 1 else f"${totals.cost:.2f}")
    return " · ".join(parts)
