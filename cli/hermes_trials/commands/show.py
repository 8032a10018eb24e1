from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hermes_trials import options
from hermes_trials.commands import Panel

PANEL = Panel.EVIDENCE


def show(
    run: options.RunId,
    case: Annotated[str, Argument(metavar="CASE", help="A case's id.")],
    trial: Annotated[
        int | None,
        Option(min=0, metavar="N", help="This trial of each arm, from 0; else the most telling."),
    ] = None,
    full: Annotated[bool, Option("--full", help="Every step, and long texts uncut.")] = False,
    save: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write the raw evidence of the trials shown into this folder."),
    ] = None,
) -> None:
    """Put a passing and a failing trial side by side, and mark the step where they part.

    Example: hermes-trials show 7f3k2q commented-tsconfig --trial 3 --save evidence
    """
    from hermes_trials.backends.choice import open_backend
    from hermes_trials.terminal.comparison import comparison_view
    from hermes_trials.terminal.text import console, plain, print_trimmed
    from trials_scheduler.reports.evidence import case_evidence
    from trials_scheduler.reports.raw import save_evidence
    from trials_shared.errors import InputError
    from trials_shared.settings import Settings

    with open_backend(Settings()) as backend:
        evidence = case_evidence(backend, backend.result(run), case)
        comparison = evidence.comparison if trial is None else evidence.comparison_of(trial)
        if comparison is None:
            raise InputError(f"no trial of {case} has ended in run {run}")
        trials = [side.trial for side in comparison.sides]
        folders = save_evidence(backend.blobs, trials, save) if save else []
    screen = console()
    print_trimmed(screen, comparison_view(evidence, comparison, screen.width, full=full))
    for folder in folders:
        console(stderr=True).print(plain(f"Wrote {folder}"), soft_wrap=True)
