from pathlib import Path
from typing import Annotated

from typer import Argument

from hermes_trials import options
from hermes_trials.commands import Panel

PANEL = Panel.START


def check(
    suite: options.SuiteFile,
    versions: Annotated[
        list[Path] | None,
        Argument(metavar="[VERSION...]", help="The baseline first; the last is the candidate."),
    ] = None,
) -> None:
    """Validate a suite and versions, and say what a run would need. Runs nothing.

    Example: hermes-trials check suite.yaml old.yaml new.yaml
    """
    from hermes_trials.inputs.suites import load_suite
    from hermes_trials.inputs.versions import load_version
    from hermes_trials.preflight import require_fit
    from hermes_trials.terminal.needs import needs_view
    from hermes_trials.terminal.text import console
    from trials_shared.blobs import MemoryBlobs

    blobs = MemoryBlobs()
    loaded = load_suite(suite, blobs)
    arms = [load_version(path, blobs) for path in versions or ()]
    if arms:
        require_fit(loaded.suite, arms, suite)
    console().print(needs_view(loaded, arms))
