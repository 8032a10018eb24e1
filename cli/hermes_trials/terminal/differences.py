"""What differs between two versions."""

from collections.abc import Sequence

from rich.console import Console

from hermes_trials.inputs.differences import Difference
from hermes_trials.terminal.text import plain

_STYLES = {"+++": "bold", "---": "bold", "@@": "cyan", "+": "green", "-": "red"}
_ONE_VALUE = ("hermes", "approvals", "toolsets", "sandbox", "config")
_ANY_VALUE = (*_ONE_VALUE, "model", "command")


def print_differences(out: Console, differences: Sequence[Difference]) -> None:
    after_lines = False
    for difference in differences:
        if after_lines:
            out.print()
        heading = plain(difference.surface, "bold") + plain(f"  {_summary(difference)}")
        if not difference.tested:
            heading += plain("  (not tested: trials run the same either way)", "yellow")
        out.print(heading, soft_wrap=True)
        if after_lines := not _says_it_all(difference):
            for line in difference.diff.split("\n")[:-1]:
                style = next((it for start, it in _STYLES.items() if line.startswith(start)), "")
                out.print(plain(f"  {line}", style), soft_wrap=True)
    match len(differences):
        case 0:
            out.print("The two versions are the same.")
        case count if count > 1:
            out.print(
                f"\n{count} surfaces differ. If a run blocks, `isolate` finds the one to blame."
            )


def _summary(difference: Difference) -> str:
    if difference.surface.partition(":")[0] in _ANY_VALUE:
        return f"{difference.baseline or '(unset)'} → {difference.candidate or '(unset)'}"
    if difference.baseline is None:
        return "added"
    return "removed" if difference.candidate is None else "changed"


def _says_it_all(difference: Difference) -> bool:
    is_cut = any(
        it and it.endswith(("…", ")")) for it in (difference.baseline, difference.candidate)
    )
    return difference.surface.partition(":")[0] in _ONE_VALUE and not is_cut
