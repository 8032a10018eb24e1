from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hermes_trials.commands import Panel

PANEL = Panel.START


def snapshot(
    source: Annotated[
        Path,
        Argument(
            metavar="HOME_OR_ZIP", help="A Hermes home, a profile's name, or a `hermes backup` zip."
        ),
    ],
    output: Annotated[
        Path, Option("-o", "--output", metavar="DIR", help="Gets version.yaml and profile/.")
    ],
    hermes: Annotated[
        str | None, Option(metavar="RELEASE", help="The release; by default the one installed.")
    ] = None,
    platform: Annotated[
        str | None, Option(metavar="NAME", help="Take this platform's toolsets, not the CLI's.")
    ] = None,
    profile: Annotated[
        str | None, Option(metavar="NAME", help="A named profile inside the home or zip.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace a snapshot that is in DIR.")] = False,
) -> None:
    """Turn the Hermes agent that you use into a version, without its secrets.

    Example: hermes-trials snapshot ~/.hermes -o baseline
    """
    from hermes_trials.inputs.profiles import read_profile
    from hermes_trials.snapshots.output import VERSION_FILE, check_destination, write
    from hermes_trials.snapshots.snapshot import describe
    from hermes_trials.snapshots.sources import find_release, open_source
    from hermes_trials.snapshots.summary import print_summary
    from hermes_trials.terminal.text import console

    with open_source(source, profile) as opened:
        check_destination(output, opened.root.folder, replace=force)
        release = find_release(opened, hermes)
        taken = describe(read_profile(opened.home, snapshot=True), release.name, platform)
    version = write(taken, output)
    print_summary(console(), taken, version, release, output / VERSION_FILE)
